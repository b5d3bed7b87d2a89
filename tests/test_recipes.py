"""The steps of docs/datasets.md on tiny datasets, and the other recipes."""

import json
from pathlib import Path

import datasets
import footage
import numpy as np
import pandas as pd
import pytest

from tiretrack.media.photo import write_photo
from tiretrack.models.cards import read_card
from tiretrack.training.detectors import THESIS

TINY = ("--steps", 1, "--batch", 1, "--short-side", 64)


def test_the_thesis_schedule():
    rates = [THESIS.rate * THESIS.factor(step) for step in (500, 11_999, 12_000, 15_999, 16_000, 17_999)]
    assert rates == pytest.approx([0.005, 0.005, 0.0005, 0.0005, 0.00005, 0.00005])
    assert (THESIS.steps, THESIS.batch, THESIS.optimiser) == (18_000, 4, "sgd")


def test_from_the_cefet_folder_to_the_thesis_table(cli, tmp_path, resnet50):
    datasets.write_cefet(
        tmp_path / "CEFET", ["DJI00777_5m_1aTomada", "DJI00800_5m_12aTomada", "DJI00810_5m_02aTomada"]
    )
    result = cli("train", "CEFET", "--model", "r50-c4", "--recipe", "thesis", "--no-flip", *TINY)
    assert result.code == 0 and "Testing on DJI00810" in result.err
    assert "train 8 frames" in result.err and "test 4 frames" in result.err and "validation" not in result.err
    assert [line.split()[0] for line in result.out.splitlines()[1:3]] == ["train", "test"]

    take, weights = "CEFET/VideoDataSet/5m/DJI00810_5m_02aTomada.mp4", "weights/r50-c4.safetensors"
    assert (
        cli(
            "detect", take, "--model", weights, "--every", 30, "--every", 50, "--no-video", "--out", "test"
        ).code
        == 0
    )
    assert json.loads(cli("score", "test/preds.csv", "CEFET", "--json").out)[0]["images"] == 4


def test_from_the_mbg_folder_to_a_score_on_regions_f_and_i(cli, tmp_path):
    datasets.write_mbg(tmp_path / "MBG")
    result = cli("train", "MBG", "--test", "regionF", "--test", "regionI", "--steps", 2, "--batch", 2)
    assert (
        result.code == 0
        and "Testing on regionF, regionI" in result.err
        and "Validating on region" in result.err
    )
    assert set(read_card(Path("weights/mobile.safetensors")).classes) == set(datasets.MBG_CLASSES)

    flights = sorted(Path("MBG").glob("*region[FI]"))
    assert (
        cli(
            "detect",
            *flights,
            "--model",
            "weights/mobile.safetensors",
            "--every",
            30,
            "--no-video",
            "--out",
            "test",
        ).code
        == 0
    )
    score = json.loads(cli("score", "test/preds.csv", "MBG", "--json").out)[0]
    assert score["images"] == 9 and "f1" in score["objects"]


def test_the_fpn_recipe_is_as_wide_as_the_paper(cli, tmp_path, resnet50):
    datasets.write_cefet(tmp_path / "CEFET", ["DJI00777_5m_1aTomada"], 32)
    assert cli("train", "CEFET", "--model", "r101", "--recipe", "fpn", "--grown", *TINY).code == 0
    spec = read_card(Path("weights/r101.safetensors")).architecture
    assert (spec.channels, spec.grown, spec.frozen, len(spec.anchors_px)) == (256, True, False, 5)


@pytest.mark.parametrize(("model", "stages"), [("mobile", 9), ("r101", 3), ("localizer", 1)])
def test_the_rendered_recipe_needs_only_footage(cli, tmp_path, model, stages, request):
    request.getfixturevalue("resnet50" if model == "r101" else "mobilenet")
    for site in ("north", "south"):
        write_photo(tmp_path / f"{site}/ground.jpg", footage.ground(400, (), 0))
    options = ("--model", model, "--steps", 1, "--batch", 2)
    result = cli("train", "north", "south", "--recipe", "rendered", "--val", "south", *options)
    assert result.code == 0
    assert pd.read_csv(f"weights/{model}.metrics.csv").stage.nunique() == stages


def test_the_voc_recipe_and_localize(cli, tmp_path, mobilenet):
    for index in range(11):
        write_photo(tmp_path / f"VOC/JPEGImages/{index}.jpg", np.full((60, 80, 3), 20 * index, np.uint8))
        names = ["horse", "horse"] if index == 10 else ["horse"] * (index % 2) + ["person"]
        box = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>50</ymax></bndbox>"
        objects = "".join(f"<object><name>{name}</name>{box}</object>" for name in names)
        size = "<size><width>80</width><height>60</height></size>"
        datasets.write(
            f"VOC/Annotations/{index}.xml",
            f"<annotation><filename>{index}.jpg</filename>{size}{objects}</annotation>",
        )
    result = cli(
        "train",
        "VOC",
        "--model",
        "localizer",
        "--recipe",
        "voc",
        "--classes",
        "horse",
        "--steps",
        2,
        "--batch",
        4,
    )
    assert result.code == 0 and "train 8 frames" in result.err and "validation 2 frames" in result.err
    assert "mean IoU" in result.out and Path("weights/localizer.examples.jpg").is_file()

    result = cli("localize", "VOC/JPEGImages", "--labels", "VOC", "--model", "weights/localizer.safetensors")
    assert result.code == 0 and "10.jpg" in result.err and len(list(Path("localized").glob("*.jpg"))) == 10


def test_a_localizer_trained_on_crops_joins_detect(cli, tmp_path):
    datasets.write_cefet(tmp_path / "CEFET", ["DJI00777_5m_1aTomada", "DJI00800_5m_12aTomada"], 32)
    result = cli("train", "CEFET", "--model", "localizer", "--steps", 2, "--batch", 4)
    assert result.code == 0 and "F1" in result.out
    assert cli(*result.out.splitlines()[-1].split("tiretrack ")[1].split(), "CEFET", "--no-video").code == 0


def test_the_shipped_localizer_tells_a_tire_from_ground(cli, tmp_path, field):
    image, truth = field(100, 100, [(50, 50)], 56)
    write_photo(tmp_path / "crops/yes.png", image)
    write_photo(tmp_path / "crops/no.png", field(100, 100, [], 56)[0])
    no, yes = cli("localize", "crops").out.splitlines()
    assert no.startswith("no.png: no tire") and yes.startswith("yes.png: tire at")
    assert np.abs(np.array(yes.split()[3:7], float) - truth[0]).max() < 6

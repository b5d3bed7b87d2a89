"""`train` on a user's labels."""

import os
import subprocess
import sys
from pathlib import Path

import datasets
import footage
import numpy as np
import pandas as pd
import pytest
import results
from safetensors.numpy import load_file

import tiretrack
from tiretrack.media.photo import write_photo
from tiretrack.models.cards import SHIPPED, read_card
from tiretrack.training.pictures import Picture
from tiretrack.training.split import family, split

QUICK = ("--steps", 2, "--batch", 2, "--rendered", 0)


@pytest.fixture
def take(tmp_path):
    return datasets.write_cefet(tmp_path / "cefet", ["DJI00777_5m_1aTomada"], 121)


def pictures(names):
    return [Picture(name, frame, Path(), np.ones((1, 4), np.float32)) for name in names for frame in range(5)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "names", [datasets.CEFET_TAKES, [f"video{each}.avi" for each in datasets.MBG_FLIGHTS]]
)
def test_no_source_video_or_region_is_on_both_sides(names, seed):
    parts = split(pictures(names), (), (), True, seed)
    train, val = ({family(each.source) for each in part} for part in (parts.train, parts.val))
    assert train and val and not train & val and len(train | val) < len(names)


def test_one_video_trains_and_its_weights_detect(cli, take):
    result = cli("train", take, "--steps", 2, "--batch", 2)
    assert result.code == 0 and "only one video" in result.err
    assert result.out.splitlines()[-1].endswith("tiretrack detect --model weights/mobile.safetensors")
    assert set(pd.read_csv("weights/mobile.metrics.csv").stage) == {"detector", "second look", "close-up"}
    assert Path("weights/mobile.curves.png").stat().st_size and not list(Path("weights").glob("*training*"))
    assert cli("detect", take, "--model", "weights/mobile.safetensors", "--no-video").code == 0

    first = Path("weights/mobile.safetensors").read_bytes()
    assert "mobile-2.safetensors" in cli("train", take, *QUICK).out
    assert Path("weights/mobile.safetensors").read_bytes() == first


def test_a_stopped_run_resumes_to_the_same_weights(take, tmp_path):
    def stop(label, done, total):
        if (label, done) == ("detector", 2):
            raise KeyboardInterrupt

    options, said = {"steps": 4, "batch": 2, "rendered": 0}, []
    whole = tiretrack.train(take, out=tmp_path / "whole.safetensors", **options)
    with pytest.raises(KeyboardInterrupt):
        tiretrack.train(take, out=tmp_path / "broken.safetensors", progress=stop, **options)
    resumed = tiretrack.train(take, out=tmp_path / "broken.safetensors", say=said.append, **options)
    assert said[-1].startswith("Resuming")
    assert resumed.weights.read_bytes() == whole.weights.read_bytes()


def test_two_processes_train_one_model(take, tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"]
    command = [sys.executable, *launch, "-m", "tiretrack", "train", take, *QUICK, "--device", "cpu"]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    done = subprocess.run(
        list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("To use it") == 1
    (weights,) = tmp_path.glob("weights/*.safetensors")
    old, new = (
        load_file(path)["detector.roi_heads.box_predictor.cls_score.bias"]
        for path in (SHIPPED / "mobile.safetensors", weights)
    )
    assert (old != new).all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,tire,10,10,,60", "gt.csv"),
        ("a.jpg,tire,5000,5000,5040,5040", "5000"),
        ("gone.jpg,tire,1,1,9,9", "gone.jpg"),
    ],
)
def test_bad_labels_are_named_before_the_first_step(cli, tmp_path, row, cause):
    write_photo(tmp_path / "a.jpg", np.zeros((96, 96, 3), np.uint8))
    Path("gt.csv").write_text(f"source,label,x1,y1,x2,y2\na.jpg,tire,5,5,30,30\n{row}\n")
    result = cli("train", "gt.csv", *QUICK)
    assert (
        result.code == 1 and "gt.csv" in result.err and cause in result.err and "Training" not in result.err
    )


def test_a_loss_that_diverges_stops_the_run(cli, take):
    result = cli("train", take, "--steps", 6, "--batch", 2, "--rendered", 0, "--rate", 1e6)
    assert (
        result.code == 1 and "Lower --rate" in result.err and not list(Path().glob("weights/*.safetensors"))
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--val", "nowhere"), "fits no video"),
        (("--classes", "horse"), "the labels have only tire"),
        (("--recipe", "thesis"), "trains r50-c4 or r101-c4"),
        (("--model", "r50-c4"), "--recipe thesis"),
    ],
)
def test_a_wrong_call_is_explained(cli, take, options, cause):
    result = cli("train", take, *options)
    assert result.code == 2 and cause in result.err


def test_a_review_trains_the_second_look_and_is_held_out(cli, tmp_path, field):
    image, truth = field(640, 200, [(x, y) for x in range(60, 600, 150) for y in (50, 150)], 44)
    write_photo(tmp_path / "yard.jpg", image)
    assert cli("detect", "yard.jpg", "--out", "results", "--no-video").code == 0
    assert "no review has been applied" in cli("train", "results").err

    tires = footage.rows(Path("results/tires.csv"))
    assert len(tires) == len(truth)
    verdicts = zip(tires, ["confirmed", "rejected"] * 4, strict=True)
    results.review("review.json", *(results.decision(Path("results"), *each) for each in verdicts))
    assert cli("report", "results", "--review", "review.json").code == 0
    result = cli("train", "results", "--steps", 2, "--batch", 8)
    assert (
        result.code == 0
        and "The old model finds 1 of 1 held-out views of confirmed tires, and 1 of 1" in result.out
    )
    old, new = load_file(SHIPPED / "mobile.safetensors"), load_file("weights/mobile.safetensors")
    assert {name.split(".")[0] for name in old if (old[name] != new[name]).any()} == {"localizer"}
    assert (
        read_card(Path("weights/mobile.safetensors")).provenance["trained_on"].startswith("6 reviewed views")
    )

"""What the shipped weights promise."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from tiretrack.boxes import as_boxes, iou
from tiretrack.labels import read_labels
from tiretrack.media.photo import read_photo, write_photo
from tiretrack.models.cards import SHIPPED
from tiretrack.synth.camera import jpeg

SAMPLE = Path(__file__).resolve().parents[1] / "sample_videos"


@pytest.fixture
def sample(tmp_path):
    for name in ("video.mp4", "video.SRT", "gt.json"):
        shutil.copy(SAMPLE / name, tmp_path)


def test_the_sample_is_found_and_counted(cli, sample):
    assert cli("detect", "video.mp4", "--no-video").code == 0
    score = json.loads(cli("score", "preds.csv", "gt.json", "--json").out)[0]
    assert score["AP50"] >= 0.9 and score["objects"]["f1"] >= 0.9
    assert pd.read_csv("tires.csv").latitude.notna().all()


def test_the_three_commands_run_as_written(cli, sample, resnet50):
    assert cli("extract", "video.mp4", "--every", 30).code == 0
    detect = cli("detect", "--model", "r101")
    assert detect.code == 0 and "grown from ResNet-50" in detect.err
    assert json.loads(cli("score", "preds.csv", "gt.json", "--json").out)[0]["AP50"] >= 0.9
    assert Path("annotated/video.mp4").stat().st_size


@pytest.mark.parametrize(
    "options", [(), ("--localize",), ("--model", "r50"), ("--model", "r101")], ids=" ".join
)
def test_four_of_the_five_real_cefet_tires_are_found(cli, shared, options, request):
    if "--model" in options:
        request.getfixturevalue("resnet50")
    folder = shared / "data/real_frames"
    assert cli("detect", folder / "cefet_road_pile.png", "--no-video", *options).code == 0
    truth = read_labels(folder / "gt.json").clip_for("cefet_road_pile.png").at(0).boxes
    found = as_boxes(pd.read_csv("tires.csv")[["x1", "y1", "x2", "y2"]])
    assert (iou(truth, found).max(axis=1) >= 0.5).sum() >= 4


def test_a_real_heap_keeps_its_count_however_it_was_saved(cli, shared, tmp_path):
    heap = read_photo(shared / "data/real_tires_to_look_at/dump_pile.jpg")
    darker, brighter = (cv2.convertScaleAbs(heap, alpha=gain) for gain in (0.7, 1.3))
    counts = []
    for number, image in enumerate((heap, darker, brighter, jpeg(heap, 60), np.rot90(heap).copy())):
        write_photo(tmp_path / f"{number}.png", image)
        assert cli("detect", f"{number}.png", "--no-video", "--out", number).code == 0
        counts.append(len(pd.read_csv(f"{number}/tires.csv")))
    # Wider than the model card's tenth, as another processor's rounding moves a count by one or two.
    assert counts[0] >= 12 and counts == pytest.approx([counts[0]] * 5, rel=0.15)


def test_the_weights_fit_their_budgets():
    sizes = {path.stem: path.stat().st_size / 2**20 for path in SHIPPED.glob("*.safetensors")}
    assert sizes.keys() == {"mobile", "r50", "r101", "localizer"}
    assert sizes["mobile"] <= 8 and sum(sizes.values()) <= 22


def test_models_lists_training_and_figures(cli):
    listing = cli("models").out
    assert listing.count("Trained on rendered tires") == 4 and listing.count("Ships no weights") == 2
    assert "grown from ResNet-50" in listing and listing.count("Real: ") == 3

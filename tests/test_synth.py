"""`synth`, and the renderer behind it."""

import json
from pathlib import Path

import footage
import numpy as np
import pytest

from tiretrack.boxes import as_boxes, iou
from tiretrack.labels import read_labels
from tiretrack.media.photo import write_photo
from tiretrack.synth import lookalikes
from tiretrack.synth.scenes import paste_lookalike, paste_tires

SMALL = ("--count", 3, "--size", 256, "--tire-px", 25, 40)


@pytest.mark.parametrize("seed", range(8))
def test_a_tire_lies_in_its_box(seed):
    image = np.full((200, 200, 3), 150, np.uint8)
    x1, y1, x2, y2 = paste_tires(image, (100, 100), 60, np.random.default_rng(seed))[0].round().astype(int)
    changed = np.abs(image.astype(int) - 150).max(axis=2) > 4
    inner = changed[y1:y2, x1:x2]
    assert 45 < max(x2 - x1, y2 - y1) < 95
    assert inner[:3].any() and inner[-3:].any() and inner[:, :3].any() and inner[:, -3:].any()


@pytest.mark.parametrize("kind", lookalikes.KINDS)
def test_every_look_alike_is_drawn(kind):
    image = np.full((160, 160, 3), 150, np.uint8)
    paste_lookalike(image, (80, 80), 40, np.random.default_rng(0), kind)
    assert (image != 150).any(axis=2).sum() > 100


def test_the_same_seed_gives_the_same_dataset_which_detect_passes_by(cli, tmp_path, fake_detector):
    footage.write_pan(tmp_path / "voo é.mp4", 61, 2, (), 0)
    for folder in ("a", "b"):
        assert cli("synth", "voo é.mp4", "--out", folder, "--no-check", *SMALL).code == 0
    assert Path("a/gt.json").read_bytes() == Path("b/gt.json").read_bytes()
    frames = list(read_labels(Path("a/gt.json")).frames())
    assert len(frames) == 3 and all(frame.image.is_file() for frame in frames)
    assert sum(len(frame.boxes) for frame in frames) > 0
    assert cli("detect", ".", "--no-video", "--out", "results").code == 0
    assert "rendered" not in Path("results/preds.run.json").read_text(encoding="utf-8")


def test_a_tire_in_the_footage_is_not_taught_as_ground(cli, tmp_path, field):
    image, truth = field(256, 256, [(128, 128)], 50)
    write_photo(tmp_path / "yard.jpg", image)
    assert "may be real tires" in cli("synth", "yard.jpg", "--out", "rendered", *SMALL).err
    crowds = [
        each["bbox"]
        for each in json.loads(Path("rendered/gt.json").read_bytes())["annotations"]
        if each["iscrowd"]
    ]
    assert (iou(truth, as_boxes([[x, y, x + w, y + h] for x, y, w, h in crowds])) > 0.7).sum() == 3


def test_a_folder_with_files_is_not_written_into(cli, tmp_path):
    write_photo(tmp_path / "mine/yard.jpg", np.zeros((64, 64, 3), np.uint8))
    result = cli("synth", "mine", "--out", "mine")
    assert result.code == 2 and "is not empty" in result.err

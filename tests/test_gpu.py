"""A GPU gives the CPU's results. `make gpu` runs these."""

from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest
import torch

from tiretrack.boxes import as_boxes, iou

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
SAMPLE = Path(__file__).resolve().parents[1] / "sample_videos"


@pytest.mark.parametrize("options", [(), ("--localize",), ("--model", "r101")], ids=" ".join)
def test_detections_agree_with_the_cpu(cli, request, options):
    if "r101" in options:
        request.getfixturevalue("resnet50")
    tables = []
    for device in ("cpu", "cuda"):
        result = cli("detect", SAMPLE / "video.mp4", "--device", device, "--out", device, *options)
        assert result.code == 0 and device.upper() in result.err
        tables.append(pd.read_csv(f"{device}/preds.csv"))
    for one, another in permutations(tables):
        assert (one.score > 0.7).sum() >= 5
        for frame, sure in one.query("score > 0.7").groupby("frame"):
            other = another[another.frame == frame]
            overlaps = iou(*(as_boxes(each[["x1", "y1", "x2", "y2"]]) for each in (sure, other)))
            assert overlaps.max(axis=1).min() > 0.85
            assert abs(other.score.to_numpy()[overlaps.argmax(axis=1)] - sure.score).max() < 0.05


def test_training_in_half_precision_keeps_the_model_sound(cli):
    assert cli("train", SAMPLE / "gt.json", "--steps", 40, "--device", "cuda").code == 0
    assert pd.read_csv("weights/mobile.metrics.csv").AP50.dropna().iloc[-1] > 0.8

"""The sample's three files belong together."""

from pathlib import Path

import pytest
from recordings import described

from tiretrack.synth.neighbourhood import TIRES, neighbourhood

SAMPLE = Path(__file__).resolve().parents[1] / "sample_videos"


def test_the_sample_is_small_and_has_telemetry_and_labels(cli):
    assert sum((SAMPLE / name).stat().st_size for name in ("video.mp4", "video.SRT", "gt.json")) <= 5 * 2**20
    video, labels = described(cli, SAMPLE / "video.mp4"), described(cli, SAMPLE / "gt.json")
    assert video["fixes"] == video["frame_count"] and video["notes"] == []
    assert video["tire_px"] == pytest.approx(42, abs=4)
    assert labels["with_footage"] == 1 and labels["frames"] == len(range(0, video["frame_count"], 5))


def test_the_neighbourhood_renders():
    ground = neighbourhood()
    assert len(TIRES) <= len(ground.boxes) <= sum(count for *_, count in TIRES)
    assert (ground.image.max(axis=2) == 0).mean() < 1e-4

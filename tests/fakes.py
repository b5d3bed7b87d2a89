"""A detector with no weights. `python tests/fakes.py detect ...` runs the command with it."""

import logging
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from tiretrack.boxes import Detections, as_boxes
from tiretrack.models import registry
from tiretrack.runs import scanning

COMMAND = [sys.executable, __file__]


class DarkSpots:
    """Finds near-black blobs, and counts the pictures that it is given."""

    device = "CPU (test)"
    batch_size = lanes = 1

    def __init__(self, seconds_per_picture=0.0):
        self.pictures = 0
        self.seconds_per_picture = seconds_per_picture

    def __call__(self, images, cm_per_px):
        self.pictures += len(images)
        time.sleep(self.seconds_per_picture * len(images))
        return [self._find(image) for image in images]

    def _find(self, image):
        stats = cv2.connectedComponentsWithStats(cv2.inRange(image, (0, 0, 0), (35, 35, 35)))[2][1:]
        boxes = as_boxes([(x, y, x + width, y + height) for x, y, width, height, area in stats if area >= 30])
        return Detections(boxes, np.full(len(boxes), 0.9, np.float32), np.zeros(len(boxes), np.int64))


def install(detector, patch=setattr):
    def describe(model):
        return registry.ModelCard(str(model), "dark spots", ("tire",), 0.5, f"digest of {model}")

    patch(registry, "describe", describe)
    patch(scanning, "_loaded", lambda *_: detector)
    return detector


def cluster():
    """A real scheduler and two workers with this detector, on this machine only, spawned as on Windows."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        preload=__file__,
        silence_logs=logging.CRITICAL,
    )


def saves(out):
    """How many times a run has saved its detections."""
    return len(list(Path(out).glob(".tiretrack-state/cache/*/0*")))


def wait_for(condition, run):
    while not condition():
        assert run.poll() is None or condition(), "the run ended first"
        time.sleep(0.01)


def dask_setup(worker):
    install(DarkSpots(seconds_per_picture=0.03))


if __name__ == "__main__":
    from tiretrack.cli.main import main

    install(DarkSpots(seconds_per_picture=0.01))
    main()

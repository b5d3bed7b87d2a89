"""The time of r101-c4 for one 1080p frame at 800 px, with untrained weights. `make gpu` runs it."""

import time

import numpy as np

from tiretrack.models.architectures import DETECTORS
from tiretrack.models.cards import Card
from tiretrack.models.devices import choose_device
from tiretrack.models.inference import TorchDetector
from tiretrack.models.weights import build

detector = TorchDetector(
    build(Card("r101-c4", ("tire",), DETECTORS["r101-c4"]), False), choose_device("auto")
)
frames = list(
    np.random.default_rng(0).integers(256, size=(detector.batch_size, 1080, 1920, 3), dtype=np.uint8)
)
times = []
for _ in range(detector.batch_size + 3):
    start = time.perf_counter()
    detector(frames, [None] * len(frames))
    times.append((time.perf_counter() - start) / len(frames))
print(f"r101-c4 at 800 px on {detector.device}: {1000 * np.median(times[1:]):.1f} ms a frame")

"""Finds the real ground that a detector takes for an object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiretrack.boxes import Boxes, Detections, areas, intersections, iou
from tiretrack.models.inference import TorchDetector
from tiretrack.models.suppression import distinct
from tiretrack.progress import Progress
from tiretrack.training.crops import relit
from tiretrack.training.pictures import Picture

MINING_SCORE = 0.01
MOST_PER_PICTURE = 600
SCALES = ((0.16, 0.25), (0.25, 0.4), (0.4, 0.62))


def is_background(boxes: Boxes, objects: Boxes, ignore: Boxes) -> np.ndarray:
    ignored = intersections(boxes, ignore).max(axis=1, initial=0) > 0.3 * areas(boxes)
    return np.asarray((iou(boxes, objects).max(axis=1, initial=0) < 0.35) & ~ignored)


def mine(
    detector: TorchDetector,
    pictures: Sequence[Picture],
    seed: int,
    progress: Progress,
    scales: int = len(SCALES),
) -> list[Picture]:
    """The pictures, each with its worst false alarms over several scales and exposures, worst first."""
    mined = []
    for index, picture in enumerate(pictures):
        rng = np.random.default_rng([seed, index])
        parts = [
            detector.candidates([relit(rng, picture.image)], [rng.uniform(*span)], MINING_SCORE)[0]
            for span in SCALES[:scales]
        ]
        found = distinct(Detections.joined(parts), 0.4)
        wrong = found.boxes[is_background(found.boxes, picture.boxes, picture.ignore)]
        mined.append(replace(picture, false_alarms=wrong[:MOST_PER_PICTURE]))
        progress("mining false alarms", index + 1, len(pictures))
    return mined

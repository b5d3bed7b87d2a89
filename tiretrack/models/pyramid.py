"""Which scales and tiles of a picture the network sees, so that every object fits its range once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from tiretrack.boxes import Detections, Image, as_boxes, centres, sizes

OBJECT_PX = (11, 64)
"""The sizes that the network is trained on, at its own scale."""

LARGEST_CLAIMED_PX = 1.3 * OBJECT_PX[1]
LEVEL_STEP = 4
TILE_PX = 2048
MARGIN_PX = 48
"""More than half the largest object: one whose centre is in a tile's core lies wholly in that tile."""

BUDGET_PX = 1920 * 1080
TIRE_CM, TIRE_PX = 60, 26
"""A typical tire, and its size for the network when the ground scale is known."""


@dataclass(frozen=True)
class Tile:
    image: Image
    scale: tuple[float, float]
    origin: tuple[int, int] = (0, 0)
    core: tuple[float, float, float, float] = (-math.inf, -math.inf, math.inf, math.inf)
    """The part of the level that this tile answers for."""
    object_px: tuple[float, float] = (0, math.inf)

    def claim(self, found: Detections) -> Detections:
        """The detections that are this tile's to report, in the full-size picture's pixels."""
        boxes = as_boxes(found.boxes + self.origin * 2)
        middle, side = centres(boxes), sizes(boxes).max(axis=1, initial=0)
        keep = ((middle >= self.core[:2]) & (middle < self.core[2:])).all(axis=1)
        keep &= (side >= self.object_px[0]) & (side <= self.object_px[1])
        return Detections(as_boxes(boxes / (self.scale * 2)), found.scores, found.labels)[keep]


def first_scale(image: Image, cm_per_px: float | None = None) -> float:
    """Half size finds the smallest tires. Small pictures can afford more, and low flights need less."""
    scale = min(max(math.sqrt(BUDGET_PX / (image.shape[0] * image.shape[1])), 0.5), 0.75)
    return scale if cm_per_px is None else min(scale, TIRE_PX * cm_per_px / TIRE_CM)


def _resized(image: Image, scale: float) -> Image:
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    # Area averaging is quick only at whole ratios, and between half and full size a linear filter will do.
    while size[0] * 2 <= image.shape[1] and size[1] * 2 <= image.shape[0]:
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return image if size == list(image.shape[1::-1]) else np.asarray(cv2.resize(image, size), np.uint8)


def _scale_of(level: Image, image: Image) -> tuple[float, float]:
    return level.shape[1] / image.shape[1], level.shape[0] / image.shape[0]


def _spans(length: int) -> list[tuple[int, int, float, float]]:
    """Start and end of each tile along one side, then of its core."""
    count = 1 if length <= TILE_PX else math.ceil(length / (TILE_PX - 2 * MARGIN_PX))
    cuts = [-math.inf, *(length * index // count for index in range(1, count)), math.inf]
    return [(int(max(a - MARGIN_PX, 0)), int(min(b + MARGIN_PX, length)), a, b) for a, b in pairwise(cuts)]


def tiles(image: Image, scale: float, largest_px: float) -> Iterator[Tile]:
    """Levels from `scale` down, until objects of `largest_px` fit. Neighbours share some sizes."""
    level, smallest = _resized(image, scale), 0.6 * OBJECT_PX[0]
    while True:
        for (x1, x2, left, right), (y1, y2, top, bottom) in product(
            _spans(level.shape[1]), _spans(level.shape[0])
        ):
            core = (left, top, right, bottom)
            yield Tile(
                level[y1:y2, x1:x2], _scale_of(level, image), (x1, y1), core, (smallest, LARGEST_CLAIMED_PX)
            )
        fits = largest_px * scale <= OBJECT_PX[1] or max(level.shape[:2]) <= LARGEST_CLAIMED_PX
        if fits or min(level.shape[:2]) < LEVEL_STEP * OBJECT_PX[0]:
            return
        level, scale, smallest = _resized(level, 1 / LEVEL_STEP), scale / LEVEL_STEP, OBJECT_PX[0]


def whole(image: Image, short_side_px: int) -> Tile:
    """The frame as the thesis sees it."""
    level = _resized(image, short_side_px / min(image.shape[:2]))
    return Tile(level, _scale_of(level, image))

"""Box arithmetic. A box is x1, y1, x2, y2 in float32 pixels of the full-size, upright frame."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Image = NDArray[np.uint8]
"""Height x width x 3, RGB."""

Boxes = NDArray[np.float32]
"""N x 4, also when N is 0."""

MIN_SCORE = 0.05
"""Detections below this score are never kept."""


def as_boxes(values: ArrayLike) -> Boxes:
    return np.asarray(values, dtype=np.float32).reshape(-1, 4)


def sizes(boxes: Boxes) -> NDArray[np.float32]:
    """Width and height of each box."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def areas(boxes: Boxes) -> NDArray[np.float32]:
    return np.asarray(sizes(boxes).prod(axis=1))


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    return as_boxes(np.clip(boxes, 0, [width, height, width, height]))


def intersections(a: Boxes, b: Boxes) -> NDArray[np.float32]:
    """The area that each box of `a` (rows) shares with each box of `b` (columns)."""
    sides = np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2])
    return np.asarray(sides.clip(0).prod(axis=2))


def iou(a: Boxes, b: Boxes) -> NDArray[np.float32]:
    """Intersection over union of each box of `a` (rows) with each box of `b` (columns)."""
    shared = intersections(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b)[None] - shared, 1e-9))


def paired_iou(a: Boxes, b: Boxes) -> NDArray[np.float32]:
    """Intersection over union of each box of `a` with the box in the same row of `b`."""
    shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(axis=1)
    return np.asarray(shared / np.maximum(areas(a) + areas(b) - shared, 1e-9))


@dataclass(frozen=True)
class Detections:
    """What a model found in one picture. `labels` index the model's classes, from 0."""

    boxes: Boxes
    scores: NDArray[np.float32]
    labels: NDArray[np.int64]

    def __post_init__(self) -> None:
        if self.boxes.shape != (len(self.scores), 4) or self.labels.shape != self.scores.shape:
            raise ValueError(f"unequal columns: {self.boxes.shape}, {self.scores.shape}, {self.labels.shape}")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, keep: Any) -> Self:
        return type(self)(self.boxes[keep], self.scores[keep], self.labels[keep])

    @classmethod
    def empty(cls) -> Self:
        return cls(as_boxes([]), np.empty(0, np.float32), np.empty(0, np.int64))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        parts = [cls.empty(), *parts]
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

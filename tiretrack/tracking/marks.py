"""Objects in one picture, seen there or carried in from another, as tracking handles them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Detections, sizes
from tiretrack.tracking.motion import Motion, inside
from tiretrack.tracking.sketch import Points

Floats = NDArray[np.floating[Any]]

_AT_EDGE = 0.1
"""A detector may end a cut box this share of its size short of the edge."""


@dataclass(frozen=True, slots=True)
class Marks:
    """Lengths are in picture widths."""

    track: NDArray[np.int64]
    label: NDArray[np.int64]
    score: Floats
    point: Points
    size: Floats
    doubt: Floats
    """How far out the point may be, beyond a detector's usual jitter."""
    flow: Points
    """The flow since it was last seen. If it stands on a roof, it has gone further that way."""

    def __len__(self) -> int:
        return len(self.track)

    def __getitem__(self, keep: Any) -> Self:
        return type(self)(*(getattr(self, column.name)[keep] for column in fields(self)))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(np.concatenate([getattr(m, c.name) for m in (self, other)]) for c in fields(self))
        )

    @classmethod
    def seen(cls, detections: Detections, width: int, height: int, first_track: int = 0) -> Self:
        boxes = whole(detections.boxes, width, height)
        point = ((boxes[:, :2] + boxes[:, 2:] - [width, height]) / 2 / width) @ np.array([1, 1j])
        size = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(axis=1), 1) / width
        return cls(
            first_track + np.arange(len(size)),
            detections.labels,
            detections.scores.astype(np.float64),
            point,
            size,
            0.2 * size * is_cut(detections.boxes, width, height).any(axis=1),
            np.zeros(len(size), complex),
        )

    def carried(self, motion: Motion, aspect: float) -> Self:
        """Where they should be in the next picture."""
        turn, shift = motion.similarity
        # A homography goes astray far outside the picture that it was fitted in.
        known = inside(self.point, aspect, -0.2)
        point = motion(self.point) + local_offsets(motion, self.point)
        point = np.where(known, point, turn * self.point + shift)
        return replace(
            self,
            point=point,
            size=self.size * np.where(known, motion.zoom(self.point), abs(turn)),
            doubt=np.hypot(self.doubt, 0.012 * abs(point - self.point)),
            flow=self.flow * turn + motion.flow(self.point),
        )

    def in_view(self, aspect: float) -> NDArray[np.bool_]:
        """Those that a detector had a fair chance to see nearly whole, though parallax has moved them."""
        ends = self.point + 0.05 * self.flow * np.array([[-1], [1]])
        return np.asarray(inside(ends, aspect, 0.3 * self.size + self.doubt / 2).all(axis=0))


def nearby_offsets(motion: Motion, points: Points, count: int = 8) -> tuple[Points, Floats, Floats]:
    """For each point, the offsets of the corners around it, their distances and their weights (sum 1).

    The main plane itself counts as one more corner, a little way off.
    """
    distances = abs(points[:, None] - motion.starts)
    nearest = smallest(distances, count)
    distances = np.column_stack([np.take_along_axis(distances, nearest, 1), np.full(len(points), 0.08)])
    offsets = np.column_stack([motion.offsets[nearest], np.zeros(len(points))])
    weights = 1 / (0.03**2 + distances**2)
    return offsets, distances, weights / weights.sum(axis=1, keepdims=True)


def local_offsets(motion: Motion, points: Points) -> Points:
    """What roofs and the lens add to the main plane's motion at each point: the neighbours' medoid."""
    offsets, _, weights = nearby_offsets(motion, points)
    spread = (abs(offsets[:, :, None] - offsets[:, None]) * weights[:, None]).sum(axis=2)
    medoid = np.take_along_axis(offsets, spread.argmin(axis=1)[:, None], 1)
    weights = weights * (abs(offsets - medoid) < 0.003)
    return np.asarray((offsets * weights).sum(axis=1) / weights.sum(axis=1))


def smallest(values: Floats, count: int) -> NDArray[np.int64]:
    """The columns of each row's smallest values, in no order."""
    if values.shape[1] <= count:
        return np.broadcast_to(np.arange(values.shape[1]), values.shape)
    return np.argpartition(values, count, axis=1)[:, :count]


def is_cut(boxes: Boxes, width: int, height: int) -> NDArray[np.bool_]:
    """For each side of each box, whether it lies on the frame's edge."""
    gaps = np.column_stack([boxes[:, :2], np.array([width, height]) - boxes[:, 2:]])
    return np.asarray(gaps < 1 + _AT_EDGE * sizes(boxes).max(axis=1, keepdims=True))


def whole(boxes: Boxes, width: int, height: int) -> Floats:
    """Boxes that the frame's edge cuts, grown outward to a square."""
    sides = (boxes[:, 2:] - boxes[:, :2]).astype(np.float64)
    missing = sides.max(axis=1, keepdims=True) - sides
    return np.asarray(boxes + np.column_stack([-missing, missing]) * is_cut(boxes, width, height))

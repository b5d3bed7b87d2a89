"""How the ground moves from one picture to another."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tiretrack.tracking.sketch import Points

Matrix = NDArray[np.floating[Any]]

ON_PLANE = 0.004
"""How far from the main plane's motion a corner on it may land, in picture widths."""
_GRID = (np.linspace(-0.475, 0.475, 20)[:, None], np.linspace(-0.475, 0.475, 20)[None])


def _nowhere() -> Points:
    return np.empty(0, complex)


@dataclass(frozen=True)
class Motion:
    """The homography of the main plane, and the matched corners, which show what stands off that plane."""

    matrix: Matrix
    starts: Points = field(default_factory=_nowhere)
    ends: Points = field(default_factory=_nowhere)
    far: Matrix | None = None
    """How things infinitely far away move. Unless given, the camera is taken to look straight down."""

    @classmethod
    def similar(cls, turn: complex, shift: complex) -> Self:
        return cls(similarity_matrix(turn, shift))

    def __call__(self, points: Points) -> Points:
        return warp(self.matrix, points)

    def reversed(self) -> Self:
        far = None if self.far is None else np.linalg.inv(self.far)
        return type(self)(np.linalg.inv(self.matrix), self.ends, self.starts, far)

    def tilted(self, first: Matrix, second: Matrix) -> Self:
        """This motion between levelled pictures, as one between the pictures that these matrices level."""
        turn = self.similarity[0]
        undo_first, undo_second = np.linalg.inv(first), np.linalg.inv(second)
        return type(self)(
            undo_second @ self.matrix @ first,
            warp(undo_first, self.starts),
            warp(undo_second, self.ends),
            undo_second @ similarity_matrix(turn / abs(turn), 0) @ first,
        )

    @cached_property
    def offsets(self) -> Points:
        """How far each corner landed from where the main plane would take it."""
        return self.ends - self(self.starts)

    def thinned(self) -> Self:
        """With a few corners of the main plane only: small enough to keep for every pair of a long flight."""
        on_plane = np.flatnonzero(abs(self.offsets) < 2 * ON_PLANE)
        keep = on_plane[:: len(on_plane) // 32 + 1]
        return replace(self, starts=self.starts[keep], ends=self.ends[keep])

    @cached_property
    def anchors(self) -> Points:
        """Places where the homography is known to hold."""
        middle = self.starts.mean() if len(self.starts) else 0
        return np.asarray(middle + np.array([-0.1, 0.1, 0.1j, -0.1j]))

    @cached_property
    def similarity(self) -> tuple[complex, complex]:
        """The nearest motion that only turns, zooms and shifts: `turn * point + shift`."""
        return fit_similarity(self.anchors, self(self.anchors))

    def flow(self, points: Points) -> Points:
        """The part of each point's motion that the camera's travel causes. What is nearer has more of it."""
        turn = self.similarity[0]
        return self(points) - (turn / abs(turn) * points if self.far is None else warp(self.far, points))

    def zoom(self, points: Points) -> NDArray[np.float64]:
        """How much a small thing at each point grows."""
        here = self(points)
        return np.asarray(np.maximum(abs(self(points + 1e-3) - here), 1e-9) / 1e-3)

    def overlap(self, aspect: float) -> float:
        """The share of the first picture that is in the second."""
        return float(inside(self(grid(aspect)), aspect).mean())


def warp(matrix: Matrix, points: Points) -> Points:
    """Points at or past the horizon go far away, never to the other side."""
    x, y = points.real, points.imag
    depth = np.maximum(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2], 1e-3)
    columns = matrix[0] + 1j * matrix[1]
    return np.asarray((columns[0] * x + columns[1] * y + columns[2]) / depth)


def similarity_matrix(turn: complex, shift: complex) -> Matrix:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def fit_similarity(starts: Points, ends: Points) -> tuple[complex, complex]:
    centred = starts - starts.mean()
    turn = np.vdot(centred, ends) / max(np.vdot(centred, centred).real, 1e-12)
    return complex(turn), complex(ends.mean() - turn * starts.mean())


def inside(points: Points, aspect: float, margin: float | NDArray[np.float64] = 0) -> NDArray[np.bool_]:
    return np.asarray((abs(points.real) <= 0.5 - margin) & (abs(points.imag) <= aspect / 2 - margin))


def grid(aspect: float) -> Points:
    """Points spread evenly over a picture."""
    return np.ravel(_GRID[0] + 1j * aspect * _GRID[1])

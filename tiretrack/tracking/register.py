"""Find the motion between two pictures from their sketches."""

import cv2
import numpy as np
from numpy.typing import NDArray

from tiretrack.tracking.marks import smallest
from tiretrack.tracking.motion import ON_PLANE, Matrix, Motion
from tiretrack.tracking.sketch import Corners, Points

_LEAST = 10
"""Corners that must agree. Unrelated pictures reach about five by chance."""
_MOST_BITS = 64
_STILL = 0.002
_MOST_PARALLAX = 0.6
_SAME_TURN = np.cos(np.radians(30))


def register(first: Corners, second: Corners) -> Motion | None:
    """None when the pictures share too little ground to tell."""
    if min(len(first.points), len(second.points)) < _LEAST:
        return None
    starts, ends, turns = _matches(first, second)
    # Captions, propeller guards and dirt stand still in the frame. So does the ground in a hover.
    still = abs(ends - starts) < _STILL
    free = ~still & ~_among(starts, starts[still]) & ~_among(ends, starts[still])
    moving = _fit(starts[free], ends[free], turns[free])
    moving_cells = 0 if moving is None else _cells(moving.starts[abs(moving.offsets) < ON_PLANE])
    still_cells = _cells(starts[still])
    creeping = moving is not None and bool(np.median(abs(moving(starts) - starts)) < 2 * ON_PLANE)
    hovering = still_cells > max(2 * moving_cells, (0.65 if moving else 0.4) * _cells(first.points))
    if creeping or hovering:
        near = abs(ends - starts) < 6 * ON_PLANE
        return _fit(starts[near], ends[near], turns[near])
    return moving


def is_plain(corners: Corners) -> bool:
    """Water, fog or bare concrete: failing to register it does not show that the view has changed."""
    return _cells(corners.points) < 0.3 * corners.aspect / 0.08**2


def _matches(first: Corners, second: Corners) -> tuple[Points, Points, Points]:
    """Corners paired one to one by their looks: where they start, where they end and how they turn."""
    # Not a matrix product, which is as quick but leaves BLAS threads spinning on the detector's cores.
    nearest = cv2.batchDistance(first.descriptors, second.descriptors, -1, normType=cv2.NORM_HAMMING, K=1)
    bits, best = (column.ravel().astype(int) for column in nearest)
    rows = np.argsort(bits, kind="stable")[: np.count_nonzero(bits < _MOST_BITS)]
    rows = np.sort(rows[np.unique(best[rows], return_index=True)[1]])
    turns = np.exp(1j * (second.angles[best[rows]] - first.angles[rows]))
    return first.points[rows], second.points[best[rows]], turns


def _fit(starts: Points, ends: Points, turns: Points) -> Motion | None:
    if len(starts) < _LEAST:
        return None
    tried = np.exp(1j * np.radians(np.arange(0, 360, 10)))
    agree = (tried[:, None].conj() * turns).real > _SAME_TURN
    motion = _main_plane(*(points[agree[agree.sum(axis=1).argmax()]] for points in (starts, ends)))
    if motion is None:
        return None
    turn = motion.similarity[0]
    flow, offsets = motion.flow(starts), ends - motion(starts)
    across = abs((offsets * np.exp(-1j * np.angle(flow))).imag)
    possible = (
        ((turns / turn).real * abs(turn) > _SAME_TURN)
        & (abs(offsets) < 0.02 + _MOST_PARALLAX * abs(flow))
        & (across < 0.012 + 0.05 * abs(flow))
    )
    starts, ends, offsets = starts[possible], ends[possible], offsets[possible]
    # A roof moves several corners alike. One that strays alone was matched to its look-alike.
    keep = abs(offsets) < ON_PLANE
    around = smallest(abs(starts[~keep, None] - starts), 8)
    keep[~keep] = (abs(offsets[around] - offsets[~keep, None]) < 1.5 * ON_PLANE).sum(axis=1) >= 3
    return Motion(motion.matrix, starts[keep], ends[keep])


def _main_plane(starts: Points, ends: Points) -> Motion | None:
    """A similarity, unless a homography explains clearly more, as it does for a tilted camera."""
    if len(starts) < _LEAST:
        return None
    source, target = (np.column_stack([points.real, points.imag]) for points in (starts, ends))
    affine, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=1.5 * ON_PLANE)
    if affine is None or not 0.35 < np.hypot(*affine[0, :2]) < 2.8:
        return None
    motion = Motion(np.vstack([affine, [0, 0, 1]]), starts, ends)
    near = abs(motion.offsets) < 0.02 + _MOST_PARALLAX * abs(motion.flow(starts))
    if near.sum() >= 3 * _LEAST and _on_plane(motion).sum() < 0.7 * near.sum():
        matrix, _ = cv2.findHomography(source[near], target[near], cv2.RANSAC, ON_PLANE, maxIters=200)
        if matrix is not None and _is_sane(matrix.astype(float)):
            tilted = Motion(matrix.astype(float), starts, ends)
            if _on_plane(tilted).sum() > 1.3 * _on_plane(motion).sum() + _LEAST:
                motion = tilted
    agreeing = abs(motion.offsets) < 2 * ON_PLANE
    if _cells(starts[agreeing], 0.02) < _LEAST or _cells(starts[agreeing]) < 4:
        return None
    return Motion(motion.matrix, starts[agreeing], ends[agreeing])


def _among(points: Points, others: Points, side: float = 0.04) -> NDArray[np.bool_]:
    """Which points share a cell with several of the others."""
    cells, counts = np.unique(np.round(others / side), return_counts=True)
    return np.isin(np.round(points / side), cells[counts > 1])


def _on_plane(motion: Motion) -> NDArray[np.bool_]:
    return abs(motion.offsets) < ON_PLANE


def _is_sane(matrix: Matrix) -> bool:
    """It neither mirrors the picture nor folds it."""
    return bool(0.05 < np.linalg.det(matrix) < 20 and np.hypot(*matrix[2, :2]) < 1.5)


def _cells(points: Points, side: float = 0.08) -> int:
    """How much of the picture the points cover."""
    return len(np.unique(np.round(points / side)))

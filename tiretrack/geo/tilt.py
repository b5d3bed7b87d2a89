"""How far the camera is tilted. Most files do not say, but the way that the picture moves does."""

from collections.abc import Sequence

import numpy as np

from tiretrack.geo.camera import focal_length
from tiretrack.telemetry import Column
from tiretrack.tracking.motion import Motion

_TRIED_DEG = np.arange(0, 89, 1.5)
_WINDOW = 15
_LEAST_EVIDENCE = 3
_LEVEL_DEG = 7
"""Roofs and slopes can fake a smaller tilt than this."""
_TAG_SLACK_DEG = 25


def tilts(motions: Sequence[Motion | None], tagged: Column, fov_deg: Column) -> tuple[Column, Column]:
    """The tilt of each picture of one file, and how far out that may be, in degrees.

    `motions` lead into each picture. A tag is believed unless the pictures plainly say otherwise.
    """
    each = np.array([_tilt(motion, fov) for motion, fov in zip(motions, fov_deg, strict=True)])
    known = np.flatnonzero(np.isfinite(each))
    fitted = np.full(len(each), np.nan)
    if len(known) >= _LEAST_EVIDENCE:
        starts = (np.arange(len(known)) - _WINDOW // 2).clip(0, max(len(known) - _WINDOW, 0))
        smooth = [np.median(each[known[start : start + _WINDOW]]) for start in starts]
        fitted = np.interp(np.arange(len(each)), known, smooth)
    believed = np.isfinite(tagged) & ~(abs(tagged - fitted) > _TAG_SLACK_DEG)
    tilted = fitted > _LEVEL_DEG
    return np.select([believed, tilted], [tagged, fitted], 0), np.select([believed, tilted], [1, 3], 1.5)


def _tilt(motion: Motion | None, fov_deg: float) -> float:
    """The tilt at which the ground, levelled, only turns and shifts. NaN when the camera hardly moved."""
    if motion is None or len(motion.starts) < 12 or abs(motion.flow(motion.starts)).mean() < 0.01:
        return np.nan
    focal, angle = focal_length(fov_deg), np.radians(_TRIED_DEG)[:, None]
    both = np.stack([motion.starts, motion.ends])[:, None]
    depth = np.maximum(np.cos(angle) + both.imag * np.sin(angle) / focal, 0.02)
    level = (both.real + 1j * (both.imag * np.cos(angle) - focal * np.sin(angle))) / depth
    weights = depth[1] ** 4 / (depth[1] ** 4).sum(axis=1, keepdims=True)
    starts, ends = level - (level * weights).sum(axis=2, keepdims=True)
    turn = np.exp(1j * np.angle((weights * starts.conj() * ends).sum(axis=1, keepdims=True)))
    error = (ends - turn * starts) * depth[1]
    # Measured in the picture, where the corners' noise is the same for every tilt.
    in_picture = np.hypot(error.real, error.imag * depth[1]).mean(axis=1)
    return float(_TRIED_DEG[in_picture.argmin()])

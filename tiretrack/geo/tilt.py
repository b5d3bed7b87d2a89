"""How far the camera is tilted. Most files do not say, but the way that the picture moves does."""

from collections.abc import Sequence

import numpy as np

from tiretrack.geo.camera import focal_length
from tiretrack.telemetry import Column
from tiretrack.tracking.motion import Motion

_TILTS_DEG = np.arange(0, 89, 1.5)
_SWINGS_DEG = np.arange(-36, 37, 1.0)
_WINDOW = 15
_LEAST_EVIDENCE = 3
_LEVEL_DEG = 7
"""Roofs and slopes can fake a smaller tilt than this."""
_TAG_SLACK_DEG = 25
_NOISE = 0.0015
"""The misfit that corners have anyway, in picture widths."""


def tilts(motions: Sequence[Motion | None], tagged: Column, fov_deg: Column) -> tuple[Column, Column]:
    """The tilt of each picture of one file, and how far out that may be, in degrees.

    `motions` lead into each picture. Travel shows the tilt itself, and a swing of the gimbal shows by how
    much it changed. A tag is believed unless the pictures plainly say otherwise.
    """
    each, swings = np.transpose([_evidence(*both) for both in zip(motions, fov_deg, strict=True)])
    swung, known = np.cumsum(swings), np.flatnonzero(np.isfinite(each))
    fitted = np.full(len(each), np.nan)
    if len(known) >= _LEAST_EVIDENCE:
        at_first = (each - swung)[known]
        starts = (np.arange(len(known)) - _WINDOW // 2).clip(0, max(len(known) - _WINDOW, 0))
        smooth = [np.median(at_first[start : start + _WINDOW]) for start in starts]
        fitted = np.minimum(np.interp(np.arange(len(each)), known, smooth) + swung, 90)
    believed = np.isfinite(tagged) & ~(abs(tagged - fitted) > _TAG_SLACK_DEG)
    tilted = fitted > _LEVEL_DEG
    return np.select([believed, tilted], [tagged, fitted], 0), np.select([believed, tilted], [1, 3], 1.5)


def _evidence(motion: Motion | None, fov_deg: float) -> tuple[float, float]:
    """The tilt that a motion shows, or NaN, and how far the gimbal swung during it."""
    if motion is None or len(motion.starts) < 12 or abs(motion.flow(motion.starts)).mean() < 0.01:
        return np.nan, 0
    steady = _misfit(motion, fov_deg, _TILTS_DEG, _TILTS_DEG)
    if steady.min() > _NOISE:
        around = _TILTS_DEG[::10, None]
        swinging = _misfit(motion, fov_deg, around - _SWINGS_DEG / 2, around + _SWINGS_DEG / 2).min(axis=0)
        if swinging.min() < 0.4 * steady.min():
            return np.nan, float(_SWINGS_DEG[swinging.argmin()])
    return float(_TILTS_DEG[steady.argmin()]), 0


def _misfit(motion: Motion, fov_deg: float, first_deg: Column, second_deg: Column) -> Column:
    """For each pair of tilts, how far the levelled ground is from only turning, zooming and shifting."""
    focal, angle = focal_length(fov_deg), np.radians([first_deg, second_deg])[..., None]
    both = np.expand_dims([motion.starts, motion.ends], tuple(range(1, angle.ndim - 1)))
    depth = np.maximum(np.cos(angle) + both.imag * np.sin(angle) / focal, 0.02)
    level = (both.real + 1j * (both.imag * np.cos(angle) - focal * np.sin(angle))) / depth
    weights = depth[1] ** 3 / (depth[1] ** 3).sum(axis=-1, keepdims=True)
    starts, ends = level - (level * weights).sum(axis=-1, keepdims=True)
    shared, own = ((weights * starts.conj() * other).sum(axis=-1, keepdims=True) for other in (ends, starts))
    error = (ends - shared / own * starts) * depth[1]
    # Measured in the picture, where the corners' noise is the same for every tilt.
    misfit = np.hypot(error.real, error.imag * depth[1]).mean(axis=-1)
    return np.where((depth > 0.02).all(axis=(0, -1)), misfit, np.inf)

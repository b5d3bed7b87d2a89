"""The camera at given moments: what telemetry and the user say of its place, height, tilt and lens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiretrack.errors import UsageError
from tiretrack.geo.earth import Metres, Site
from tiretrack.telemetry import Column, Telemetry

Times = Sequence[float | None]
"""Seconds on the video's clock. A photo has none."""

DEFAULT_FOV_DEG = 70.0
TIRE_M = 0.62
"""A car tire's diameter."""

_LOWEST_M = 2.0
"""Under this the drone is on the ground or took off from high up, and its height says nothing of scale."""
_STALE_S = 2.5
"""A fix tells nothing of a moment further away than this."""


@dataclass(frozen=True)
class Optics:
    """What the user says of the camera. It overrides telemetry."""

    altitude_m: float | None = None
    fov_deg: float | None = None

    def __post_init__(self) -> None:
        if self.altitude_m is not None and not 0.5 <= self.altitude_m <= 2000:
            raise UsageError(f"--altitude is metres above the ground, 0.5 to 2000, not {self.altitude_m:g}")
        if self.fov_deg is not None and not 1 <= self.fov_deg <= 170:
            raise UsageError(f"--fov is degrees across the picture's width, 1 to 170, not {self.fov_deg:g}")


NO_OPTICS = Optics()


@dataclass(frozen=True)
class Readings:
    """One row for each moment. NaN stands for what nobody says, but a field of view is always given."""

    height_m: Column
    tilt_deg: Column
    """Forward from straight down."""
    heading: NDArray[np.complex128]
    """The yaw tag, as a turn of length one."""
    fov_deg: Column
    fov_known: NDArray[np.bool_]

    @property
    def span_m(self) -> Column:
        """The ground across the picture's width, were the camera to look straight down."""
        return self.height_m / focal_length(self.fov_deg)


def readings(telemetry: Telemetry | None, optics: Optics, times: Times, aspect: float) -> Readings:
    """`aspect` is the picture's height over its width: an upright video is narrower than the usual lens."""
    at = np.nan_to_num(np.array(times, np.float64))
    height = tilt = fov = np.full(len(times), np.nan)
    heading = height.astype(complex)
    if telemetry is not None:
        start, end = np.searchsorted(telemetry.time_s, [at.min() - _STALE_S, at.max() + _STALE_S])
        near = slice(max(start - 1, 0), end + 1)
        logged, yaw = telemetry.time_s[near], np.exp(1j * np.radians(telemetry.yaw_deg[near]))
        height = _at(logged, telemetry.height_m[near], at)
        tilt = 90 + _at(logged, telemetry.pitch_deg[near], at)
        fov = _at(logged, telemetry.fov_deg[near], at)
        heading = np.exp(1j * np.angle(_at(logged, yaw, at)))
    height = np.where(height >= _LOWEST_M, height, np.nan)
    if optics.altitude_m is not None:
        height = np.full(len(times), optics.altitude_m)
    if optics.fov_deg is not None:
        fov = np.full(len(times), optics.fov_deg)
    usual = np.degrees(2 * np.arctan(0.5 / focal_length(DEFAULT_FOV_DEG) / max(aspect, 1)))
    known = (fov > 0) & (fov < 180)
    return Readings(height, tilt, heading, np.where(known, fov, usual), known)


def gps(telemetry: Telemetry, site: Site, times: Times) -> Metres:
    """Where the camera was at each time, or NaN."""
    at = np.nan_to_num(np.array(times, np.float64))
    rows = np.searchsorted(telemetry.time_s, at)
    near = np.unique(np.clip([rows - 2, rows - 1, rows, rows + 1], 0, len(telemetry.time_s) - 1))
    logged = telemetry.time_s[near]
    places = _at(logged, site.metres(telemetry.latitude[near], telemetry.longitude[near]), at)
    # The drone does not stop where its log does.
    step = np.diff(logged).min(initial=_STALE_S) + 0.1
    return np.where((at > logged[0] - step) & (at < logged[-1] + step), places, np.nan)


def focal_length(fov_deg: ArrayLike) -> Column:
    """In units of the picture's width."""
    return np.asarray(0.5 / np.tan(np.radians(fov_deg) / 2))


def levelling(tilt_deg: float, fov_deg: float) -> NDArray[np.float64]:
    """The homography from a tilted camera's picture to that of the same camera looking straight down."""
    focal, sin, cos = float(focal_length(fov_deg)), np.sin(np.radians(tilt_deg)), np.cos(np.radians(tilt_deg))
    return np.array([[1, 0, 0], [0, cos, -focal * sin], [0, sin / focal, cos]])


def _at(times: Column, values: NDArray, wanted: Column) -> NDArray:
    known = np.isfinite(values)
    if not known.any():
        return np.full(len(wanted), np.nan, values.dtype)
    times, values = times[known], values[known]
    after = np.searchsorted(times, wanted).clip(max=len(times) - 1)
    gap = np.minimum(abs(times[after] - wanted), abs(times[np.maximum(after - 1, 0)] - wanted))
    return np.where(gap <= _STALE_S, np.interp(wanted, times, values), np.nan)

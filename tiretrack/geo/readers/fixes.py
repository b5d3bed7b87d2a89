"""From the raw columns of any reader to a `Telemetry` that holds only usable fixes."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tiretrack.errors import TiretrackError
from tiretrack.telemetry import Column, Telemetry

MAX_BYTES = 128 * 2**20
"""Of a subtitle file or a flight log. An hour at 60 frames a second takes about 70 MB."""

MAX_TIME_S = 100 * 3600
METRES_PER_DEGREE = 111_320
COLUMNS = ("time_s", "latitude", "longitude", "height_m", "yaw_deg", "pitch_deg", "fov_deg")


class NoPosition(TiretrackError):
    """The file was read, and holds no GPS fix."""


def clean(
    origin: str,
    time_s: ArrayLike,
    latitude: ArrayLike,
    longitude: ArrayLike,
    height_m: ArrayLike = np.nan,
    yaw_deg: ArrayLike = np.nan,
    pitch_deg: ArrayLike = np.nan,
    fov_deg: ArrayLike = np.nan,
    roll_deg: ArrayLike = np.nan,
) -> Telemetry | None:
    """Drop the rows without a fix, blank impossible values and sort by time. None if no row is left."""
    raw = (time_s, latitude, longitude, height_m, yaw_deg, pitch_deg, fov_deg, roll_deg)
    table = np.array(np.broadcast_arrays(*(np.atleast_1d(np.asarray(column, float)) for column in raw)))
    lowest = np.array([-MAX_TIME_S, -90, -180, -5000, -720, -180, 0.1, -180])[:, None]
    highest = np.array([MAX_TIME_S, 90, 180, 10_000, 720, 180, 170, 180])[:, None]
    table[(table < lowest) | (table > highest)] = np.nan
    # Before its first fix a drone writes 0, 0.
    table = table[:, np.isfinite(table[:3]).all(axis=0) & (np.abs(table[1:3]) > 1e-6).any(axis=0)]
    if not table.size:
        return None
    time, north, east, height, yaw, pitch, fov, roll = table[:, np.unique(table[0], return_index=True)[1]]
    # Looking straight down, roll turns the picture just as yaw does, and gimbals trade one for the other.
    yaw = yaw + np.where(pitch < -80, np.nan_to_num(roll), 0)
    step = _resolution_m(np.concatenate([north, east]))
    return Telemetry(origin, time, north, east, height, (yaw + 180) % 360 - 180, pitch, fov, step)


def _resolution_m(degrees: Column) -> float:
    decimals = next((n for n in (4, 5, 6) if np.abs(degrees - degrees.round(n)).max() < 1e-10), 7)
    return METRES_PER_DEGREE / 10.0**decimals


def excerpt(telemetry: Telemetry, start_s: float, duration_s: float) -> Telemetry | None:
    """The fixes of a video that began at `start_s`, with one more at each end, on the video's clock."""
    time = telemetry.time_s - start_s
    if time[0] > duration_s + 1 or time[-1] < -1:
        return None
    first = max(int(np.searchsorted(time, 0, side="right")) - 1, 0)
    rows = slice(first, int(np.searchsorted(time, duration_s)) + 1)
    shifted = replace(telemetry, time_s=time)
    return replace(shifted, **{name: getattr(shifted, name)[rows] for name in COLUMNS})


def narrowed(fov_deg: ArrayLike, share: ArrayLike) -> Column:
    """The field of view across a centred `share` of the picture."""
    return np.asarray(np.degrees(2 * np.arctan(np.tan(np.radians(fov_deg) / 2) * np.asarray(share))))

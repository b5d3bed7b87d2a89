"""Where the camera was and where it pointed, whichever file said so."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Telemetry:
    """One row for each fix, in order of time; a photo has one row. NaN stands for what the file omits."""

    origin: str
    """The file's name and its format, for messages."""
    time_s: Column
    """On the video's clock."""
    latitude: Column
    longitude: Column
    height_m: Column
    """Above take-off."""
    yaw_deg: Column
    """Bearing of the picture's top, clockwise from north, as tagged. Tags can be wrong."""
    pitch_deg: Column
    """Of the gimbal: -90 is straight down."""
    fov_deg: Column
    """Across the picture's width, zoom included."""
    resolution_m: float
    """The step in which positions are written: about 11 for four decimals."""

"""A flat map of one site, in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod

_WGS84 = Geod(ellps="WGS84")

Metres = NDArray[np.complex128]
"""Places as east + i south. Like a picture, y points down, so turning by a bearing is a product."""


@dataclass(frozen=True)
class Site:
    """The azimuthal equidistant projection around one point."""

    latitude: float
    longitude: float

    def metres(self, latitude: ArrayLike, longitude: ArrayLike) -> Metres:
        latitude, longitude = np.atleast_1d(latitude, longitude)
        bearing, _, distance = _WGS84.inv(*self._origin(len(latitude)), longitude.tolist(), latitude.tolist())
        return np.asarray(-1j * np.exp(1j * np.radians(bearing)) * distance)

    def degrees(self, places: ArrayLike) -> NDArray[np.float64]:
        """N x 2: latitude and longitude."""
        places = np.ravel(places)
        bearing = np.degrees(np.angle(1j * places))
        longitude, latitude, _ = _WGS84.fwd(
            *self._origin(len(places)), bearing.tolist(), abs(places).tolist()
        )
        return np.column_stack([latitude, longitude])

    def _origin(self, count: int) -> tuple[list[float], list[float]]:
        return [self.longitude] * count, [self.latitude] * count

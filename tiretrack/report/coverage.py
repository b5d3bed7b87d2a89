"""The ground that the flights covered, with overlaps counted once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import Geod
from shapely.geometry.polygon import orient

from tiretrack.tires import Flight

Line = list[list[float]]
"""Latitude and longitude of each point."""

DETAIL_DEG = 5e-6
"""About half a metre."""
MAX_POINTS = 100_000


@dataclass(frozen=True)
class Coverage:
    area_m2: float
    ground: list[list[Line]]
    """The outer ring and the holes of each patch."""
    paths: list[Line]


def coverage(flights: Iterable[Flight]) -> Coverage:
    flights = list(flights)
    outlines = [
        shapely.Polygon(np.flip(ring, 1)) for flight in flights for ring in flight.footprints if len(ring) > 2
    ]
    union = shapely.union_all([outline for outline in outlines if outline.is_valid])
    patches = [orient(part) for part in shapely.get_parts(union) if part.area > 0]
    geod = Geod(ellps="WGS84")
    area = sum(geod.geometry_area_perimeter(patch)[0] for patch in patches)
    paths = [shapely.LineString(np.flip(flight.path, 1)) for flight in flights if len(flight.path) > 1]
    for coarser in range(8):
        shapes = [shape.simplify(DETAIL_DEG * 2**coarser) for shape in (*patches, *paths)]
        if shapely.get_num_coordinates(shapes).sum() <= MAX_POINTS:
            break
    return Coverage(
        area,
        [[_line(ring) for ring in shapely.get_rings(patch)] for patch in shapes[: len(patches)]],
        [_line(path) for path in shapes[len(patches) :]],
    )


def _line(shape: shapely.Geometry) -> Line:
    return list(shapely.get_coordinates(shape)[:, ::-1].round(6).tolist())

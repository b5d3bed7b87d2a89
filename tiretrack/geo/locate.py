"""From the views of one object to its place on the ground and its size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tiretrack.geo.camera import focal_length
from tiretrack.geo.poses import Poses
from tiretrack.geo.stations import Stations

_NINE_IN_TEN = 1.52
"""The radius that holds 90% of a round normal error, over its root mean square."""
_HEIGHT_DOUBT = 0.15
"""How much nearer or further than the main plane an object may be, as a share: a roof, or a yard."""
_FLATTEST_DEG = 72
"""A ray further than this from straight down meets the ground nowhere in particular."""
_MOST_VIEWS = 40


@dataclass(frozen=True)
class Located:
    place: complex | None
    error_m: float
    size_m: float
    """NaN when the ground scale is unknown."""


def locate(views: Mapping[int, tuple[complex, float]], stations: Stations, poses: Poses) -> Located:
    """`views` gives the object's centre and size in each shot that saw it."""
    shots = np.array(list(views))
    shots = shots[:: len(shots) // _MOST_VIEWS + 1]
    sides = np.array([stations.levelled(s, views[s][0] + views[s][1] * np.array([-0.5, 0.5])) for s in shots])
    points, sizes = sides.mean(axis=1), abs(sides[:, 1] - sides[:, 0])
    focal = focal_length(stations.fov_deg[shots])
    steep = abs(points) < focal * np.tan(np.radians(_FLATTEST_DEG))
    placed = poses.placed[shots] & steep
    if not placed.any():
        known = steep & np.isfinite(stations.span_m[shots])
        size = np.median((sizes * stations.span_m[shots])[known]) if known.any() else np.nan
        return Located(None, np.nan, float(size))

    trust = placed.astype(int) * (1 + poses.facing[shots] + poses.fitted[shots])
    best = trust == trust.max()
    shots, points, sizes, focal = shots[best], points[best], sizes[best], focal[best]
    centre, frame = poses.centre[shots], poses.frame[shots]
    rays = frame * points
    slant = 1 + abs(points / focal) ** 2
    tilt_m = np.radians(stations.tilt_doubt_deg[shots]) * focal * abs(frame) * slant
    doubt = np.hypot(np.hypot(poses.centre_doubt_m[shots], tilt_m), poses.frame_doubt[shots] * abs(rays))
    size = float(np.median(sizes * abs(frame)))
    if not poses.facing[shots[0]]:
        nearest = abs(rays).argmin()
        return Located(centre[nearest], _NINE_IN_TEN * doubt[nearest] + abs(rays[nearest]), size)

    # Each view puts the object at centre + depth * ray. The depth that brings them together tells a tire on
    # a roof from one on the ground.
    weights = doubt**-2 / (doubt**-2).sum()
    mean_centre, mean_ray = weights @ centre, weights @ rays
    view_m = 0.2 if len(set(poses.block[shots])) == 1 else 1.5
    evidence = weights * min(len(shots), 4) / (view_m**2 + (0.02 * abs(rays)) ** 2)
    certainty = evidence @ abs(rays - mean_ray) ** 2 + _HEIGHT_DOUBT**-2
    pull = evidence @ ((rays - mean_ray).conj() * (mean_centre - centre)).real + _HEIGHT_DOUBT**-2
    depth = float(np.clip(pull / certainty, 0.3, 2))
    place = mean_centre + depth * mean_ray
    scatter = weights @ abs(centre + depth * rays - place) ** 2
    error = _NINE_IN_TEN * np.sqrt(weights @ doubt**2 + scatter + abs(mean_ray) ** 2 / certainty / 2)
    if not poses.fitted[shots[0]]:
        # A tag that nothing confirms may be the wrong way round.
        error += 2 * abs(depth * mean_ray)
    return Located(complex(place), float(error), size * depth)


def size_belief(size_m: float) -> float:
    """From a wheelbarrow's to a tractor's is a tire's size. Well outside that, it is something else."""
    if np.isnan(size_m):
        return 1
    return float(np.interp(size_m, [0.1, 0.22, 1.9, 2.8], [0.2, 1, 1, 0.2]))

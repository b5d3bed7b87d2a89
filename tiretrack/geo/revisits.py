"""Which shots of different passes are worth comparing."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from tiretrack.geo.camera import focal_length
from tiretrack.geo.poses import Poses
from tiretrack.geo.stations import Stations
from tiretrack.tracking.tracks import Shot, Track

_STRIDE = 0.12
"""Of a video, one shot is compared for each stretch of this many picture widths."""
_PASSES = 3
_PHOTOS = 6
_REMEMBERED = 60
"""Shots kept for each cell of the map, so that ground flown a hundred times costs no more for each."""
_UNKNOWN_SPAN_M = 50.0
_TWIN_REACH = 0.15
"""How far apart two passes may put one object on a roof, in picture widths."""
_TWINS = 8
_TWIN_PAIRS = 4
"""The most that one shot is compared for twins."""
_EXACT_TREE = 4


def revisits(shots: Sequence[Shot], stations: Stations, poses: Poses) -> Iterator[tuple[int, int]]:
    """For shots spread along the flight, the nearest earlier shot of each of the nearest passes."""
    fixed = poses.placed | np.isfinite(stations.gps)
    realm = np.where(fixed, -1, poses.block)
    ahead = -1j * focal_length(stations.fov_deg) * np.tan(np.radians(stations.tilt_deg * stations.level))
    centre = np.where(
        fixed & ~(poses.placed & poses.facing), stations.gps, poses.centre + poses.frame * ahead
    )
    span = np.where(fixed & ~poses.placed, _UNKNOWN_SPAN_M, abs(poses.frame))
    reach = span * [max(shot.aspect, 1) for shot in shots]
    cell_side = np.where(fixed, np.quantile(reach[fixed], 0.9) if fixed.any() else 1, 1.5)
    cells: dict[tuple[int, complex], deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    keys: list[int] = []
    for index, shot in enumerate(shots):
        if not stations.level[index] or (keys and not _is_key(shots, poses, keys[-1], index)):
            continue
        cell = complex(np.round(centre[index] / cell_side[index]))
        around = (cells.get((realm[index], cell + x + 1j * y), ()) for x in (-1, 0, 1) for y in (-1, 0, 1))
        distance = {key: abs(centre[keys[key]] - centre[index]) for near in around for key in near}
        distance[len(keys)] = 0
        found = [
            key
            for key in sorted(distance, key=lambda key: (distance[key], -key))
            if key < len(keys)
            and distance[key] < (reach[index] + reach[keys[key]]) / 2
            and not (keys[key] == index - 1 and shot.motion)
            and (shot.footage.kind == "photo" or _is_closest_of_pass(shots, keys, distance, key, index))
        ]
        yield from (
            (keys[key], index) for key in found[: _PHOTOS if shot.footage.kind == "photo" else _PASSES]
        )
        cells[realm[index], cell].append(len(keys))
        keys.append(index)


def twins(
    objects: Sequence[Track], shots: Sequence[Shot], stations: Stations, poses: Poses
) -> Iterator[tuple[int, int]]:
    """For objects that lie close but were never seen together, the two nearest shots that saw one each.

    A tire at the edge of a line, or one that leaves the view in a turn, may be in no shot of `revisits`.
    """
    if len(objects) < 2:
        return
    seen_in, places = [], []
    for track in objects:
        rows = np.array(list(track.views))
        rows = rows[poses.realm[rows] == poses.realm[rows].min()]
        seen_in.append(rows := rows[:: len(rows) // 16 + 1])
        points = [stations.levelled(row, shots[row].seen.point[track.views[row]]) for row in rows]
        places.append(np.mean(poses.centre[rows] + poses.frame[rows] * points))
    own = np.array([rows[0] for rows in seen_in])
    reach = _TWIN_REACH * abs(poses.frame[own]) + (poses.realm[own] < 0) * poses.centre_doubt_m[own]
    spots = np.column_stack([np.real(places), np.imag(places), 1e6 * poses.realm[own]])
    distances, neighbours = _nearest(spots.astype(np.float32), min(_TWINS + 1, len(spots)))
    ours, nth = np.nonzero(distances < reach[:, None])
    chosen: set[tuple[int, int]] = set()
    uses: Counter[int] = Counter()
    for index in np.argsort(distances[ours, nth], kind="stable"):
        one, other = ours[index], neighbours[ours[index], nth[index]]
        if not objects[one].views.keys().isdisjoint(objects[other].views.keys()):
            continue
        apart = abs(poses.centre[seen_in[one], None] - poses.centre[seen_in[other]])
        row, column = np.unravel_index(apart.argmin(), apart.shape)
        first, second = sorted((int(seen_in[one][row]), int(seen_in[other][column])))
        if (first, second) not in chosen and min(uses[first], uses[second]) < _TWIN_PAIRS:
            chosen.add((first, second))
            uses.update((first, second))
            yield first, second


def _nearest(spots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """With OpenCV's exact k-d tree, as SciPy's takes a quarter of a second to import."""
    neighbours, squares = cv2.flann.Index(spots, {"algorithm": _EXACT_TREE}).knnSearch(spots, count)
    return np.sqrt(squares), neighbours


def _is_key(shots: Sequence[Shot], poses: Poses, last: int, index: int) -> bool:
    at_an_end = shots[index].motion is None or index + 1 == len(shots) or shots[index + 1].motion is None
    moved = abs((poses.centre[index] - poses.centre[last]) / poses.frame[index])
    turned = abs(np.log(poses.frame[index] / poses.frame[last]))
    return bool(shots[index].footage.kind == "photo" or at_an_end or moved > _STRIDE or turned > 0.6)


def _is_closest_of_pass(
    shots: Sequence[Shot], keys: list[int], distance: dict[int, float], key: int, index: int
) -> bool:
    following = keys[key + 1] if key + 1 < len(keys) else index
    before = distance.get(key - 1, np.inf) if shots[keys[key]].motion else np.inf
    after = distance.get(key + 1, np.inf) if shots[following].motion else np.inf
    return bool(distance[key] <= before and distance[key] < after)

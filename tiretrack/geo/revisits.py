"""Find the shots that show the same ground from different passes, and align them."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tiretrack.geo.camera import focal_length
from tiretrack.geo.poses import Poses, lay_out
from tiretrack.geo.stations import Link, Stations
from tiretrack.tracking.merging import Merger
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.pairing import align
from tiretrack.tracking.register import register
from tiretrack.tracking.sketch import Corners
from tiretrack.tracking.tracks import Shot

_STRIDE = 0.12
"""Of a video, one shot is compared for each stretch of this many picture widths."""
_PASSES = 3
_PHOTOS = 6
_REMEMBERED = 60
"""Shots kept for each cell of the map, so that ground flown a hundred times costs no more for each."""
_UNKNOWN_SPAN_M = 50.0
_BY_PATTERN = 0.01
"""The weight of a pairing by position alone, against one between registered pictures."""


def join_passes(shots: Sequence[Shot], stations: Stations, merger: Merger) -> Poses:
    """Hand the merger every revisit, and return the poses that all the links together give.

    GPS only says where to look, since it drifts by more than the gap between two tires. Passes are aligned by
    their pictures, and where those do not match, by the pattern of their tires.
    """
    links = [stations.link(index - 1, index, shot.motion) for index, shot in enumerate(shots) if shot.motion]

    def registered(first: int, second: int) -> bool:
        level = register(*(_levelled_corners(shots, stations, shot) for shot in (first, second)))
        if level is None or not stations.allows(first, second, level):
            return False
        motion = level.tilted(stations.levelling(first), stations.levelling(second))
        merger.compare(first, second, motion)
        links.append(stations.link(first, second, motion))
        return True

    for first, second in _bridges(shots):
        if stations.level[first] and stations.level[second]:
            registered(first, second)
    poses, known = lay_out(stations, links), len(links)
    unmatched = [both for both in _revisits(shots, stations, poses, links[:]) if not registered(*both)]
    if len(links) > known:
        poses = lay_out(stations, links)
    for first, second in unmatched:
        if motion := _by_pattern(shots, stations, poses, first, second):
            merger.vote(first, second, motion, _BY_PATTERN)
    return poses


def _levelled_corners(shots: Sequence[Shot], stations: Stations, shot: int) -> Corners:
    """A tilted camera sees the same ground very differently on its way back."""
    corners = shots[shot].corners()
    return replace(corners, points=stations.levelled(shot, corners.points))


def _bridges(shots: Sequence[Shot]) -> Iterator[tuple[int, int]]:
    """Pairs that step over one bad frame, such as a blurred or a blank one."""
    for index in range(2, len(shots)):
        if shots[index].motion is None and shots[index - 1].motion is None:
            yield index - 2, index


def _revisits(
    shots: Sequence[Shot], stations: Stations, poses: Poses, links: Sequence[Link]
) -> Iterator[tuple[int, int]]:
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
    linked = {(link.first, link.second) for link in links}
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
            and (keys[key], index) not in linked
            and (shot.footage.kind == "photo" or _is_closest_of_pass(shots, keys, distance, key, index))
        ]
        yield from (
            (keys[key], index) for key in found[: _PHOTOS if shot.footage.kind == "photo" else _PASSES]
        )
        cells[realm[index], cell].append(len(keys))
        keys.append(index)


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


def _by_pattern(
    shots: Sequence[Shot], stations: Stations, poses: Poses, first: int, second: int
) -> Motion | None:
    both = [first, second]
    one_block = poses.block[first] == poses.block[second]
    if not ((poses.placed[both] & poses.facing[both]).all() or (one_block and not poses.placed[both].any())):
        return None
    (ours, theirs), shift = poses.frame[both], poses.centre[first] - poses.centre[second]
    guess = Motion.similar(ours / theirs, shift / theirs).tilted(*map(stations.levelling, both))
    doubt = 0.025 if one_block else np.hypot(*poses.centre_doubt_m[both]) / abs(theirs)
    return align(shots[first].marks, shots[second].marks, guess, float(doubt), shots[second].aspect)

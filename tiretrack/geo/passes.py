"""Align the passes of a run, so that an object seen on several of them counts once.

GPS only says where to look, since it drifts by more than the gap between two tires. Passes are aligned by
their pictures, and where those do not match, by the pattern of their tires.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tiretrack.geo.poses import Poses, lay_out
from tiretrack.geo.revisits import revisits, twins
from tiretrack.geo.stations import Stations
from tiretrack.tracking.merging import Merger
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.pairing import align
from tiretrack.tracking.register import register
from tiretrack.tracking.sketch import Corners
from tiretrack.tracking.tracks import Shot

_BY_PATTERN = 0.01
"""The weight of a pairing by position alone, against one between registered pictures."""
_LONE = 1.5
"""One object is no pattern: further off than this many times the poses' doubt, it is likelier another."""


def join_passes(shots: Sequence[Shot], stations: Stations, merger: Merger, least: float) -> Poses:
    """Hand the merger the shots that share ground, and return the poses that all their links give.

    Objects with a view that scores `least` get a second search, for a twin that the first one left apart.
    """
    passes = _Passes(shots, stations, merger)
    passes.register(_bridges(shots))
    unmatched = passes.register(revisits(shots, stations, passes.poses()))
    poses = passes.poses()
    passes.align(unmatched, poses)
    passes.align(passes.register(twins(merger.objects(least), shots, stations, poses)), poses)
    return poses


class _Passes:
    def __init__(self, shots: Sequence[Shot], stations: Stations, merger: Merger) -> None:
        self._shots, self._stations, self._merger = shots, stations, merger
        self._links = [stations.link(n - 1, n, shot.motion) for n, shot in enumerate(shots) if shot.motion]
        self._tried = {(link.first, link.second) for link in self._links}
        self._poses: Poses | None = None

    def poses(self) -> Poses:
        self._poses = self._poses or lay_out(self._stations, self._links)
        return self._poses

    def register(self, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """Compare each new pair of shots by its pictures. Returns those that do not match."""
        stations, unmatched = self._stations, []
        for first, second in pairs:
            if (first, second) in self._tried or not (stations.level[first] and stations.level[second]):
                continue
            self._tried.add((first, second))
            level = register(self._levelled_corners(first), self._levelled_corners(second))
            if level is None or not stations.allows(first, second, level):
                unmatched.append((first, second))
                continue
            motion = level.tilted(stations.levelling(first), stations.levelling(second))
            self._merger.compare(first, second, motion)
            self._links.append(stations.link(first, second, motion))
            self._poses = None
        return unmatched

    def align(self, pairs: Iterable[tuple[int, int]], poses: Poses) -> None:
        """Compare each pair of shots by the pattern of its objects, starting from the poses."""
        for first, second in pairs:
            if poses.realm[first] != poses.realm[second]:
                continue
            both = [first, second]
            (ours, theirs), shift = poses.frame[both], poses.centre[first] - poses.centre[second]
            guess = Motion.similar(ours / theirs, shift / theirs).tilted(*map(self._stations.levelling, both))
            linked = poses.block[first] == poses.block[second]
            doubt = 0.025 if linked else float(np.hypot(*poses.centre_doubt_m[both]) / abs(theirs))
            earlier, later = self._shots[first], self._shots[second]
            motion = align(earlier.marks, later.marks, guess, doubt, later.aspect)
            if motion and (
                len(motion.starts) > 1 or abs(motion.ends - guess(motion.starts))[0] < _LONE * doubt
            ):
                self._merger.vote(first, second, motion, _BY_PATTERN)

    def _levelled_corners(self, shot: int) -> Corners:
        """A tilted camera sees the same ground very differently on its way back."""
        corners = self._shots[shot].corners()
        return replace(corners, points=self._stations.levelled(shot, corners.points))


def _bridges(shots: Sequence[Shot]) -> Iterator[tuple[int, int]]:
    """Pairs that step over one bad frame, such as a blurred or a blank one."""
    for index in range(2, len(shots)):
        if shots[index].motion is None and shots[index - 1].motion is None:
            yield index - 2, index

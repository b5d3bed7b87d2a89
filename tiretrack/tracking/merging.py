"""Join the tracks that are one object, and judge each object on all its views."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tiretrack.tracking.motion import Motion
from tiretrack.tracking.pairing import pair
from tiretrack.tracking.tracks import Shot, Track

_BEST_SHARE = 0.6


class Merger:
    """Gathers evidence from pairs of shots that show the same ground."""

    def __init__(self, shots: Sequence[Shot], tracks: dict[int, Track]) -> None:
        self._shots = shots
        self._tracks = tracks
        self._votes: dict[tuple[int, int], float] = defaultdict(float)
        self._covering: dict[int, set[int]] = defaultdict(set)

    def compare(self, first: int, second: int, motion: Motion) -> None:
        """Take in two shots whose pictures were registered."""
        self.vote(first, second, motion)
        for source, target, way in ((first, second, motion), (second, first, motion.reversed())):
            landed = self._shots[source].seen.carried(way, self._shots[source].aspect)
            for track in landed.track[landed.in_view(self._shots[target].aspect)].tolist():
                self._covering[track].add(target)

    def vote(self, first: int, second: int, motion: Motion, weight: float = 1) -> None:
        ours, theirs = self._shots[first].marks, self._shots[second].marks
        for row, column, sure in pair(ours, theirs, motion):
            self._votes[int(ours.track[row]), int(theirs.track[column])] += weight * sure

    def objects(self) -> list[Track]:
        """In order of first sighting. Two that were seen together in one picture are never joined."""
        joined = {
            key: Track(dict(track.views), track.misses | self._covering.get(key, set()))
            for key, track in self._tracks.items()
        }
        parent: dict[int, int] = {}

        def root(key: int) -> int:
            while key in parent:
                key = parent[key]
            return key

        for keys in sorted(self._votes, key=lambda keys: -self._votes[keys]):
            small, large = sorted(map(root, keys), key=lambda key: len(joined[key].views))
            if joined[large].views.keys().isdisjoint(joined[small].views):
                track, parent[small] = joined.pop(small), large
                joined[large].views |= track.views
                joined[large].misses |= track.misses
        objects = [Track(dict(sorted(t.views.items())), t.misses - t.views.keys()) for t in joined.values()]
        return sorted(objects, key=lambda track: next(iter(track.views.items())))


def judge(scores: Sequence[float], misses: int) -> float:
    """The mean score over the best three fifths of the pictures that cover an object, a miss being 0.

    One picture gives its own score. A tire may be hidden in two of five at no cost, while one view in
    seven keeps under a quarter of its score.
    """
    counted = max(_BEST_SHARE * (len(scores) + misses), 1)
    shares = np.clip(counted - np.arange(len(scores)), 0, 1)
    return float(np.sort(scores)[::-1] @ shares / counted)

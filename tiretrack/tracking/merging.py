"""Join the tracks that are one object, and judge each object on all its views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiretrack.tracking.marks import Marks
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.pairing import pair
from tiretrack.tracking.tracks import Shot, Track

_CARRIED = 0.15
"""The weight of where an object should be, against where it was seen."""
_BEST_SHARE = 0.6
_UNSEEN_PASS = 0.3
"""What a miss counts in a pass that never saw the object: from that side a wall may hide it."""


class Merger:
    """Gathers evidence from pairs of shots that show the same ground."""

    def __init__(self, shots: Sequence[Shot], tracks: dict[int, Track]) -> None:
        self._shots = shots
        self._tracks = tracks
        self._votes: dict[tuple[int, int], float] = defaultdict(float)
        self._scores: dict[int, float] = {}
        self._covering: dict[int, set[int]] = defaultdict(set)

    def compare(self, first: int, second: int, motion: Motion) -> None:
        """Take in two shots whose pictures were registered."""
        self.vote(first, second, motion)
        for source, target, way in ((first, second, motion), (second, first, motion.reversed())):
            landed = self._shots[source].seen.carried(way, self._shots[source].aspect)
            for track in landed.track[landed.in_view(self._shots[target].aspect)].tolist():
                self._covering[track].add(target)

    def vote(self, first: int, second: int, motion: Motion, weight: float = 1) -> None:
        ours, theirs = self.marks(first), self.marks(second)
        for row, column, sure in pair(ours, theirs, motion):
            self._votes[int(ours.track[row]), int(theirs.track[column])] += weight * sure

    def marks(self, shot: int) -> Marks:
        """The objects in a shot, each with the score of its whole track."""
        marks = self._shots[shot].marks
        for track in set(marks.track.tolist()) - self._scores.keys():
            self._scores[track] = judge(self._tracks[track], self._shots)
        score = np.array([self._scores[track] for track in marks.track.tolist()])
        score[len(self._shots[shot].seen) :] *= _CARRIED
        return replace(marks, score=score)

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


def judge(track: Track, shots: Sequence[Shot]) -> float:
    """The mean score over the best three fifths of the pictures that cover an object, a miss being 0.

    One picture gives its own score. A tire may be hidden in two of five at no cost, while one view in
    seven keeps under a quarter of its score.
    """
    scores = np.sort([shots[shot].look.detections.scores[row] for shot, row in track.views.items()])[::-1]
    covering = np.array(sorted(track.misses | track.views.keys()))
    passes = np.split(covering, np.flatnonzero(np.diff(covering) > 1) + 1)
    pictures = sum(len(run) * (_UNSEEN_PASS if track.views.keys().isdisjoint(run) else 1) for run in passes)
    counted = max(_BEST_SHARE * pictures, 1)
    return float(scores @ np.clip(counted - np.arange(len(scores)), 0, 1) / counted)

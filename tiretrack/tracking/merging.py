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
_LEAST_SURE = 0.02
"""A pairing less sure than this is more often wrong than right, and a wrong one loses a tire."""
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
            if sure >= _LEAST_SURE:
                self._votes[int(ours.track[row]), int(theirs.track[column])] += weight * sure

    def marks(self, shot: int) -> Marks:
        """The objects in a shot, each with the score of its whole track."""
        marks = self._shots[shot].marks
        for track in set(marks.track.tolist()).difference(self._scores):
            self._scores[track] = judge(self._tracks[track], self._shots)
        score = np.array([self._scores[track] for track in marks.track.tolist()])
        score[len(self._shots[shot].seen) :] *= _CARRIED
        return replace(marks, score=score)

    def objects(self, least: float) -> list[Track]:
        """Those with a view that scores `least`, in order of first sighting.

        The surest votes count first, and two that were seen together in one picture are never joined.
        """
        groups = {key: [key] for keys in self._votes for key in keys}
        seen_in = {key: set(self._tracks[key].views) for key in groups}
        for keys in sorted(self._votes, key=lambda keys: -self._votes[keys]):
            small, large = sorted((groups[key] for key in keys), key=len)
            if seen_in[large[0]].isdisjoint(seen_in[small[0]]):
                seen_in[large[0]] |= seen_in.pop(small[0])
                large += small
                groups.update(dict.fromkeys(small, large))
        likely = (
            key
            for shot in self._shots
            for key in shot.seen.track[shot.look.detections.scores >= least].tolist()
        )
        members = {group[0]: group for group in (groups.get(key, [key]) for key in likely)}
        return sorted(map(self._joined, members.values()), key=lambda track: next(iter(track.views.items())))

    def _joined(self, keys: list[int]) -> Track:
        views = dict(sorted(view for key in keys for view in self._tracks[key].views.items()))
        misses = {shot for key in keys for shot in (*self._tracks[key].misses, *self._covering.get(key, ()))}
        return Track(views, misses - views.keys())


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

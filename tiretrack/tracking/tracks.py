"""Follow objects through a sequence of pictures. They stand still; it is the camera that moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tiretrack.scans import Footage, Look
from tiretrack.tracking.marks import Marks
from tiretrack.tracking.motion import Motion, inside
from tiretrack.tracking.pairing import align, pair
from tiretrack.tracking.register import is_plain, register
from tiretrack.tracking.sketch import Corners

_PATIENCE = 8
"""Pictures in a row that may miss an object before it is given up."""
_PATIENCE_S = 10.0
"""A likely object is kept for at least this long, however many frames that is."""
_LIKELY = 0.3
_SURE = 4
"""A motion that rests on fewer points carries tracks on, but proves no miss and places no picture."""


@dataclass(slots=True)
class Shot:
    """One examined picture, and what tracking has learned of it."""

    footage: Footage
    look: Look
    seen: Marks
    """One for each detection, in the same order."""
    missed: Marks
    """Objects of nearby pictures that lie in this one, but were not detected in it."""
    motion: Motion | None = None
    """From the shot before. None after a cut, or when it could only be guessed."""

    @property
    def aspect(self) -> float:
        return self.footage.height / self.footage.width

    @property
    def marks(self) -> Marks:
        return self.seen + self.missed

    def corners(self) -> Corners:
        return Corners.of(self.look.sketch)


@dataclass(slots=True)
class Track:
    """One object. Shots are named by their place in the sequence."""

    views: dict[int, int] = field(default_factory=dict)
    """The detection's row in each shot that saw it."""
    misses: set[int] = field(default_factory=set)


def follow(
    pictures: Sequence[tuple[Footage, Look]], believable: Callable[[int, Motion], bool]
) -> tuple[list[Shot], dict[int, Track]]:
    """Each object once for each time that it passes through the view.

    `believable` may refuse the motion into a picture that begins a new file.
    """
    shots: list[Shot] = []
    tracks: dict[int, Track] = {}
    detected = 0
    live: Marks | None = None
    corners: Corners | None = None
    motion = None
    pace = 0j
    for index, (footage, look) in enumerate(pictures):
        seen = Marks.seen(look.detections, footage.width, footage.height, detected)
        detected += len(seen)
        shot = Shot(footage, look, seen, seen[:0])
        before, corners = corners, shot.corners()
        if before is not None and live is not None:
            motion, same_file = register(before, corners), shots[-1].footage is footage
            if motion is None and same_file:
                motion = _by_objects(live, shot, pace, is_plain(before) or is_plain(corners))
            elif motion and not (same_file or believable(index, motion)):
                motion = None
            pace = motion.similarity[1] if motion else 0
        shots.append(shot)
        live = seen if motion is None or live is None else _advance(live, shots, motion, tracks)
        for row, track in enumerate(shot.seen.track.tolist()):
            tracks.setdefault(track, Track()).views[index] = row
    _look_back(shots, tracks)
    for index, shot in enumerate(shots):
        for track in shot.missed.track[shot.missed.in_view(shot.aspect)].tolist():
            tracks[track].misses.add(index)
    return shots, tracks


def _by_objects(live: Marks, shot: Shot, pace: complex, plain: bool) -> Motion | None:
    """The motion between frames that could not be registered, from the objects in them and the last shift."""
    guess = Motion.similar(1, pace)
    motion = align(live, shot.seen, guess, 0.2, shot.aspect)
    if plain:
        return motion or guess
    # Across a cut, two or three objects can line up by chance.
    likely = live.score >= _LIKELY
    if motion and len(motion.starts) >= max(
        _SURE, 0.6 * inside(motion(live.point[likely]), shot.aspect).sum()
    ):
        return motion
    return None


def _advance(live: Marks, shots: list[Shot], motion: Motion, tracks: dict[int, Track]) -> Marks:
    """Give the last shot's detections the tracks that they continue, and return all that go on."""
    shot = shots[-1]
    track, score = shot.seen.track.copy(), shot.seen.score.copy()
    lost = np.ones(len(live), bool)
    for row, column, _ in pair(live, shot.seen, motion):
        track[column], lost[row] = live.track[row], False
        score[column] = max(score[column], (score[column] + live.score[row]) / 2)
    shot.seen = replace(shot.seen, track=track, score=score)
    waiting = live[lost].carried(motion, shots[-2].aspect)
    last_seen = [next(reversed(tracks[track].views)) for track in waiting.track.tolist()]
    once = np.array([len(tracks[track].views) == 1 for track in waiting.track.tolist()], bool)
    waiting = replace(waiting, score=waiting.score * np.where(once & waiting.in_view(shot.aspect), 0.6, 1))
    waiting = waiting[_worth_waiting(waiting, shots, len(shots) - 1, last_seen)]
    if len(motion.starts) >= _SURE:
        shot.motion, shot.missed = motion.thinned(), waiting[inside(waiting.point, shot.aspect)]
    return shot.seen + waiting


def _look_back(shots: list[Shot], tracks: dict[int, Track]) -> None:
    """Carry each object back from its first view, to the earlier shots that missed it."""
    waiting = None
    for index in range(len(shots) - 1, 0, -1):
        shot, before = shots[index], shots[index - 1]
        if shot.motion is None:
            waiting = None
            continue
        new = shot.seen[np.array([next(iter(tracks[t].views)) == index for t in shot.seen.track], bool)]
        waiting = (new if waiting is None else new + waiting).carried(shot.motion.reversed(), shot.aspect)
        first_seen = [next(iter(tracks[track].views)) for track in waiting.track.tolist()]
        waiting = waiting[_worth_waiting(waiting, shots, index - 1, first_seen)]
        before.missed = before.missed + waiting[inside(waiting.point, before.aspect)]


def _worth_waiting(marks: Marks, shots: list[Shot], now: int, seen_at: list[int]) -> np.ndarray:
    """One that has left the frame is kept only while the camera stays put: turning may bring it back."""
    shot = shots[now]
    seconds = np.array([abs((shots[at].look.time_s or 0) - (shot.look.time_s or 0)) for at in seen_at])
    recent = (seconds <= _PATIENCE_S) & (marks.score >= _LIKELY) & (shot.footage.kind == "video")
    circled = (abs(marks.point) < np.hypot(1, shot.aspect) / 2 + 0.05) & (abs(marks.flow) < 0.1)
    within_reach = circled | inside(marks.point, shot.aspect, -0.02)
    return np.asarray(within_reach & (recent | (abs(np.array(seen_at) - now) <= _PATIENCE)))

"""The score for whole objects, by the tube IoU of Passos et al. 2022."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import areas, as_boxes, intersections
from tiretrack.labels.types import NO_TRACK, Truth
from tiretrack.scoring.metrics import Found, rates
from tiretrack.scoring.trial import Trial

TUBE_IOU = 0.5
_PASS_GAP_FRAMES = (150, 30, -np.inf)
"""A longer absence starts a new pass, if neither, one or both of its sides lie on a label track."""
_TOUCHING_IOU = 0.3


@dataclass(frozen=True)
class ObjectScore:
    precision: float
    recall: float
    f1: float
    found: int
    missed: int
    counted_twice: int
    """Further passes on an object that already has one. They lower precision, as false alarms do."""
    false_alarms: int


def score_objects(trial: Trial) -> ObjectScore | None:
    """None if the labels have no tracks. Footage whose boxes have none is left out."""
    tracked = [bool((clip.truth.tracks != NO_TRACK).any()) for clip in trial.clips]
    if not any(tracked):
        return None
    usable = np.array([has or clip.truth.crowd.all() for has, clip in zip(tracked, trial.clips, strict=True)])
    truth = trial.truth[usable[trial.clip_of[trial.truth.frames]]]
    found = trial.found[usable[trial.clip_of[trial.found.frames]] & (trial.found.tracks != NO_TRACK)]
    crowd, truth = truth[truth.crowd], truth[~truth.crowd]
    tracks = _numbered(trial, truth)
    found_rows, truth_rows, shared = _overlaps(found, truth)
    found_areas, truth_areas = areas(as_boxes(found.boxes)), areas(as_boxes(truth.boxes))

    ious = shared / (found_areas[found_rows] + truth_areas[truth_rows] - shared)
    touching = np.flatnonzero(ious >= _TOUCHING_IOU)
    touching = touching[np.argsort(ious[touching], kind="stable")]
    lies_on = dict(zip(found_rows[touching].tolist(), tracks[truth_rows[touching]].tolist(), strict=True))
    passes = _passes(trial, found, lies_on, truth.frames, tracks)
    pass_areas, track_areas = np.bincount(passes, found_areas), np.bincount(tracks, truth_areas)

    tubes: dict[tuple[int, int], float] = defaultdict(float)
    for one, track, area in zip(
        passes[found_rows].tolist(), tracks[truth_rows].tolist(), shared.tolist(), strict=True
    ):
        tubes[one, track] += area
    tube_ious = {
        (one, track): area / (pass_areas[one] + track_areas[track] - area)
        for (one, track), area in tubes.items()
    }
    matched: dict[int, int] = {}
    claimed: set[int] = set()
    for (one, track), iou in sorted(tube_ious.items(), key=lambda item: -item[1]):
        if iou >= TUBE_IOU and one not in matched and track not in claimed:
            matched[one] = track
            claimed.add(track)

    hits, twice = len(matched), 0
    placed = set(matched)
    for (one, track), area in sorted(tubes.items(), key=lambda item: -item[1]):
        if one not in placed and area >= pass_areas[one] / 2:
            twice += track in claimed
            claimed.add(track)
            placed.add(one)
    crowd_rows, _, in_crowd = _overlaps(found, crowd)
    excused = np.bincount(passes[crowd_rows], in_crowd, len(pass_areas)) > pass_areas / 2
    wrong = len(pass_areas) - hits - len(set(np.flatnonzero(excused).tolist()) - placed)
    missed = len(track_areas) - hits
    return ObjectScore(*rates(hits, wrong, missed), hits, missed, twice, wrong - twice)


def _numbered(trial: Trial, boxes: Truth | Found) -> NDArray[np.int64]:
    """Each box's object, counted from 0 across all clips. A box with no track is an object by itself."""
    own = np.where(boxes.tracks == NO_TRACK, -1 - np.arange(len(boxes)), boxes.tracks)
    keys = np.column_stack([trial.clip_of[boxes.frames], boxes.labels, own])
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)


def _overlaps(found: Found, truth: Truth) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """The rows of each pair of boxes of one class that overlap, and the area that they share."""
    pairs = [np.empty((0, 3))]
    found_boxes, truth_boxes = as_boxes(found.boxes), as_boxes(truth.boxes)
    for picture in np.intersect1d(found.frames, truth.frames):
        ours, theirs = (
            slice(*np.searchsorted(side.frames, [picture, picture + 1])) for side in (found, truth)
        )
        shared = intersections(found_boxes[ours], truth_boxes[theirs])
        rows, columns = np.nonzero(shared * (found.labels[ours, None] == truth.labels[theirs]))
        pairs.append(np.column_stack([rows + ours.start, columns + theirs.start, shared[rows, columns]]))
    joined = np.vstack(pairs)
    return joined[:, 0].astype(np.int64), joined[:, 1].astype(np.int64), joined[:, 2]


def _passes(
    trial: Trial,
    found: Found,
    lies_on: dict[int, int],
    pictures: NDArray[np.int64],
    tracks: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Split each of our tires where it left the view, since a label track is one pass over a tire.

    A gap is only a missed frame, and splits nothing, if the label track under the tire runs on across it.
    """
    last = dict(zip(tracks.tolist(), pictures.tolist(), strict=True))
    first = dict(zip(tracks[::-1].tolist(), pictures[::-1].tolist(), strict=True))
    steps = np.diff(trial.frame_of)
    usual_step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    tires = _numbered(trial, found)
    order = np.argsort(tires, kind="stable")
    seen = found.frames[order]
    gaps = (np.diff(seen) > 1) | (np.diff(trial.frame_of[seen]) > 1.5 * usual_step)
    runs = np.split(order, 1 + np.flatnonzero(gaps | (np.diff(tires[order]) != 0))) if len(order) else []

    passes = np.zeros(len(found), np.int64)
    count, tire, before, followed = -1, -1, 0, None
    for rows in runs:
        under = [lies_on[row] for row in rows.tolist() if row in lies_on]
        now, track = int(found.frames[rows[0]]), under[0] if under else None
        sides = [one for one in (followed, track) if one is not None]
        bridged = any(first[one] <= before and now <= last[one] for one in sides)
        absence = trial.frame_of[now] - trial.frame_of[before] - usual_step
        left = absence > _PASS_GAP_FRAMES[len(sides)]
        if tires[rows[0]] != tire or (left and not bridged):
            count, followed = count + 1, None
        passes[rows], tire, before = count, tires[rows[0]], int(found.frames[rows[-1]])
        followed = under[-1] if under else followed
    return passes

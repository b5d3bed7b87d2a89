"""COCO metrics for boxes in memory. hotcoco does the matching, with no cap on boxes in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import hotcoco
import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Detections
from tiretrack.labels.types import NO_TRACK, Columns, LabelledFrame, Truth

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
_VOC_RECALLS = np.arange(11) / 10
_BOXES_AT_ONCE = 20_000


@dataclass(frozen=True)
class Found(Columns):
    """Predicted boxes. `frames` and `labels` are numbered as in the truth that they are judged by."""

    frames: NDArray[np.int64]
    boxes: NDArray[np.float64]
    labels: NDArray[np.int64]
    tracks: NDArray[np.int64]
    scores: NDArray[np.float64]


@dataclass(frozen=True)
class Verdicts(Columns):
    """How each predicted box fared. The columns of `right` and `wrong` are the ten IoUs.

    A box on a crowd region is neither right nor wrong.
    """

    right: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    truth_rows: NDArray[np.int64]
    """The labelled box that it matched at IoU 0.5, or -1."""


@dataclass(frozen=True)
class OperatingPoint:
    """The boxes that score `threshold` or more, judged at IoU 0.5."""

    threshold: float
    precision: float
    recall: float
    f1: float
    found: int
    false_alarms: int
    missed: int


@dataclass(frozen=True)
class Metrics:
    """Fractions, and None where no labelled object counts."""

    AP: float | None
    AP50: float | None
    AP75: float | None
    APs: float | None
    APm: float | None
    APl: float | None
    AR: float | None
    """Recall of all predictions, averaged over the ten IoUs."""
    recall: float | None
    """Recall of all predictions at IoU 0.5."""
    at_threshold: OperatingPoint
    best: OperatingPoint
    """At the threshold with the highest F1."""


def rates(found: int, false_alarms: int, missed: int) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    return (
        found / max(found + false_alarms, 1),
        found / max(found + missed, 1),
        2 * found / max(2 * found + false_alarms + missed, 1),
    )


def _xywh(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    # Rounding gives back the width that a COCO file stated, and so its exact IoUs.
    return np.hstack([boxes[:, :2], (boxes[:, 2:] - boxes[:, :2]).round(10)])


def _evaluator(truth: Truth, found: Found) -> hotcoco.COCOeval:
    images = [{"id": frame} for frame in np.union1d(truth.frames, found.frames).tolist()]
    classes = [{"id": label, "name": str(label)} for label in np.union1d(truth.labels, found.labels).tolist()]
    labelled = hotcoco.COCO.from_arrays(
        images, classes, truth.frames, truth.labels, _xywh(truth.boxes), area=truth.areas, iscrowd=truth.crowd
    )
    predicted = labelled.load_res(
        np.column_stack([found.frames, _xywh(found.boxes), found.scores, found.labels])
    )
    evaluator = hotcoco.COCOeval(labelled, predicted, "bbox")
    evaluator.params.max_dets = [max(len(found), 1)]
    return evaluator


def judge(truth: Truth, found: Found) -> Verdicts:
    """Match the boxes by COCO's rules. Both sides are in order of frame."""
    right = np.zeros((len(found), len(IOUS)), bool)
    verdicts = Verdicts(right, ~right, np.full(len(found), -1))
    # hotcoco hands its matches over as Python lists, so it gets only boxes that may match, a batch at a time.
    near = np.flatnonzero(_near_truth(truth, found))
    starts = np.unique(np.searchsorted(found.frames[near], found.frames[near[::_BOXES_AT_ONCE]]))
    for rows in np.split(near, starts[1:]) if len(near) else []:
        first, last = np.searchsorted(truth.frames, found.frames[rows[[0, -1]]] + [0, 1])
        evaluator = _evaluator(truth[first:last], found[rows])
        evaluator.params.area_rng, evaluator.params.area_rng_lbl = [[0, np.inf]], ["all"]
        evaluator.evaluate()
        pictures = [picture for picture in evaluator.eval_imgs if picture and picture["dtIds"]]
        rows = rows[[number - 1 for picture in pictures for number in picture["dtIds"]]]
        matched, ignored = (
            np.hstack([np.array(picture[key], bool) for picture in pictures]).T
            for key in ("dtMatched", "dtIgnore")
        )
        verdicts.right[rows], verdicts.wrong[rows] = matched & ~ignored, ~matched & ~ignored
        numbers = np.array([number for picture in pictures for number in picture["dtMatches"][0]])
        verdicts.truth_rows[rows] = np.where(verdicts.right[rows, 0], first + numbers - 1, -1)
    return verdicts


def _near_truth(truth: Truth, found: Found) -> NDArray[np.bool_]:
    """Whether each box's centre is in a labelled box of its frame, as it is whenever half of it is."""
    near = np.zeros(len(found), bool)
    x, y = (found.boxes[:, :2] + found.boxes[:, 2:]).T / 2
    x1, y1, x2, y2 = (truth.boxes + np.array([-1, -1, 1, 1])).T
    rows = np.arange(len(found))
    at, end = (
        np.searchsorted(truth.frames, found.frames),
        np.searchsorted(truth.frames, found.frames, "right"),
    )
    while (left := (at < end) & ~near[rows]).any():
        rows, at, end = rows[left], at[left], end[left]
        near[rows] = (x1[at] <= x[rows]) & (x[rows] <= x2[at]) & (y1[at] <= y[rows]) & (y[rows] <= y2[at])
        at += 1
    return near


def curves(truth: Truth, found: Found) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Precision by IoU, recall, class and size (all, small, medium, large), and recall by IoU and class.

    They are -1 where a class has no object of that size.
    """
    if not len(truth):
        return np.full((len(IOUS), len(RECALLS), 1, 4), -1.0), np.full((len(IOUS), 1), -1.0)
    evaluator = _evaluator(truth, found)
    evaluator.evaluate()
    evaluator.accumulate()
    result = evaluator.eval or {}
    return result["precision"][..., 0], result["recall"][:, :, 0, 0]


def _mean(values: NDArray[np.float64]) -> float | None:
    # COCO's guard against dividing by zero leaves a perfect score a hair under 1.
    return round(float(values[values >= 0].mean()), 12) if (values >= 0).any() else None


def _voc_ap(truth: Truth, found: Found, verdicts: Verdicts) -> float | None:
    each = []
    for label, count in zip(*np.unique(truth.labels[~truth.crowd], return_counts=True), strict=True):
        rows = (found.labels == label) & (verdicts.right[:, 0] | verdicts.wrong[:, 0])
        right = verdicts.right[rows, 0]
        each.append(
            hotcoco.metrics.average_precision(found.scores[rows], right, count, rec_thrs=_VOC_RECALLS)
        )
    return _mean(np.array(each))


def measure(truth: Truth, found: Found, verdicts: Verdicts, threshold: float, voc: bool = False) -> Metrics:
    precision, recall = curves(truth, found)
    right, wrong = (np.sort(found.scores[column[:, 0]]) for column in (verdicts.right, verdicts.wrong))
    objects = int((~truth.crowd).sum())

    def point(lowest: float) -> OperatingPoint:
        hits, false_alarms = int((right >= lowest).sum()), int((wrong >= lowest).sum())
        counts = hits, false_alarms, objects - hits
        return OperatingPoint(lowest, *rates(*counts), *counts)

    hits, false_alarms = (len(scores) - np.searchsorted(scores, right) for scores in (right, wrong))
    half_f1 = hits / (hits + false_alarms + objects)
    best = float(right[half_f1 == half_f1.max()][-1]) if len(right) else threshold
    return Metrics(
        AP=_mean(precision[..., 0]),
        AP50=_voc_ap(truth, found, verdicts) if voc else _mean(precision[0, ..., 0]),
        AP75=_mean(precision[5, ..., 0]),
        APs=_mean(precision[..., 1]),
        APm=_mean(precision[..., 2]),
        APl=_mean(precision[..., 3]),
        AR=_mean(recall),
        recall=_mean(recall[0]),
        at_threshold=point(threshold),
        best=point(best),
    )


def coco_metrics(
    truths: Sequence[LabelledFrame | Boxes], found: Sequence[Detections], threshold: float = 0.5
) -> Metrics:
    """The metrics of a detector on some pictures. Plain boxes are of class 0."""
    truth_rows, found_rows = [np.empty((0, 7))], [np.empty((0, 7))]
    for number, (one, seen) in enumerate(zip(truths, found, strict=True)):
        frame = (
            one if isinstance(one, LabelledFrame) else LabelledFrame("", 0, one, np.zeros(len(one), np.int64))
        )
        for rows, boxes, *columns in (
            (truth_rows, frame.boxes, frame.labels, False),
            (truth_rows, frame.ignore, frame.ignore_labels if len(frame.ignore_labels) else 0, True),
            (found_rows, seen.boxes, seen.labels, seen.scores),
        ):
            rows.append(
                np.column_stack([boxes, *(np.broadcast_to(c, len(boxes)) for c in (number, *columns))])
            )

    def shared(
        rows: NDArray[np.float64],
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        return (
            rows[:, 4].astype(np.int64),
            rows[:, :4],
            rows[:, 5].astype(np.int64),
            np.full(len(rows), NO_TRACK),
        )

    labelled, predicted = np.vstack(truth_rows), np.vstack(found_rows)
    truth = Truth(*shared(labelled), labelled[:, 6] > 0, _xywh(labelled[:, :4])[:, 2:].prod(axis=1))
    boxes_found = Found(*shared(predicted), predicted[:, 6])
    return measure(truth, boxes_found, judge(truth, boxes_found), threshold)

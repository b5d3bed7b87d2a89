"""A bootstrap interval on AP."""

import numpy as np
from numpy.typing import NDArray

from tiretrack.scoring.metrics import IOUS, RECALLS, Verdicts
from tiretrack.scoring.trial import Trial

RESAMPLES = 1000
ENOUGH_BLOCKS = 20
_BLOCK_FRAMES = (300, 150, 60, 30, 1)


def _blocks(trial: Trial) -> NDArray[np.int64]:
    """Neighbouring frames show the same tires, so they are drawn together, in runs as long as may be."""
    for length in _BLOCK_FRAMES:
        blocks = np.cumsum(np.r_[0, (np.diff(trial.clip_of) != 0) | (np.diff(trial.frame_of // length) != 0)])
        if blocks[-1] + 1 >= ENOUGH_BLOCKS:
            break
    return blocks


def ap_interval(trial: Trial, verdicts: Verdicts) -> tuple[float, float] | None:
    """The middle 95% of AP over test sets drawn with replacement from this one. The draws are seeded."""
    truth = trial.truth[~trial.truth.crowd]
    blocks = _blocks(trial)
    count = int(blocks[-1]) + 1
    if count < 2 or not len(truth):
        return None
    order = np.argsort(-trial.found.scores, kind="stable")
    classes = []
    for label in np.unique(truth.labels):
        rows = order[trial.found.labels[order] == label]
        objects = np.bincount(blocks[truth.frames[truth.labels == label]], minlength=count)
        classes.append(_Ranking(objects, blocks[trial.found.frames[rows]], verdicts[rows]))
    random = np.random.default_rng(0)
    samples = []
    for _ in range(RESAMPLES):
        weights = np.bincount(random.integers(count, size=count), minlength=count)
        if each := [ranking.ap(weights) for ranking in classes if ranking.objects @ weights]:
            samples.append(np.mean(each))
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


class _Ranking:
    """One class's predictions, best first, arranged so that AP is quick to take again under new weights."""

    def __init__(self, objects: NDArray[np.int64], blocks: NDArray[np.int64], verdicts: Verdicts) -> None:
        self.objects = objects
        self._blocks = blocks
        # Only boxes that are not wrong at some IoU need a row of their own.
        self._rows = np.flatnonzero(~verdicts.wrong.all(axis=1))
        self._right = verdicts.right[self._rows].T.copy()
        self._not_wrong = ~verdicts.wrong[self._rows].T.copy()

    def ap(self, weights: NDArray[np.int64]) -> float:
        each = weights[self._blocks]
        own = each[self._rows]
        hits = np.cumsum(self._right * own, axis=1)
        false_alarms = np.cumsum(each)[self._rows] - np.cumsum(self._not_wrong * own, axis=1)
        precision = np.c_[hits / np.maximum(hits + false_alarms, 1), np.zeros(len(IOUS))]
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        recall = hits / (self.objects @ weights)
        return float(
            np.mean([line[np.searchsorted(at, RECALLS)] for line, at in zip(envelope, recall, strict=True)])
        )

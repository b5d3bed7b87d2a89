"""A second look that is joined by a close-up, which tells apart the objects of a pile and finds the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from tiretrack.boxes import Boxes, Detections, Image, as_boxes, centres, clip, iou, paired_iou, sizes
from tiretrack.models import windows
from tiretrack.models.batching import Batcher
from tiretrack.models.closeup import OBJECT_PX, CloseUp
from tiretrack.models.quick import ready
from tiretrack.models.scores import logit, sigmoid
from tiretrack.models.second_look import SAME_OBJECT_IOU, SecondLook
from tiretrack.models.suppression import distinct, distinct_rows, marked_down
from tiretrack.models.verdicts import Prior, verdicts
from tiretrack.models.windows import PLAIN, QUARTERS, View

WINDOW_PX = 112
ROUNDS = 2
"""Of the candidates' neighbours, and then of theirs."""
UNSURE = (0.45, 0.8)
"""One view's logit strays by about 0.35, so finds between these scores are judged in four more."""
TWINS_IOU = 0.75
"""Fine boxes that overlap more than this are of one object. Tires in a row overlap nearly as much."""
WORTH_LOGIT = -1.5
"""What the second look puts under this gets no close-up, and keeps its score."""
LOST_LOGIT, NEIGHBOUR_LOGIT, UNSEEN_LOGIT = -1.0, -1.7, -4.0
"""Under these, a close-up's box is not believed, is not followed up, and is not read at all."""
ACROSS_IOU, CLEAR_SCORE = 0.6, 0.4
"""A neighbour that overlaps a known object by this IoU needs this score, to count as another."""


def _answer(cells: Detections, box: Boxes, overlap: float) -> tuple[float, Boxes]:
    """The logit of the best cell that sees this box's object, and the mean box of it and its twins."""
    if not len(same := cells[iou(cells.boxes, box[None])[:, 0] >= overlap]):
        return UNSEEN_LOGIT, box
    best = same[[same.scores.argmax()]]
    twins = same[iou(same.boxes, best.boxes)[:, 0] > TWINS_IOU]
    return float(logit(best.scores[0])), np.average(twins.boxes, 0, twins.scores**2)


def _new(shown: Detections, known: Detections) -> Detections:
    shown = distinct(shown, TWINS_IOU)
    overlaps = iou(shown.boxes, known.boxes).max(axis=1, initial=0)
    return shown[overlaps < np.where(shown.scores > CLEAR_SCORE, TWINS_IOU, ACROSS_IOU)]


class CloseLook:
    def __init__(
        self, look: SecondLook, network: CloseUp, share: float, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.look, self.share, self.network = look, share, ready(network, device, dtype)
        self.batches = Batcher(512 if device.type == "cuda" else 8)

    def _cells(
        self, image: Image, found: Detections, views: Sequence[View]
    ) -> Iterator[tuple[Detections, Detections]]:
        """For each view of a candidate, the cells that see its class, and those that see any object whole."""
        frames = windows.around(found.boxes, WINDOW_PX / OBJECT_PX)
        answers = self.batches.evenly(self.network.look, windows.viewed(image, frames, WINDOW_PX, views), 4)
        for (row, view), (logits, shares) in zip(product(range(len(found)), views), answers, strict=True):
            seen, labels = np.nonzero(logits > UNSEEN_LOGIT)
            logits, shares = logits[seen, labels], view.back(shares[seen])
            boxes = clip(windows.out_of(shares, frames[[row]]), image.shape[1], image.shape[0])
            whole = (np.abs(centres(shares) - 0.5) < 0.36).all(axis=1) & (sizes(boxes) > 2).all(axis=1)
            whole &= np.abs(np.log(sizes(shares).max(axis=1, initial=0) * WINDOW_PX / OBJECT_PX)) < 0.5
            cells = Detections(boxes, sigmoid(logits), labels)
            yield cells[labels == found.labels[row]], cells[whole & (logits > NEIGHBOUR_LOGIT)]

    def _judge(
        self, image: Image, found: Detections, views: Sequence[View], overlap: float
    ) -> tuple[Detections, np.ndarray, Detections]:
        """The new boxes, the logits of the look and of the close-up, and all that the close-ups showed."""
        looked, boxes = self.look.judge(image, found.boxes, found.labels, views)
        close, fine = self.look.opinion.weighed(looked, found.scores), boxes.copy()
        worth = close > WORTH_LOGIT
        seen = list(self._cells(image, found[worth], views))
        for number, row in enumerate(np.flatnonzero(worth)):
            own = seen[number * len(views) :][: len(views)]
            logits, answers = zip(
                *(_answer(cells, found.boxes[row], overlap) for cells, _ in own), strict=True
            )
            close[row], fine[row] = np.mean(logits), np.mean(answers, axis=0)
        # Where they differ, the look is the one that a neighbour has drawn off, unless the close-up is lost.
        trust = np.where(paired_iou(fine, boxes) > 0.8, 0.5, close > LOST_LOGIT)[:, None]
        moved = replace(found, boxes=as_boxes(boxes + trust * (fine - boxes)))
        return moved, np.column_stack([looked, close]), Detections.joined([shown for _, shown in seen])

    def _scored(self, found: Detections, logits: np.ndarray) -> Detections:
        return verdicts(found, logits, self.look.opinion, self.share)

    def _distinct(self, found: Detections, logits: np.ndarray) -> tuple[Detections, np.ndarray]:
        kept = distinct_rows(self._scored(found, logits), TWINS_IOU)
        return found[kept], logits[kept]

    def _explored(self, image: Image, found: Detections) -> tuple[Detections, np.ndarray]:
        """The candidates and the neighbours that their close-ups show, each judged in one view."""
        found, logits, shown = self._judge(image, found, PLAIN, SAME_OBJECT_IOU)
        found, logits = self._distinct(found, logits)
        for _ in range(ROUNDS):
            if not len(neighbours := _new(shown, found)):
                break
            neighbours, more, shown = self._judge(image, neighbours, PLAIN, TWINS_IOU)
            found, logits = Detections.joined([found, neighbours]), np.concatenate([logits, more])
        return self._distinct(found, logits)

    def __call__(self, image: Image, found: Detections, prior: Prior = lambda found: found) -> Detections:
        if not len(found):
            return found
        found, logits = self._explored(image, found)
        scores = prior(marked_down(self._scored(found, logits))).scores
        if (unsure := (scores > UNSURE[0]) & (scores < UNSURE[1])).any():
            moved, more, _ = self._judge(image, found[unsure], QUARTERS, TWINS_IOU)
            share = len(QUARTERS) / (1 + len(QUARTERS))
            logits[unsure] += share * (more - logits[unsure])
            found.boxes[unsure] += share * (moved.boxes - found.boxes[unsure])
        return prior(marked_down(self._scored(*self._distinct(found, logits))))

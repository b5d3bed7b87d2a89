"""A second look that is joined by a close-up, which tells apart the objects of a pile and finds the rest."""

from dataclasses import replace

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

WINDOW_PX = 112
ROUNDS = 2
"""Of the candidates' neighbours, and then of theirs. The first also judges `UNSURE` finds again."""
UNSURE = (0.42, 0.85)
TWINS_IOU = 0.75
"""Fine boxes that overlap more than this are of one object. Tires in a row overlap nearly as much."""
WORTH_LOGIT = -1.5
"""What the second look puts under this gets no close-up, and keeps its score."""
LOST_LOGIT, NEIGHBOUR_LOGIT, UNSEEN_LOGIT = -1.0, -1.7, -4.0
"""Under these, a close-up's box is not believed, is not followed up, and is not read at all."""
OBLONG, OBLONG_SHARE = (1.25, 1.6), 0.7
"""Over these aspects the close-up's share rises to this, as the look hardly knows an upright tire."""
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

    def _cells(self, image: Image, found: Detections, mirrored: bool) -> list[tuple[Detections, Detections]]:
        """For each window, the cells that see its candidate's class, and those that see any object whole."""
        frames, views = windows.around(found.boxes, WINDOW_PX / OBJECT_PX), []
        answers = self.batches.evenly(self.network.look, windows.cuts(image, frames, WINDOW_PX, mirrored), 4)
        for frame, label, (logits, shares) in zip(frames, found.labels, answers, strict=True):
            seen, labels = np.nonzero(logits > UNSEEN_LOGIT)
            logits, shares = logits[seen, labels], windows.unmirrored(shares[seen], mirrored)
            boxes = clip(windows.out_of(shares, frame[None]), image.shape[1], image.shape[0])
            whole = (np.abs(centres(shares) - 0.5) < 0.36).all(axis=1) & (sizes(boxes) > 2).all(axis=1)
            whole &= np.abs(np.log(sizes(shares).max(axis=1, initial=0) * WINDOW_PX / OBJECT_PX)) < 0.5
            cells = Detections(boxes, sigmoid(logits), labels)
            views.append((cells[labels == label], cells[whole & (logits > NEIGHBOUR_LOGIT)]))
        return views

    def _judge(
        self, image: Image, found: Detections, mirrored: bool, overlap: float
    ) -> tuple[Detections, np.ndarray, Detections]:
        """The new boxes, the logits of the look and of the close-up, and all that the close-ups showed."""
        looked, boxes = self.look.judge(image, found.boxes, found.labels, mirrored)
        close, fine = self.look.opinion.weighed(looked, found.scores), boxes.copy()
        worth = close > WORTH_LOGIT
        views = self._cells(image, found[worth], mirrored)
        for row, (cells, _) in zip(np.flatnonzero(worth), views, strict=True):
            close[row], fine[row] = _answer(cells, found.boxes[row], overlap)
        # Where they differ, the look is the one that a neighbour has drawn off, unless the close-up is lost.
        trust = np.where(paired_iou(fine, boxes) > 0.8, 0.5, close > LOST_LOGIT)[:, None]
        moved = replace(found, boxes=as_boxes(boxes + trust * (fine - boxes)))
        return moved, np.column_stack([looked, close]), Detections.joined([shown for _, shown in views])

    def _scored(self, found: Detections, logits: np.ndarray) -> Detections:
        looked = self.look.opinion.weighed(logits[:, 0], found.scores)
        sides = sizes(found.boxes).clip(1)
        share = np.interp(sides.max(axis=1) / sides.min(axis=1), OBLONG, (self.share, OBLONG_SHARE))
        return replace(found, scores=sigmoid((1 - share) * looked + share * logits[:, 1]))

    def __call__(self, image: Image, found: Detections) -> Detections:
        if not len(found):
            return found
        found, logits, shown = self._judge(image, found, False, SAME_OBJECT_IOU)
        kept = distinct_rows(scored := self._scored(found, logits), TWINS_IOU)
        found, logits, scores = found[kept], logits[kept], scored.scores[kept]
        again = np.flatnonzero((scores > UNSURE[0]) & (scores < UNSURE[1]))
        for _ in range(ROUNDS):
            if not len(batch := Detections.joined([found[again], _new(shown, found)])):
                break
            batch, more, shown = self._judge(image, batch, True, TWINS_IOU)
            old, new = slice(len(again)), slice(len(again), None)
            logits[again] = (logits[again] + more[old]) / 2
            found.boxes[again] = (found.boxes[again] + batch.boxes[old]) / 2
            found, logits = Detections.joined([found, batch[new]]), np.concatenate([logits, more[new]])
            again = again[:0]
        return marked_down(distinct(self._scored(found, logits), TWINS_IOU))

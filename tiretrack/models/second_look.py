"""Confirms candidates and refines their boxes, on windows of the full-size picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from tiretrack.boxes import Boxes, Detections, Image, as_boxes, clip, paired_iou
from tiretrack.models import windows
from tiretrack.models.batching import Batcher
from tiretrack.models.devices import fastest_dtype
from tiretrack.models.localizer import Localizer
from tiretrack.models.quick import ready
from tiretrack.models.scores import logit, sigmoid
from tiretrack.models.windows import MIRRORED, PLAIN, View

SAME_OBJECT_IOU = 0.55
"""In a pile, a refined box that overlaps its candidate by less has been drawn onto a neighbour."""

LIKELY_LOGIT = -0.5


@dataclass(frozen=True)
class Opinion:
    """How a look counts. `Architecture` explains the first three parts."""

    share: float = 1
    ceiling: float | None = None
    again: bool = False
    pull: float = 1
    """How far a box is moved towards the look's."""

    def weighed(self, logits: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The look's logits, joined with the scores that the candidates came with."""
        return self.share * logits.clip(-30, self.ceiling or 30) + (1 - self.share) * logit(scores)


class SecondLook:
    def __init__(
        self,
        network: Localizer,
        device: torch.device,
        dtype: torch.dtype | None = None,
        opinion: Opinion | None = None,
    ) -> None:
        self.opinion = opinion or Opinion()
        self.network = ready(network, device, dtype or fastest_dtype(device))
        self.batches = Batcher(512 if device.type == "cuda" else 32)

    def opinions(self, cuts: list[Image]) -> tuple[np.ndarray, np.ndarray]:
        logits, boxes = zip(*self.batches.evenly(self.network.look, cuts, 4), strict=True)
        return np.stack(logits), np.stack(boxes)

    def judge(
        self, image: Image, boxes: Boxes, labels: np.ndarray, views: Sequence[View]
    ) -> tuple[np.ndarray, Boxes]:
        """Each candidate's logit and new box, averaged over the views."""
        frames = windows.around(boxes)
        logits, shares = self.opinions(windows.viewed(image, frames, self.network.side_px, views))
        logits = logits.reshape(len(boxes), len(views), -1).mean(axis=1)
        shares = np.mean([view.back(shares[start :: len(views)]) for start, view in enumerate(views)], axis=0)
        refined = clip(windows.out_of(shares, frames), image.shape[1], image.shape[0])
        same = paired_iou(refined, boxes)[:, None] >= SAME_OBJECT_IOU
        return logits[np.arange(len(boxes)), labels], np.where(same, refined, boxes)

    def __call__(self, image: Image, found: Detections) -> Detections:
        if not len(found):
            return found
        logits, boxes = self.judge(image, found.boxes, found.labels, PLAIN)
        if self.opinion.again and (likely := self.opinion.weighed(logits, found.scores) > LIKELY_LOGIT).any():
            more_logits, more_boxes = self.judge(image, boxes[likely], found.labels[likely], MIRRORED)
            logits[likely], boxes[likely] = (
                (logits[likely] + more_logits) / 2,
                (boxes[likely] + more_boxes) / 2,
            )
        boxes = as_boxes(self.opinion.pull * boxes + (1 - self.opinion.pull) * found.boxes)
        return Detections(boxes, sigmoid(self.opinion.weighed(logits, found.scores)), found.labels)

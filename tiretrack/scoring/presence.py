"""The single-object localizer's metrics: whether the object was noticed, and how well it was boxed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, paired_iou
from tiretrack.scoring.metrics import rates


@dataclass(frozen=True)
class PresenceMetrics:
    accuracy: float
    precision: float
    recall: float
    f1: float
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    mean_iou: float
    """Over the pictures that hold the object, noticed or not."""
    share_iou_50: float
    share_iou_75: float


def presence_metrics(
    present: NDArray[np.bool_], truth: Boxes, said: NDArray[np.bool_], boxes: Boxes
) -> PresenceMetrics:
    hits, misses, alarms = (int(each.sum()) for each in (present & said, present & ~said, ~present & said))
    overlaps = paired_iou(truth[present], boxes[present]) if present.any() else np.zeros(1)
    return PresenceMetrics(
        float((present == said).mean()),
        *rates(hits, alarms, misses),
        hits,
        misses,
        alarms,
        int((~present & ~said).sum()),
        float(overlaps.mean()),
        float((overlaps >= 0.5).mean()),
        float((overlaps >= 0.75).mean()),
    )

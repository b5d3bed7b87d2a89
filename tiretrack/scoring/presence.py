"""The single-object localizer's metrics: whether the object was noticed, and how well it was boxed."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Image, paired_iou
from tiretrack.scoring.metrics import rates

PICTURE_PX = 448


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


def drawn(window: Image, truth: Boxes, box: Boxes, score: float, threshold: float) -> Image:
    """Truth in blue and the prediction in red. Boxes are shares of the window."""
    picture = np.asarray(
        cv2.resize(window, (PICTURE_PX, PICTURE_PX), interpolation=cv2.INTER_CUBIC), np.uint8
    )
    for boxes, colour in (
        (truth, (40, 110, 255)),
        (box[: int(score >= threshold or len(truth))], (255, 40, 40)),
    ):
        for x1, y1, x2, y2 in (boxes * PICTURE_PX).round().astype(int).tolist():
            cv2.rectangle(picture, (x1, y1), (x2, y2), colour, 2)
    text = f"score {score:.2f}" + (f"  IoU {paired_iou(truth, box)[0]:.2f}" if len(truth) else "")
    cv2.rectangle(picture, (0, 0), (PICTURE_PX, 28), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return picture

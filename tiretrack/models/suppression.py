"""Keeps one box for each object."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.ops import batched_nms

from tiretrack.boxes import Detections, areas, centres, intersections, iou, sizes
from tiretrack.models.scores import logit, sigmoid

APART_IOU, DOUBT_PER_IOU = 0.4, 8


def distinct_rows(found: Detections, overlap: float) -> NDArray[np.int64]:
    """Those that overlap no better box of their class by more than this IoU, best first."""
    columns = (torch.from_numpy(column) for column in (found.boxes, found.scores, found.labels))
    return np.asarray(batched_nms(*columns, overlap).numpy())


def distinct(found: Detections, overlap: float) -> Detections:
    return found[distinct_rows(found, overlap)]


def marked_down(found: Detections) -> Detections:
    """A box's logit falls as it overlaps a better one of its class by more than `APART_IOU`."""
    better = (found.scores[:, None] < found.scores) & (found.labels[:, None] == found.labels)
    overlaps = (iou(found.boxes, found.boxes) * better).max(axis=1, initial=APART_IOU)
    return replace(found, scores=sigmoid(logit(found.scores) - DOUBT_PER_IOU * (overlaps - APART_IOU)))


def outermost(found: Detections) -> Detections:
    """Without the boxes that lie in the middle of a better one of their class, as a tire's hole does."""
    middles = centres(found.boxes)
    within = intersections(found.boxes, found.boxes) > 0.9 * areas(found.boxes)[:, None]
    within &= (np.abs(middles[:, None] - middles) < 0.1 * sizes(found.boxes)).all(axis=2)
    within &= (found.scores[:, None] < found.scores) & (found.labels[:, None] == found.labels)
    return found[~(within & (iou(found.boxes, found.boxes) > 0.25)).any(axis=1)]

"""Square cuts from a full-size picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tiretrack.boxes import Boxes, Image, as_boxes, centres, sizes

CONTEXT = 1.7
"""A second look sees this many times a candidate's longer side."""


def around(boxes: Boxes, context: float = CONTEXT) -> Boxes:
    half = sizes(boxes).max(axis=1, keepdims=True, initial=2) * context / 2
    return as_boxes(np.hstack([centres(boxes) - half, centres(boxes) + half]))


def central(width: int, height: int, cropped: bool) -> Boxes:
    """The largest square inside a picture, or else the smallest that holds it."""
    half = (min if cropped else max)(width, height) / 2
    return as_boxes([width / 2 - half, height / 2 - half, width / 2 + half, height / 2 + half])


def cut(image: Image, window: Boxes, side_px: int) -> Image:
    """One window, resampled to a square. What lies outside the picture is grey."""
    x1, y1 = np.clip(np.floor(window[:2]) - 1, 0, np.array(image.shape[1::-1]) - 1).astype(int)
    x2, y2 = np.maximum(np.ceil(window[2:]) + 1, (x1 + 1, y1 + 1)).astype(int)
    part: cv2.typing.MatLike = image[y1:y2, x1:x2]
    zoom = side_px / (window[2:] - window[:2])
    shrunk = np.ones(2)
    if zoom.min() < 0.75:
        size = np.array(part.shape[1::-1])
        part = cv2.resize(part, np.ceil(size * zoom).astype(int).tolist(), interpolation=cv2.INTER_AREA)
        shrunk = part.shape[1::-1] / size
    shift = ((x1, y1) - window[:2] + 0.5 / shrunk) * zoom - 0.5
    matrix = np.column_stack([np.diag(zoom / shrunk), shift])
    return np.asarray(cv2.warpAffine(part, matrix, (side_px, side_px), borderValue=(114, 114, 114)), np.uint8)


def cuts(image: Image, windows: Boxes, side_px: int) -> list[Image]:
    return [cut(image, window, side_px) for window in windows]


class View(NamedTuple):
    """One of the eight ways to lay a square down."""

    flip_x: bool = False
    flip_y: bool = False
    swap: bool = False
    """Of x and y, after the flips."""

    def of(self, square: Image) -> Image:
        return square[:: 1 - 2 * self.flip_y, :: 1 - 2 * self.flip_x].swapaxes(0, int(self.swap))

    def back(self, shares: Boxes) -> Boxes:
        """Boxes that were found in this view, as shares of the square itself."""
        shares = shares[..., [1, 0, 3, 2]] if self.swap else shares
        return np.where((self.flip_x, self.flip_y) * 2, 1 - shares[..., [2, 3, 0, 1]], shares)


PLAIN, MIRRORED = (View(),), (View(swap=True),)
QUARTERS = (View(True, False), View(False, True), View(False, False, True), View(True, True, True))
"""The mirror image at each quarter turn, so that turning a picture only changes their order."""


def viewed(image: Image, windows: Boxes, side_px: int, views: Sequence[View]) -> list[Image]:
    return [view.of(square) for square in cuts(image, windows, side_px) for view in views]


def into(boxes: Boxes, windows: Boxes) -> Boxes:
    """Boxes as shares of their windows."""
    return as_boxes((boxes - np.tile(windows[:, :2], 2)) / np.tile(sizes(windows), 2))


def out_of(shares: Boxes, windows: Boxes) -> Boxes:
    return as_boxes(shares * np.tile(sizes(windows), 2) + np.tile(windows[:, :2], 2))

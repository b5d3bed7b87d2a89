"""The ground's motion from each frame of a video to the next, at a cost that every frame can bear."""

import cv2
import numpy as np

from tiretrack.boxes import Image
from tiretrack.tracking.motion import Motion, grid
from tiretrack.tracking.sketch import small_grey

_LONG_SIDE = 256
_LEAST = 8


class Odometer:
    def __init__(self) -> None:
        self._frame = -2
        self._grey: Image | None = None
        self._matrix: np.ndarray | None = None

    def advance(self, frame: int, picture: Image, restart: bool) -> Motion | None:
        """The motion since the last restart. None once a frame was left out, or could not be followed."""
        before, grey = self._grey if frame == self._frame + 1 else None, small_grey(picture, _LONG_SIDE)
        self._frame, self._grey = frame, grey
        if restart:
            self._matrix = np.eye(3)
        elif self._matrix is not None:
            step = None if before is None else _step(before, grey)
            self._matrix = None if step is None else step @ self._matrix
        return None if self._matrix is None else Motion(self._matrix)


def _step(before: Image, after: Image) -> np.ndarray | None:
    height, width = before.shape
    middle = np.array([width - 1, height - 1]) / 2
    points = 0.9 * grid(height / width)[::11]
    starts = (np.column_stack([points.real, points.imag]) * width + middle).astype(np.float32)
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, starts.copy(), winSize=(15, 15))
    if followed.sum() < _LEAST:
        return None
    source, target = ((pixels[followed.ravel() > 0] - middle) / width for pixels in (starts, ends))
    affine, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=0.002, maxIters=50)
    return None if affine is None else np.vstack([affine, [0, 0, 1]])

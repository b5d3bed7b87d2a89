"""What tracking keeps of a picture: about a thousand corners, spread over the frame, and their looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Image
from tiretrack.scans import Sketch

SKETCH_VERSION = 1

Points = NDArray[np.complex128]
"""Places in a picture as x + iy: from its centre, y down, in units of its width."""

_LONG_SIDE = 640
_CORNERS = 1100
_CELL_PX = 60
_PATCH_PX = 31
_STEPS = 32768


def sketch(image: Image) -> Sketch:
    """Describe a picture so that it can be registered against others, whatever their size and heading."""
    grey = small_grey(image, _LONG_SIDE)
    height, width = grey.shape
    orb = cv2.ORB.create(
        4 * _CORNERS, 1.3, nlevels=3, edgeThreshold=_PATCH_PX // 2 + 2, patchSize=_PATCH_PX, fastThreshold=5
    )
    # ORB raises on a picture with no room for a patch.
    found = orb.detect(grey) if min(height, width) > _PATCH_PX else ()
    corners, descriptors = orb.compute(grey, _spread(found)) if found else ((), None)
    pixels = np.array([corner.pt for corner in corners]).reshape(-1, 2)
    places = (pixels + 0.5 - [width / 2, height / 2]) / max(width, height)
    return {
        "places": np.round(places * _STEPS).astype(np.int16),
        "descriptors": np.empty((0, 32), np.uint8) if descriptors is None else descriptors,
        "angles": np.array([corner.angle // 2 for corner in corners], np.uint8),
        "shape": np.array(image.shape[:2], np.int32),
    }


@dataclass(frozen=True)
class Corners:
    """A sketch, read once."""

    points: Points
    descriptors: NDArray[np.uint8]
    angles: NDArray[np.float64]
    """The way that each corner faces, in radians."""
    aspect: float
    """The picture's height over its width."""

    @classmethod
    def of(cls, sketch: Sketch) -> Self:
        height, width = sketch["shape"]
        points = sketch["places"] @ np.array([1, 1j]) * (max(width, height) / width / _STEPS)
        return cls(points, sketch["descriptors"], np.radians(2.0 * sketch["angles"]), float(height / width))


def small_grey(image: Image, long_side: int) -> NDArray[np.uint8]:
    """Bilinear sampling to twice the size and then averaging is far quicker than averaging all of 4K."""
    height, width = image.shape[:2]
    scale = min(long_side / max(height, width), 1)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    larger = cv2.resize(image, (2 * size[0], 2 * size[1])) if scale < 0.5 else image
    grey = cv2.cvtColor(larger, cv2.COLOR_RGB2GRAY) if larger.ndim == 3 else larger
    return np.array(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def _spread(corners: Sequence[cv2.KeyPoint]) -> list[cv2.KeyPoint]:
    """The strongest of each cell in turn, so that a tree or a caption cannot take them all."""
    strongest = sorted(corners, key=lambda corner: -corner.response)
    taken: dict[tuple[float, float], int] = {}
    ranks = []
    for corner in strongest:
        x, y = corner.pt
        cell = (x // _CELL_PX, y // _CELL_PX)
        taken[cell] = taken.get(cell, 0) + 1
        ranks.append(taken[cell])
    return [strongest[index] for index in np.argsort(ranks, kind="stable")[:_CORNERS]]

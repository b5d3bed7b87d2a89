"""A picture of the ground, painted in metres."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from tiretrack.boxes import Image
from tiretrack.synth.solids import Floats, floats

Area = tuple[float, float, float, float]
"""Left, top, right and bottom, in metres."""
Colour = tuple[int, int, int]

SHADOW = np.array([0.32, 0.22])
"""Where the shadow of a point falls, for each metre of its height."""
_SHADE = floats([0.5, 0.53, 0.62])


class Canvas:
    def __init__(self, width_m: float, height_m: float, cm_per_px: float, rng: Generator) -> None:
        self.px_per_m, self.rng = 100 / cm_per_px, rng
        self.image: Image = np.zeros((self.px(height_m), self.px(width_m), 3), np.uint8)

    def px(self, metres: float) -> int:
        return round(metres * self.px_per_m)

    def part(self, area: Area) -> Image:
        """A view of the pixels in an area."""
        left, top, right, bottom = (max(self.px(side), 0) for side in area)
        return self.image[top:bottom, left:right]

    def mottle(self, area: Area, coarsest_m: float, finest_m: float = 0.04, keep: float = 0.7) -> Floats:
        """Noise of about unit strength, in which each finer scale has `keep` of the last one's."""
        rows, columns = self.part(area).shape[:2]
        total, strength, scale = np.zeros((2, 2), np.float32), 1.0, coarsest_m
        while scale >= finest_m:
            size = (int(columns / self.px_per_m / scale) + 2, int(rows / self.px_per_m / scale) + 2)
            total = floats(cv2.resize(total, size, interpolation=cv2.INTER_CUBIC))
            total += strength * self.rng.standard_normal(total.shape, np.float32)
            strength, scale = strength * keep, scale / 2
        return floats(
            cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC) * np.sqrt(1 - keep**2)
        )

    def paint(self, area: Area, colour: ArrayLike, tone: ArrayLike = 1, cover: ArrayLike = 1) -> None:
        """Lay a colour over an area. Its `tone` and `cover` are numbers, or have one for each pixel."""
        part = self.part(area)
        share = floats(np.clip(cover, 0, 1))[..., None]
        part[:] = (part * (1 - share) + floats(colour) * floats(tone)[..., None] * share).clip(0, 255)

    def surface(self, area: Area, colour: Colour, rough: float = 0.06, keep: float = 0.85) -> None:
        self.paint(area, colour, 1 + rough * self.mottle(area, 2.5, keep=keep))

    def patches(
        self, area: Area, colour: Colour, share: float, rough: float = 0.15, size_m: float = 3
    ) -> None:
        """Ragged patches, such as grass on earth, on very roughly that `share` of an area."""
        cover = 2 * (self.mottle(area, size_m, keep=0.75) + 3.5 * (share - 0.5)) + 0.5
        self.paint(area, colour, 1 + rough * self.mottle(area, 1.3, keep=0.95), cover)

    def line(self, points: ArrayLike, colour: Colour, width_m: float) -> None:
        cv2.polylines(
            self.image, [self._fixed(points)], False, colour, max(self.px(width_m), 1), cv2.LINE_AA, 4
        )

    def polygon(self, points: ArrayLike, colour: ArrayLike) -> None:
        cv2.fillPoly(self.image, [self._fixed(points)], np.clip(colour, 0, 255).tolist(), cv2.LINE_AA, 4)

    def shadow(self, outline: ArrayLike, height_m: float, upright: bool = True) -> None:
        """The shadow of an `upright` convex solid on that outline, or else of a sheet at that height."""
        points = np.asarray(outline) + SHADOW * height_m
        if upright:
            points = cv2.convexHull(floats(np.vstack([outline, points])))[:, 0]
        (left, top), (right, bottom) = (points.min(axis=0) - 0.2).clip(0), points.max(axis=0) + 0.2
        if (part := self.part((left, top, right, bottom))).size:
            mask = np.zeros(part.shape[:2], np.float32)
            cv2.fillPoly(mask, [self._fixed(points - (left, top))], 1, shift=4)
            part[:] = part * (
                1 - cv2.GaussianBlur(mask, (0, 0), 0.03 * self.px_per_m)[..., None] * (1 - _SHADE)
            )

    def _fixed(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points) * self.px_per_m * 16).round().astype(np.int32)


def corners(area: Area) -> Floats:
    return floats(area)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def ring(centre: ArrayLike, radius_m: ArrayLike, points: int = 40) -> Floats:
    """The outline of a disc, or with a radius for each point, of a ragged one."""
    turn = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return floats(
        np.asarray(centre) + np.column_stack([np.cos(turn), np.sin(turn)]) * np.reshape(radius_m, (-1, 1))
    )

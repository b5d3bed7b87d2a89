"""Real tires lie half under things and in black shade, and have a grain that rendered ones lack."""

import cv2
import numpy as np
from numpy.random import Generator

from tiretrack.boxes import Boxes, Image, centres
from tiretrack.models.closeup import IGNORED
from tiretrack.synth import camera
from tiretrack.synth.scenes import faint, shares
from tiretrack.synth.solids import Floats, floats, log_uniform
from tiretrack.training.crops import Patch


def _slab(rng: Generator, side: int, boxes: Boxes, object_px: float) -> Floats:
    """The mask of a rectangle whose edge most often crosses one of the boxes."""
    spot = rng.choice(centres(boxes)) if len(boxes) and rng.random() < 0.7 else rng.uniform(0, side, 2)
    bearing, sides = rng.uniform(0, 2 * np.pi), rng.uniform(25, 120, 2)
    middle = spot + np.array([np.cos(bearing), np.sin(bearing)]) * (sides[0] + rng.uniform(0, object_px)) / 2
    corners = cv2.boxPoints((middle.tolist(), sides.tolist(), np.degrees(bearing))).astype(int)
    mask = cv2.fillConvexPoly(np.zeros((side, side), np.float32), corners, (1.0,))
    return floats(cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.5, 1.5)))


def recoded(rng: Generator, square: Image) -> Image:
    """Darker or brighter, and most often compressed once more."""
    image = np.asarray(cv2.convertScaleAbs(square, alpha=log_uniform(rng, 0.55, 1.45)), np.uint8)
    if rng.random() < 0.25:
        return image
    side = round(len(square) * log_uniform(rng, 0.7, 1.3))
    stored = np.asarray(cv2.resize(image, (side, side)), np.uint8)
    damage = cv2.subtract(camera.jpeg(stored, int(rng.uniform(35, 85))), stored, dtype=cv2.CV_16S)
    return np.asarray(cv2.add(image, cv2.resize(damage, square.shape[:2]), dtype=cv2.CV_8U), np.uint8)


def roughened(rng: Generator, square: Patch, object_px: float) -> Patch:
    """An object that can no longer be made out gets the label `IGNORED`."""
    image: cv2.typing.MatLike = square.image
    side, boxes, labels = len(image), square.boxes, square.labels
    if rng.random() < 0.3:
        mask = _slab(rng, side, boxes, object_px)
        image = cv2.blendLinear(
            cv2.convertScaleAbs(image, alpha=rng.uniform(0.05, 0.4)), image, mask, 1 - mask
        )
    if covered := rng.random() < 0.25:
        mask, colour = _slab(rng, side, boxes, object_px), rng.uniform(10, 210) * rng.uniform(0.8, 1.2, 3)
        image = cv2.blendLinear(np.tile(colour.astype(np.uint8), (side, side, 1)), image, mask, 1 - mask)
        labels = np.where(shares(mask, boxes) > 0.4, IGNORED, labels)
    if rng.random() < (0.6 if covered else 0.25):
        tone = floats(np.roll(square.image[::-1, :, 1], rng.integers(side), 1)) + 20
        grain = cv2.pow(tone / cv2.blur(tone, (7, 7)), rng.uniform(0.2, 0.7))
        image = cv2.multiply(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        gain = rng.uniform(1.1, 1.7)
        image = cv2.addWeighted(image, gain, image, 0, -gain * rng.uniform(5, 35))
    image = np.asarray(image, np.uint8)
    return Patch(image, boxes, np.where(faint(image, boxes), IGNORED, labels))

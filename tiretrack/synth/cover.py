"""What lies over things on the ground: grass, wires, shadows, and the captions that drones burn in."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from tiretrack.boxes import Image
from tiretrack.synth.solids import Floats, floats, noise


def overgrowth(rng: Generator, shape: tuple[int, ...], diameter_px: float) -> Floats:
    """A ragged mask of where the ground's own pixels cover what was pasted on it."""

    def at(size_px: float) -> Floats:
        return noise(rng, shape, (int(shape[0] / size_px) + 2, int(shape[1] / size_px) + 2))

    field = at(diameter_px * 0.7) + rng.uniform(0.2, 0.9) * at(
        max(1.5, diameter_px * rng.uniform(0.04, 0.12))
    )
    return floats(np.clip((field - rng.uniform(0.35, 1.3)) * 3, 0, 1))


def strands(rng: Generator, image: Image, centre: Floats, diameter_px: float) -> None:
    """Wires and sticks across a spot, or blades in the colours of the ground round it."""
    blades = rng.random() < 0.5
    limit = np.array(image.shape[1::-1]) - 1
    for _ in range(rng.integers(8, 40) if blades else rng.integers(1, 6)):
        middle = centre + rng.normal(0, 0.45 * diameter_px, 2)
        reach = rng.normal(0, diameter_px * (0.1 if blades else 1.5), 2)
        x, y = np.clip(centre + rng.choice([-1, 1], 2) * diameter_px * 0.7, 0, limit).astype(int)
        colour = image[y, x] * rng.uniform(0.7, 1.5) if blades else np.full(3, rng.uniform(10, 220))
        start, end = (tuple(int(v) for v in middle + side * reach) for side in (-1, 1))
        cv2.line(
            image, start, end, colour.tolist(), max(1, int(diameter_px * rng.uniform(0, 0.04))), cv2.LINE_AA
        )


def shadow(rng: Generator, image: Image, diameter_px: float) -> Image:
    """The shadow of a wall or of a tree over part of the picture."""
    height, width = image.shape[:2]
    if rng.random() < 0.5:
        rows, columns = np.ogrid[:height, :width]
        angle = rng.uniform(0, 2 * np.pi)
        field = (columns - rng.uniform(0, width)) * np.cos(angle) + (rows - rng.uniform(0, height)) * np.sin(
            angle
        )
        field = field / rng.uniform(1, 5)
    else:
        cells = int(width / diameter_px * rng.uniform(0.4, 2)) + 2
        field = noise(rng, image.shape, (cells, cells)) * rng.uniform(2, 6)
    loss = floats(1 - rng.uniform(0.3, 0.7) * np.array([0.92, 1, 1.1]))
    return (image * (1 - floats(np.clip(field, 0, 1))[..., None] * loss)).astype(np.uint8)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def caption(rng: Generator, image: Image, centre: Floats, height_px: float) -> Image:
    """Round letters and digits, the first of them on the centre."""
    text = rng.choice(list("OOOo00QDCG689e@")) + "".join(
        rng.choice(list("O0oDCSNPRa 689.:"), rng.integers(0, 5))
    )
    picture = Pillow.fromarray(image)
    draw, font = ImageDraw.Draw(picture), _font(int(height_px * 1.3))
    fill = [(255, 255, 255), (15, 15, 15), tuple(rng.integers(0, 256, 3).tolist())][rng.integers(3)]
    place = (float(centre[0] - height_px / 2), float(centre[1]))
    weight = int(height_px * rng.uniform(0, 0.09))
    if rng.random() < 0.3:
        draw.rectangle(
            draw.textbbox(place, text, font, "lm", stroke_width=weight + 3), tuple(255 - c for c in fill)
        )
    if rng.random() < 0.4:
        draw.text(place, text, (0, 0, 0), font, "lm", stroke_width=weight + 1 + int(height_px / 20))
    draw.text(place, text, fill, font, "lm", stroke_width=weight)
    return np.array(picture)

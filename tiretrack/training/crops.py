"""The detector's training examples. Each is a function of its index, so that a run can resume exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Image, areas, as_boxes, centres, clip, sizes
from tiretrack.models import pyramid, windows
from tiretrack.models.rcnn import Example
from tiretrack.synth import camera
from tiretrack.synth.scenes import MIN_VISIBLE, Stock, compose
from tiretrack.synth.solids import log_uniform
from tiretrack.training.pictures import Picture, nearby

CROP_PX = 192


@dataclass(frozen=True)
class Patch:
    image: Image
    boxes: Boxes
    labels: NDArray[np.int64]

    def turned(self, flip: bool, quarters: int = 0) -> "Patch":
        image, boxes = self.image, self.boxes
        for _ in range(quarters):
            boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, image.shape[1], 0, image.shape[1])
            image = np.asarray(cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE), np.uint8)
        if flip:
            boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (image.shape[1], 0, image.shape[1], 0)
            image = np.asarray(cv2.flip(image, 1), np.uint8)
        return Patch(image, as_boxes(boxes), self.labels)

    def turned_at_random(self, rng: Generator) -> "Patch":
        return self.turned(bool(rng.integers(2)), int(rng.integers(4)))

    def example(self) -> Example:
        keep = (sizes(self.boxes) >= 2).all(axis=1)
        return Example(
            torch.tensor(self.image), torch.tensor(self.boxes[keep]), torch.tensor(self.labels[keep])
        )


def _paint_out(image: Image, regions: Boxes) -> None:
    for x1, y1, x2, y2 in clip(regions, image.shape[1], image.shape[0]).round().astype(int):
        image[y1:y2, x1:x2] = 114


def patch_of(
    rng: Generator, picture: Picture, side_px: int, zoom: float, holding: Boxes | None = None
) -> Patch:
    """A random square of a picture, magnified by `zoom`, that holds a box's centre if one is given."""
    size = np.array(picture.image.shape[1::-1])
    side = side_px / zoom
    corner = rng.random(2) * (size - side)
    if holding is not None:
        wanted = centres(holding[None])[0] - rng.uniform(0.1, 0.9, 2) * side
        corner = np.where(size > side, wanted.clip(0, np.maximum(size - side, 0)), corner)
    window = as_boxes([*corner, *(corner + side)])
    image = windows.cut(picture.image, window[0], side_px)
    whole = windows.into(picture.boxes, window) * side_px
    inside = clip(whole, side_px, side_px)
    keep = areas(inside) >= MIN_VISIBLE * areas(whole)
    _paint_out(image, windows.into(picture.ignore, window) * side_px)
    return Patch(image, inside[keep], picture.labels[keep]).turned_at_random(rng)


def ground_of(rng: Generator, picture: Picture, side_px: int, object_px: float, focus: Boxes) -> Patch:
    """A patch in which one of `focus`, if there is any, spans about `object_px`."""
    if len(focus):
        box = focus[rng.integers(len(focus))]
        return patch_of(rng, picture, side_px, object_px / max(1, sizes(box[None]).max()), box)
    widest = side_px / min(picture.image.shape[:2])
    return patch_of(rng, picture, side_px, max(widest, log_uniform(rng, 0.2, 1.3)))


def relit(rng: Generator, image: Image) -> Image:
    """Brings ground photographed in dull light, by chance, towards the light and contrast of a sunny day."""
    mean, sun = max(float(image[::8, ::8].mean()), 20), rng.uniform(0, 1)
    wanted = mean * min((rng.uniform(85, 170) / mean) ** sun, 2.8)
    levels = wanted * (np.arange(256) / mean) ** (1 + sun * rng.uniform(0, 0.7))
    # Highlights are rolled off, as a camera's are.
    levels = np.where(levels < 180, levels, 180 + 75 * np.tanh((levels - 180) / 75))
    return np.asarray(cv2.LUT(image, levels.round().astype(np.uint8)), np.uint8)


@dataclass(frozen=True)
class Crops:
    """Square crops at the network's scale, of which a share has rendered tires and look-alikes added."""

    pictures: Sequence[Picture]
    rendered_share: float
    tire_label: int
    seed: int
    zoom: float = 1
    """Of the network's pyramid, which spares it the smallest sizes."""

    def __call__(self, index: int) -> Example:
        rng = np.random.default_rng([self.seed, index])
        picture = nearby(rng, self.pictures, index)
        object_px = log_uniform(rng, pyramid.OBJECT_PX[0] * self.zoom, pyramid.OBJECT_PX[1] * 0.9)
        focus = (picture.boxes, picture.false_alarms, as_boxes([]))[rng.choice(3, p=[0.5, 0.3, 0.2])]
        if not len(picture.boxes) and rng.random() < 0.6:
            focus = picture.false_alarms
        if rng.random() >= self.rendered_share:
            patch = ground_of(rng, picture, CROP_PX, object_px, focus)
            return Patch(camera.exposed(rng, patch.image, 0.7), patch.boxes, patch.labels).example()

        # Filmed larger and then shrunk, as a frame is.
        side = int(CROP_PX * rng.uniform(1.2, 2 if object_px < 32 else 1.4)) // 8 * 8
        diameter = object_px * side / CROP_PX
        patch = ground_of(rng, picture, side, diameter * log_uniform(rng, 0.8, 1.25), focus)
        room = min(6, 0.9 * CROP_PX / object_px / 1.5)
        stock = Stock(self.seed, index // 10, 400)
        groups, decoys = rng.poisson(room * 0.8), rng.poisson(room * 0.5)
        scene = compose(rng, relit(rng, patch.image), stock, diameter, groups, decoys, patch.boxes)
        tires = scene.boxes[~scene.ignored]
        return Patch(
            np.asarray(cv2.resize(scene.image, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA), np.uint8),
            as_boxes(np.concatenate([patch.boxes, tires]) * CROP_PX / side),
            np.concatenate([patch.labels, np.full(len(tires), self.tire_label)]),
        ).example()


@dataclass(frozen=True)
class WholeFrames:
    """Every frame once an epoch, resized as in the thesis."""

    pictures: Sequence[Picture]
    short_side_px: int
    flip: bool
    seed: int

    def __call__(self, index: int) -> Example:
        epoch, place = divmod(index, len(self.pictures))
        picture = self.pictures[
            np.random.default_rng([self.seed, epoch]).permutation(len(self.pictures))[place]
        ]
        tile = pyramid.whole(picture.image, self.short_side_px)
        image = tile.image.copy()
        _paint_out(image, as_boxes(picture.ignore * (tile.scale * 2)))
        flip = self.flip and np.random.default_rng([self.seed, epoch, place]).random() < 0.5
        return Patch(image, as_boxes(picture.boxes * (tile.scale * 2)), picture.labels).turned(flip).example()

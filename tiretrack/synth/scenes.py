"""Puts sprites on the ground, and composes whole labelled scenes."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from tiretrack.boxes import Boxes, Image, areas, as_boxes, centres, clip, intersections
from tiretrack.synth import camera, cover, lookalikes, tires
from tiretrack.synth.render import POINT_SPACING_PX, Sprite, render
from tiretrack.synth.solids import Floats, floats, log_uniform, noise

MIN_VISIBLE = 0.45
"""A tire that shows less of itself is neither asked for nor counted as a false alarm."""

MIN_CONTRAST = 8
"""Nor is one whose box, once filmed, varies by fewer grey levels."""

_LINEAR = floats((np.arange(256) / 255) ** 2.2)


@dataclass(frozen=True)
class Scene:
    image: Image
    boxes: Boxes
    ignored: NDArray[np.bool_]
    """Which boxes are of tires that are mostly hidden, lost in the dark or out of the picture."""
    decoys: Boxes
    """Where look-alikes were put."""


def shares(mask: np.ndarray, boxes: Boxes) -> Floats:
    """How much of each box a mask fills."""
    parts = (mask[top:bottom, left:right] for left, top, right, bottom in boxes.clip(0).astype(int))
    return floats([part.mean() if part.size else 1 for part in parts])


def faint(image: Image, boxes: Boxes) -> NDArray[np.bool_]:
    contrasts = [image[y1 : y2 + 1, x1 : x2 + 1, 1].std() for x1, y1, x2, y2 in boxes.astype(int)]
    return floats(contrasts) < MIN_CONTRAST


def paste(
    rng: Generator,
    image: Image,
    sprite: Sprite,
    centre: ArrayLike,
    diameter_px: float,
    overgrown: bool = False,
) -> tuple[Boxes, Floats]:
    """Blend a sprite in at a random bearing. Returns its tires' boxes and how much of each shows."""
    zoom = diameter_px / sprite.px_per_unit
    shrink = min(1.0, zoom * 1.2)
    layers = cv2.resize(sprite.layers, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)[:, :2]
    shift = np.asarray(centre) - turn @ sprite.origin
    outlines = [outline @ turn.T + shift for outline in sprite.outlines]
    boxes = as_boxes([[*outline.min(axis=0), *outline.max(axis=0)] for outline in outlines])

    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * sprite.layers.shape[1::-1] @ turn.T + shift
    x1, y1 = np.maximum(corners.min(axis=0), 0).astype(int)
    x2, y2 = np.minimum(corners.max(axis=0), image.shape[1::-1]).astype(int)
    if x2 <= x1 or y2 <= y1:
        return boxes, sprite.visible
    offset = shift - (x1, y1) + turn @ (0.5 / shrink, 0.5 / shrink) - 0.5
    layers = cv2.warpAffine(layers, np.column_stack([turn / shrink, offset]), (x2 - x1, y2 - y1))
    visible = sprite.visible
    if overgrown:
        showing = 1 - cover.overgrowth(rng, layers.shape, diameter_px)
        layers = layers * showing[..., None]
        visible = visible * shares(showing, as_boxes(boxes - (x1, y1, x1, y1)))

    ground = floats(cv2.LUT(image[y1:y2, x1:x2], _LINEAR))
    # Dark ground is partly a sign of little light, and lends its colour to what lies on it.
    mean = floats(cv2.mean(ground)[:3]) + 0.004
    light = (mean.mean() / 0.17) ** rng.uniform(0.25, 0.8) * (mean / mean.mean()) ** rng.uniform(0, 0.2)
    # The ground's own fine detail, mirrored, gives the object a photograph's grain.
    tone = np.log(ground[::-1, ::-1, 1] + 0.01)
    detail = np.exp((tone - cv2.blur(tone, (5, 5))) * np.float32(rng.uniform(0, 0.4)))[..., None]
    lit = layers[..., :3] * detail * floats(light * np.exp(rng.normal(0, 0.3)))
    blend = (ground * (1 - layers[..., 3:]) + lit).clip(0, 1)
    image[y1:y2, x1:x2] = cv2.convertScaleAbs(cv2.pow(blend, 1 / 2.2), alpha=255)
    return boxes, visible


def resolution_for(diameter_px: float) -> float:
    return float(np.clip(1.3 * diameter_px, 56, 280))


def paste_tires(
    image: Image, centre_xy: ArrayLike, diameter_px: float, rng: Generator, count: int = 1
) -> Boxes:
    """Draw one tire, or a heap in which each tire shows at least half of itself."""
    resolution = resolution_for(diameter_px)
    step = POINT_SPACING_PX / resolution
    solids = tires.single(rng, step) if count == 1 else tires.heap(rng, step, count)
    while (sprite := render(rng, solids, resolution)).visible.min() < 0.5:
        if len(sprite.visible) == 1:
            solids = tires.single(rng, step)
        else:
            del solids[int(sprite.visible.argmin())]
    return paste(rng, image, sprite, centre_xy, diameter_px)[0]


def paste_lookalike(
    image: Image, centre_xy: ArrayLike, diameter_px: float, rng: Generator, kind: str | None = None
) -> None:
    resolution = resolution_for(diameter_px)
    make = lookalikes.KINDS[kind] if kind else lookalikes.any_group
    paste(
        rng, image, render(rng, make(rng, POINT_SPACING_PX / resolution), resolution), centre_xy, diameter_px
    )


@lru_cache(maxsize=1200)
def _stock(seed: int, number: int, is_tire: bool, resolution: float) -> Sprite:
    rng = np.random.default_rng([seed, number, is_tire])
    make = tires.any_group if is_tire else lookalikes.any_group
    return render(rng, make(rng, POINT_SPACING_PX / resolution), resolution)


@dataclass(frozen=True)
class Stock:
    """A numbered range of sprites. Rendering is slow, so neighbouring scenes draw on overlapping ranges."""

    seed: int
    first: int
    size: int
    px_per_unit: float = 60

    def draw(self, rng: Generator, is_tire: bool) -> Sprite:
        return _stock(self.seed, self.first + int(rng.integers(self.size)), is_tire, self.px_per_unit)


def _transplant(rng: Generator, image: Image, centre: Floats, diameter_px: float) -> None:
    """Paste a round patch of other ground, so that a pasted edge is no clue."""
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    distance = np.hypot(columns - centre[0], rows - centre[1]) / diameter_px
    mask = distance + rng.uniform(0, 0.08) * noise(rng, image.shape, (12, 12)) < 0.5
    image[mask] = np.roll(image, rng.integers(1000, size=2), (0, 1))[mask] * rng.uniform(0.3, 1)


def compose(
    rng: Generator,
    ground: Image,
    stock: Stock,
    diameter_px: float,
    groups: int,
    decoys: int,
    avoid: Boxes | None = None,
    harshness: float = 1,
) -> Scene:
    """Scatter groups of tires and look-alikes over a copy of the ground, clear of `avoid`, and film it."""
    image = ground.copy()
    size = floats(image.shape[1::-1])
    taken = as_boxes([]) if avoid is None else avoid
    boxes, visible, decoy_boxes = as_boxes([]), floats([]), as_boxes([])
    for is_tire in rng.permutation([True] * groups + [False] * decoys):
        diameter = diameter_px * (log_uniform(rng, 0.85, 1.18) if is_tire else log_uniform(rng, 0.65, 1.35))
        sprite = stock.draw(rng, bool(is_tire))
        reach = max([np.linalg.norm(o - sprite.origin, axis=1).max() for o in sprite.outlines], default=0)
        radius = diameter * max(0.55, 0.8 * reach / sprite.px_per_unit)
        places = floats(rng.random((8, 2))) * size
        spots = as_boxes(np.hstack([places - radius, places + radius]))
        free = np.flatnonzero(intersections(spots, taken).sum(axis=1) == 0)
        if not len(free):
            continue
        centre, spot, other = places[free[0]], spots[free[:1]], rng.random()
        taken = np.concatenate([taken, spot])
        if not is_tire and other < 0.08:
            before, image = image, cover.caption(rng, image, centre, diameter)
            visible = visible * shares((before == image).all(axis=2), boxes)
        elif not is_tire and other < 0.14:
            _transplant(rng, image, centre, diameter)
        else:
            new_boxes, showing = paste(rng, image, sprite, centre, diameter, overgrown=rng.random() < 0.22)
            boxes, visible = np.concatenate([boxes, new_boxes]), np.concatenate([visible, showing])
        if not is_tire:
            decoy_boxes = np.concatenate([decoy_boxes, spot])
        if rng.random() < 0.2:
            cover.strands(rng, image, centres(spot)[0], diameter)
    if rng.random() < 0.25:
        image = cover.shadow(rng, image, diameter_px)
    inside = clip(boxes, *size)
    visible = visible * areas(inside) / areas(boxes)
    keep = visible > 0.03
    image, inside = camera.filmed(rng, image, harshness), inside[keep]
    return Scene(image, inside, (visible[keep] < MIN_VISIBLE) | faint(image, inside), decoy_boxes)

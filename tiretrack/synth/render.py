"""Splats solids into a sprite, with sun, skylight, and their shadows on each other and the ground."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from tiretrack.synth.solids import Floats, Solid, floats, joined, tilt

POINT_SPACING_PX = 0.68
"""Points this close leave no pixel of a surface empty."""

SKY_DIRECTIONS = 7


@dataclass(frozen=True)
class Sprite:
    layers: Floats
    """Linear RGB times coverage, then how much of the ground's light is lost to coverage and shadow."""
    origin: Floats
    """The pixel of the solids' origin."""
    px_per_unit: float
    outlines: list[Floats]
    """Each tire's convex hull in pixels, hidden parts included."""
    visible: Floats
    """The share of each tire that nothing else hides."""


def _lit(points: Floats, targets: Floats, towards: Floats, cell: float) -> Floats:
    """How much light from one direction reaches each target, by a shadow map of the points."""
    frame = tilt(np.degrees(np.arccos(towards[2])), np.arctan2(towards[1], towards[0])).T / np.float32(cell)
    casters, receivers = frame @ points.T, frame @ targets.T
    low = casters[:2].min(axis=1, keepdims=True) - 1
    x, y = (casters[:2] - low).astype(np.int32)
    width, height = int(x.max()) + 2, int(y.max()) + 2
    nearest = np.full(width * height, -1e9, np.float32)
    np.maximum.at(nearest, y * width + x, casters[2])
    x, y = (receivers[:2] - low).astype(np.int32)
    gap = nearest[y.clip(0, height - 1) * width + x.clip(0, width - 1)] - receivers[2]
    return floats(np.clip(1.6 - gap * 0.6, 0, 1))


def render(rng: Generator, solids: list[Solid], px_per_unit: float) -> Sprite:
    """Photograph the solids from a random, mostly vertical, viewpoint in random weather."""
    camera = tilt(min(abs(rng.normal(0, 20)), 50), rng.uniform(0, 2 * np.pi))
    sun = tilt(rng.uniform(5, 58), rng.uniform(0, 2 * np.pi))[:, 2]
    sunshine = rng.choice([rng.uniform(0, 0.2), rng.uniform(0.45, 0.88)])
    cloud = joined(solids)
    owner = np.repeat(np.arange(len(solids)), [len(solid.points) for solid in solids])
    above = cloud.points[:, 2] >= 0
    seen = (camera.T * np.float32(px_per_unit)) @ cloud.points.T

    few = cloud.points[::37]
    shadows = (few - sun * few[:, 2:].clip(0) / sun[2]) @ camera * px_per_unit
    extent = np.concatenate([seen[:2, ::37].T, shadows[:, :2]])
    low = np.floor(extent.min(axis=0) - 0.3 * px_per_unit)
    width, height = (extent.max(axis=0) + 0.3 * px_per_unit - low).astype(int)
    x, y = (seen[:2] - floats(low)[:, None]).astype(np.int32)
    pixel = y.clip(0, height - 1) * width + x.clip(0, width - 1)
    nearest = np.full(width * height, -1, np.int64)
    depth_then_index = (((seen[2] + 1e4) * 16).astype(np.int64) << 32) | np.arange(len(pixel))
    np.maximum.at(nearest, pixel, np.where(above, depth_then_index, -1))
    covered = nearest >= 0
    front = nearest[covered] & 0xFFFFFFFF

    eye = camera[:, 2]
    normals = cloud.normals[front]
    backside = normals @ eye < -0.15
    normals[backside] *= -1
    cell = max(2.2 / px_per_unit, 0.03)
    rows, columns = np.mgrid[1.5:height:3, 1.5:width:3]
    ground = floats(np.stack([columns + low[0], rows + low[1], 0 * rows], -1)).reshape(-1, 3) @ camera.T
    ground = (ground - eye * ground[:, 2:] / eye[2]) / np.float32(px_per_unit)
    targets = np.concatenate([cloud.points[front] + normals * np.float32(cell), ground])
    casters = cloud.points[above][:: max(3, int(cell * px_per_unit) ** 2)]
    count = len(front)

    sky, open_ground = np.zeros(count, np.float32), np.zeros(len(ground), np.float32)
    start = rng.uniform(0, 2 * np.pi)
    for index in range(SKY_DIRECTIONS):
        towards = tilt(np.degrees(np.arcsin(np.sqrt((index + 0.5) / SKY_DIRECTIONS))), start + 2.4 * index)[
            :, 2
        ]
        lit = _lit(casters, targets, towards, cell) / SKY_DIRECTIONS
        sky += lit[:count] * (normals @ towards * 1.3 + 0.15).clip(0)
        open_ground += lit[count:]
    sunlit = _lit(casters, targets, sun, cell)

    halfway = (sun + eye) / np.linalg.norm(sun + eye)
    glint = (normals @ halfway).clip(0) ** rng.uniform(4, 30) * (sunshine * sunlit[:count] + 0.3 * sky)
    bounce = rng.uniform(0.02, 0.15) * (0.3 + sky)
    tint = floats(np.exp(np.array([-1, 0, 1]) * rng.uniform(0, 0.25)))
    direct = sunshine * sunlit[:count] * (normals @ sun).clip(0) / sun[2]
    light = ((1 - sunshine) * sky + bounce)[:, None] * tint + direct[:, None]
    gloss, inside = floats([(solid.gloss, solid.inside) for solid in solids])[owner[front]].T
    albedo = cloud.albedo[front] * np.where(backside, inside, 1)[:, None]

    def on_ground(values: Floats, softness: float) -> Floats:
        small = cv2.GaussianBlur(values.reshape(rows.shape), (0, 0), softness * px_per_unit / 3)
        return floats(cv2.resize(small, None, fx=3, fy=3, interpolation=cv2.INTER_LINEAR))

    shade = sunshine * on_ground(1 - sunlit[count:], rng.uniform(0.012, 0.03))
    shade += (1 - sunshine) * on_ground(1 - open_ground, 0.05)
    shade = np.pad(shade, ((0, 2), (0, 2)))[:height, :width]
    border = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) for n in (height, width)))
    layers = np.zeros((height * width, 4), np.float32)
    layers[:, 3] = (shade * np.clip(border / (0.25 * px_per_unit), 0, 1)).ravel() * rng.uniform(0.7, 0.98)
    layers[covered] = np.column_stack([albedo * light + (gloss * glint)[:, None], np.ones(count)])

    outlines, visible = [], []
    shown = np.bincount(owner[front], minlength=len(solids))
    ends = np.cumsum([len(solid.points) for solid in solids])
    for index, solid in enumerate(solids):
        if solid.is_tire:
            own = slice(ends[index] - len(solid.points), ends[index])
            alone = np.zeros(width * height, bool)
            alone[pixel[own][above[own]]] = True
            places = floats(seen[:2, own].T[above[own]][::11] - low)
            outlines.append(floats(cv2.convexHull(np.ascontiguousarray(places))[:, 0]))
            visible.append(shown[index] / alone.sum())
    smooth = cv2.GaussianBlur(layers.reshape(height, width, 4), (3, 3), 0.5)
    return Sprite(floats(smooth), floats(-low), px_per_unit, outlines, floats(visible))

"""A drawn street with its houses and yards, and the flight over it that makes `sample_videos/`.

Run `python -m tiretrack.synth.neighbourhood FOLDER` to write video.mp4, video.SRT and gt.json there.
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import typer

from tiretrack.boxes import as_boxes
from tiretrack.geo.camera import TIRE_M
from tiretrack.synth import buildings
from tiretrack.synth.drawing import Area, Canvas, corners
from tiretrack.synth.flight import Camera, Ground, Plan, Roof, fly
from tiretrack.synth.scenes import paste_lookalike, paste_tires

WIDTH_M, HEIGHT_M, CM_PER_PX = 64, 50, 1.4
EARTH, GRASS, DRY_GRASS, CONCRETE = (172, 140, 106), (96, 120, 62), (146, 142, 88), (178, 173, 162)
STREET_M = (22, 28)
LOTS_M = (0, 10, 20.5, 32, 42, 53, 64)
"""Where one lot ends and the next begins, on both sides of the street."""

HOUSES: tuple[tuple[Area, Callable[[Canvas, Area], None]], ...] = (
    ((1, 6, 9, 16.5), buildings.sheet_roof),
    ((11, 4.5, 18.5, 14.5), buildings.tiled_roof),
    ((33, 8, 39.5, 16), buildings.slab_roof),
    ((44.5, 3.5, 52, 13.5), buildings.tiled_roof),
    ((54, 7, 62, 17), buildings.sheet_roof),
    ((2, 33, 9, 44), buildings.tiled_roof),
    ((11, 35.5, 17.5, 44), buildings.sheet_roof),
    ((22.5, 34.5, 30.5, 44), buildings.tiled_roof),
    ((43, 35, 49.5, 43), buildings.sheet_roof),
    ((54.5, 34, 62, 44), buildings.slab_roof),
)
PAVED: tuple[Area, ...] = ((10, 14.5, 16, 20), (42, 13.5, 53, 20), (20.5, 30, 27, 34.5), (42, 30, 48, 35))
TREES = (
    (23.5, 6.5, 2.6),
    (30.3, 18, 1.2),
    (40, 4.5, 1.9),
    (35, 43.5, 2.7),
    (19, 29.2, 1.5),
    (55, 20.8, 1.7),
    (51.5, 45.5, 2),
)
TANKS = ((38.2, 9.4), (12.6, 42.3), (48.2, 41.5), (56, 35.6), (50.8, 15.3))
TIRES = (
    (26.5, 13, 4),
    (23, 17.4, 1),
    (29, 9, 1),
    (18.3, 17.6, 1),
    (35.2, 13.6, 1),
    (40.6, 18.4, 1),
    (46, 17, 1),
    (27.5, 22.8, 1),
    (44.5, 29, 1),
    (37.5, 35, 3),
    (34, 38.5, 1),
    (29.6, 32.2, 1),
    (14, 32.6, 1),
    (51.4, 33, 1),
)
"""Where they lie, and how many are heaped there."""
LOOKALIKES = (
    ("bucket", 12, 16.3, 0.33),
    ("bucket", 48.4, 15, 0.33),
    ("bucket", 23.8, 33, 0.33),
    ("bucket", 34.4, 9.8, 0.33),
    ("pot", 43.3, 18.6, 0.45),
    ("pot", 44.1, 15, 0.4),
    ("pot", 21.8, 31.3, 0.45),
    ("drum", 19.3, 37.5, 0.58),
    ("manhole", 33, 25.3, 0.7),
    ("hose", 46.2, 32.6, 0.55),
    ("junk", 24.2, 11.6, 0.6),
    ("junk", 39.6, 38, 0.6),
)
"""Kind, place and diameter."""
PLAN = Plan([(17, 17), (47, 17), (47, 33), (17, 33)], height_m=20, speed_m_s=5)


def neighbourhood(seed: int = 0) -> Ground:
    rng = np.random.default_rng(seed)
    canvas = Canvas(WIDTH_M, HEIGHT_M, CM_PER_PX, rng)
    _street(canvas)
    for left, right in pairwise(LOTS_M):
        _yard(canvas, (left, 0, right, STREET_M[0] - 2))
        _yard(canvas, (left, STREET_M[1] + 2, right, HEIGHT_M))
    for area in PAVED:
        _paving(canvas, area, 1.5)
    _walls(canvas)
    for area, roof in HOUSES:
        canvas.shadow(corners(area), buildings.HOUSE_M)
        roof(canvas, area)
    for tank in TANKS:
        buildings.water_tank(canvas, tank)
    buildings.car(canvas, (39.5, 23.1), (168, 44, 44))
    buildings.car(canvas, (24, 26.9), (214, 216, 218))
    for x, y, radius in TREES:
        buildings.tree(canvas, (x, y), radius)
    px = canvas.px_per_m
    for kind, x, y, diameter in LOOKALIKES:
        paste_lookalike(canvas.image, (x * px, y * px), diameter * px, rng, kind)
    boxes = [paste_tires(canvas.image, (x * px, y * px), TIRE_M * px, rng, count) for x, y, count in TIRES]
    cv2.GaussianBlur(canvas.image, (0, 0), 0.5, canvas.image)
    roofs = tuple(Roof((a * px, b * px, c * px, d * px), buildings.HOUSE_M) for (a, b, c, d), _ in HOUSES)
    return Ground(canvas.image, CM_PER_PX, as_boxes(np.vstack(boxes)), roofs=roofs)


def _street(canvas: Canvas) -> None:
    north, south = STREET_M
    road = (0, north, WIDTH_M, south)
    canvas.surface(road, (112, 111, 110), 0.05, keep=0.92)
    for left, top in canvas.rng.uniform((0, north + 1), (WIDTH_M - 4, south - 2.5), (5, 2)):
        canvas.surface((left, top, left + canvas.rng.uniform(1, 3.5), top + 1.2), (97, 97, 98), 0.04)
    for start in canvas.rng.uniform((0, north), (WIDTH_M, south), (22, 2)):
        canvas.line(
            start + np.cumsum(canvas.rng.normal((0.08, 0), 0.09, (25, 2)), axis=0), (80, 79, 78), 0.015
        )
    for left in range(1, WIDTH_M - 2, 5):
        stripe = (left, (north + south) / 2 - 0.06, left + 2, (north + south) / 2 + 0.06)
        canvas.paint(stripe, (214, 186, 92), 1, 0.7 + 0.3 * canvas.mottle(stripe, 0.3))
    rows = np.linspace(-1, 1, len(canvas.part(road)))[:, None]
    canvas.paint(road, EARTH, 0.9, rows**8 * (0.5 + 0.3 * canvas.mottle(road, 2)))
    for top, kerb in ((north - 2, north), (south, south)):
        _paving(canvas, (0, top, WIDTH_M, top + 2), 2)
        canvas.shadow(corners((0, kerb - 0.07, WIDTH_M, kerb + 0.07)), 0.25)
        canvas.surface((0, kerb - 0.07, WIDTH_M, kerb + 0.07), (206, 202, 192))


def _paving(canvas: Canvas, area: Area, slab_m: float) -> None:
    left, top, right, bottom = area
    canvas.surface(area, CONCRETE, 0.05)
    for x in np.arange(left, right - 0.1, slab_m):
        for y in np.arange(top, bottom - 0.1, slab_m):
            slab = (x, y, min(x + slab_m, right), min(y + slab_m, bottom))
            canvas.paint(slab, CONCRETE, canvas.rng.normal(1, 0.08), 0.4)
            canvas.line(corners(slab)[[3, 0, 1]], (132, 128, 118), 0.015)
    canvas.patches(area, GRASS, 0.02, size_m=0.8)


def _yard(canvas: Canvas, area: Area) -> None:
    canvas.surface(area, EARTH, 0.07)
    canvas.patches(area, DRY_GRASS, 0.55, rough=0.1)
    canvas.patches(area, GRASS, canvas.rng.uniform(0.35, 0.7))


def _walls(canvas: Canvas) -> None:
    """Between the lots, and along the street with a gap for each gate."""
    for top, bottom, front in (
        (0, STREET_M[0] - 2, STREET_M[0] - 2),
        (STREET_M[1] + 2, HEIGHT_M, STREET_M[1] + 2),
    ):
        for left, right in pairwise(LOTS_M):
            buildings.wall(canvas, (left + 3.5, front - 0.08, right, front + 0.08))
            buildings.wall(canvas, (left, top, left + 0.16, bottom))


def write_sample(folder: Path) -> None:
    """Write video.mp4, video.SRT and gt.json in FOLDER."""
    fly(neighbourhood(), PLAN, Camera()).write(folder / "video.mp4", crf=31, every=5, preset="medium")


if __name__ == "__main__":
    typer.run(write_sample)

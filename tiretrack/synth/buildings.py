"""Roofs, walls, water tanks, cars and trees, seen from above."""

import numpy as np
from numpy.typing import ArrayLike

from tiretrack.synth.drawing import SHADOW, Area, Canvas, Colour, corners, ring

HOUSE_M = 2.8


def _grid(canvas: Canvas, area: Area) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's metres from the area's left and top."""
    rows, columns = canvas.part(area).shape[:2]
    x, y = np.meshgrid(np.arange(columns), np.arange(rows))
    return x / canvas.px_per_m, y / canvas.px_per_m


def _pieces(canvas: Canvas, across: np.ndarray, along: np.ndarray) -> np.ndarray:
    """A random number for each tile or sheet."""
    return canvas.rng.standard_normal((97, 97))[across.astype(int) % 97, along.astype(int) % 97]


def tiled_roof(canvas: Canvas, area: Area) -> None:
    """Clay tiles on four slopes."""
    x, y = _grid(canvas, area)
    to_eaves = np.stack([x, y, x.max() - x, y.max() - y])
    slope, up = to_eaves.argmin(axis=0), to_eaves.min(axis=0)
    across = np.where(slope % 2, x, y) / 0.22
    tone = 0.86 + 0.17 * np.sin(2 * np.pi * across) - 0.2 * (up / 0.36 % 1 > 0.85)
    tone += 0.055 * _pieces(canvas, across, up / 0.36)
    ridge = np.sort(to_eaves, axis=0)[1] - up < 0.14
    tone = np.where(ridge, 1.05, tone * np.array([1.12, 1.04, 0.78, 0.86])[slope])
    canvas.paint(area, np.array([200, 118, 80]) + canvas.rng.normal(0, 4, 3), tone)
    canvas.paint(area, (96, 78, 66), tone, 0.15 + 0.17 * canvas.mottle(area, 2.5, keep=0.8))


def sheet_roof(canvas: Canvas, area: Area) -> None:
    """Weathered corrugated sheets on two slopes."""
    x, y = _grid(canvas, area)
    tone = (
        0.92
        + 0.09 * np.sin(2 * np.pi * y / 0.18)
        + 0.05 * _pieces(canvas, y / 1.08, x / (x.max() / 4 + 0.01))
    )
    tone = np.where(abs(x - x.max() / 2) < 0.12, 1.05, tone * np.where(x < x.max() / 2, 1.06, 0.88))
    canvas.paint(area, (176, 175, 170), tone)
    canvas.paint(area, (104, 98, 90), tone, 0.25 + 0.2 * canvas.mottle(area, 2.5, keep=0.8))


def slab_roof(canvas: Canvas, area: Area) -> None:
    """Bare concrete behind a parapet."""
    canvas.surface(area, (196, 188, 174))
    left, top, right, bottom = inner = (area[0] + 0.18, area[1] + 0.18, area[2] - 0.18, area[3] - 0.18)
    canvas.surface(inner, (168, 163, 152))
    canvas.paint(inner, (110, 106, 98), 1, 0.15 + 0.22 * canvas.mottle(inner, 2.5))
    canvas.shadow([(left, bottom - 0.2), (left, top), (left - 0.02, top)], 0.5)
    canvas.shadow([(right - 0.2, top), (left, top), (left, top - 0.02)], 0.5)


def wall(canvas: Canvas, area: Area) -> None:
    canvas.shadow(corners(area), 1.7)
    canvas.surface(area, (205, 197, 182), 0.08)


def water_tank(canvas: Canvas, centre: ArrayLike) -> None:
    """The blue kind with a stepped lid."""
    canvas.shadow(ring(centre, 0.66), 0.9)
    for radius, tone in ((0.72, 0.8), (0.66, 1.0), (0.46, 1.08), (0.2, 1.16)):
        for shift, light in ((0.06, 0.7), (-0.04, 1.2), (0, 1)):
            canvas.polygon(ring(centre + SHADOW * shift, radius), np.array([52, 118, 190]) * tone * light)


def car(canvas: Canvas, centre: ArrayLike, colour: Colour) -> None:
    """Facing east."""

    def panel(length: float, width: float, ahead: float, squareness: float) -> np.ndarray:
        round_ = ring((0, 0), 1, 60)
        return (
            np.sign(round_) * abs(round_) ** (2 / squareness) * (length / 2, width / 2) + centre + (ahead, 0)
        )

    canvas.shadow(panel(4.1, 1.72, 0, 6), 1.2)
    canvas.polygon(panel(0.16, 2, 0.65, 4), np.array(colour) * 0.8)
    for step, tone in enumerate((0.6, 0.8, 0.92, 1)):
        canvas.polygon(panel(4.1 - 0.09 * step, 1.72 - 0.07 * step, 0, 5), np.array(colour) * tone)
    canvas.polygon(panel(2.7, 1.5, -0.3, 5), (44, 54, 64))
    canvas.polygon(panel(1.65, 1.2, -0.42, 9), np.array(colour) * 1.06)


def tree(canvas: Canvas, centre: ArrayLike, radius_m: float) -> None:
    """Clumps of leaves, each lighter on the side of the sun."""
    rng = canvas.rng
    green = np.array([74, 104, 48]) + rng.normal(0, 5, 3)
    canvas.shadow(ring(centre, radius_m * rng.uniform(0.85, 1.08, 70), 70), 1.2 * radius_m, upright=False)
    canvas.polygon(ring(centre, radius_m * rng.uniform(0.7, 0.9, 40)), green * 0.4)
    sun = -SHADOW / np.hypot(*SHADOW)
    for reach in np.sqrt(np.linspace(0.8, 0, int(13 * radius_m**2) + 4)):
        bearing = rng.uniform(0, 2 * np.pi)
        offset = reach * np.array([np.cos(bearing), np.sin(bearing)])
        for leaf in rng.normal(0, 0.17, (70, 2)):
            tone = 0.95 + 0.28 * offset @ sun + 1.1 * leaf @ sun + rng.normal(0, 0.1)
            canvas.polygon(
                ring(centre + offset * radius_m + leaf, rng.uniform(0.03, 0.09, 5), 5), green * tone
            )

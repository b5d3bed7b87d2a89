"""Tires: their shapes, their wear, what collects in them, and how they come to rest."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tiretrack.synth import colours
from tiretrack.synth.solids import Floats, Lathe, Solid, floats, joined, litter, lump, noise, tilt

# Share, then the ranges of diameter, hole against diameter, width against diameter, and squareness.
KINDS = {
    "car": (0.68, (0.9, 1.1), (0.52, 0.7), (0.26, 0.36), (2.6, 4.5)),
    "truck": (0.15, (1.05, 1.35), (0.44, 0.57), (0.24, 0.33), (2.4, 3.6)),
    "motorcycle": (0.17, (0.85, 1.05), (0.68, 0.81), (0.12, 0.2), (2.0, 2.5)),
}


@dataclass(frozen=True)
class Casing:
    radius: float
    hole: float
    half_width: float
    squareness: float

    @classmethod
    def random(cls, rng: Generator) -> "Casing":
        _, *ranges = list(KINDS.values())[rng.choice(len(KINDS), p=[kind[0] for kind in KINDS.values()])]
        diameter, hole, width, squareness = (rng.uniform(*span) for span in ranges)
        return cls(diameter / 2, diameter * hole / 2, diameter * width / 2, squareness)

    def profile(self, rng: Generator) -> Floats:
        """A superellipse from the upper bead, over the tread, to the lower bead."""
        bead = rng.uniform(0.66, 0.8) * np.pi
        arc = np.linspace(bead, -bead, 41)
        out, up = (
            np.sign(wave) * np.abs(wave) ** (2 / self.squareness) for wave in (np.cos(arc), np.sin(arc))
        )
        radius = np.interp(out, [out.min(), 1], [self.hole, self.radius])
        return floats(np.stack([radius, up * self.half_width], 1))


def rubber(rng: Generator) -> Floats:
    """Black, sun-greyed, dust-pale, muddy, white or painted."""
    bluish = floats(np.exp(np.array([-1, 0, 1.2]) * rng.uniform(-0.03, 0.22)))
    choices = [
        colours.grey(rng, 0.015, 0.05) * bluish,
        colours.grey(rng, 0.05, 0.15) * bluish,
        colours.grey(rng, 0.13, 0.3),
        colours.earth(rng) * 0.45,
        colours.grey(rng, 0.35, 0.7),
        colours.paint(rng) * 0.6 + 0.03,
    ]
    return floats(choices[rng.choice(6, p=[0.37, 0.38, 0.11, 0.09, 0.025, 0.025])])


def _skin(rng: Generator, lathe: Lathe, casing: Casing, colour: Floats) -> Floats:
    up_wall = (lathe.radius - casing.hole) / (casing.radius - casing.hole)
    tread = np.clip((up_wall - rng.uniform(0.78, 0.93)) * 14, 0, 1)
    across = np.abs(lathe.height) / casing.half_width
    grooves = np.sin(across * rng.uniform(7, 16) + rng.uniform(0, 1) * np.sin(lathe.angle * 40)) > 0.6
    blocks = np.sin(lathe.angle * rng.integers(24, 64) + across * rng.uniform(0, 8)) > 0.5
    depth = rng.uniform(0, 0.75)
    shade = 1 - depth * tread * (grooves | (blocks & (across > rng.uniform(0, 0.9))))
    shade = shade * np.exp(rng.uniform(0, 0.22) * noise(rng, (lathe.shape[0], 1), (30, 1)))
    shade = shade * (1 + (up_wall < rng.uniform(0.05, 0.25)) * rng.uniform(-0.4, 0.8))
    if rng.random() < 0.3:
        words = np.sin(lathe.angle * 2 + rng.uniform(0, 6)) > rng.uniform(-0.2, 0.7)
        letters = noise(rng, lathe.shape, (16, 70)) > 0.2
        shade = shade * (1 + (words & letters & (np.abs(up_wall - 0.5) < 0.15)) * rng.exponential(0.8))
    skin = lathe.mottled(rng, colour, rng.uniform(0.02, 0.28)) * floats(shade)[..., None]
    if rng.random() < 0.6:
        dirt = rng.uniform(-0.4, 0.35) + tread * rng.uniform(-0.2, 0.6)
        dirt = dirt + 0.25 * noise(rng, lathe.shape, (4, 6)) + 0.1 * noise(rng, lathe.shape, (20, 50))
        dust = colours.earth(rng) if rng.random() < 0.65 else colours.grey(rng, 0.1, 0.35)
        skin += np.clip(dirt, 0, 0.8)[..., None] * (dust * rng.uniform(0.4, 1) - skin)
    return floats(skin)


def rim(rng: Generator, casing: Casing, step: float) -> Solid:
    hole, top = casing.hole, casing.half_width
    hub = top * rng.uniform(-0.5, 0.8)
    lathe = Lathe([(hole * 0.15, hub), (hole * 0.5, hub), (hole * 0.85, top * 0.1), (hole * 1.03, top)], step)
    metal = colours.grey(rng, 0.08, 0.7) if rng.random() < 0.7 else colours.earth(rng)
    slots = np.sin(lathe.angle * rng.integers(4, 13)) > rng.uniform(-0.2, 0.8)
    slots = slots & (np.abs(lathe.radius / hole - 0.65) < rng.uniform(0.05, 0.2))
    return lathe.solid(lathe.mottled(rng, metal, 0.2) * np.where(slots, 0.08, 1)[..., None])


def tire(rng: Generator, casing: Casing, colour: Floats, step: float) -> Solid:
    """A tire lying flat, centred on the origin."""
    lathe = Lathe(casing.profile(rng), step)
    solid = lathe.solid(_skin(rng, lathe, casing, colour), rng.uniform(0, 0.1), rng.uniform(0.2, 0.8))
    if rng.random() < 0.06:
        solid = joined([solid, rim(rng, casing, step)])
    squash = rng.uniform(0.92, 1)
    solid = replace(solid, points=solid.points * floats([1, squash, 1]), is_tire=True)
    turn = rng.uniform(0, 2 * np.pi)
    return solid.moved(floats([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]]))


def scraps(rng: Generator, radius: float, step: float) -> Solid:
    """A plant, dead leaves, rubbish or a stone."""
    kind = rng.integers(4)
    if kind == 3:
        return lump(rng, rng.uniform(0.3, 0.9, 3) * radius, colours.plastic(rng), step)
    tones = [(colours.leaf, colours.earth, colours.plastic)[kind](rng) for _ in range(3)]
    return litter(rng, radius, tones, rng.uniform(0.04, 0.12), int(rng.integers(4, 60)), step)


def _contents(rng: Generator, casing: Casing, step: float) -> list[Solid]:
    kind = rng.random()
    if kind < 0.5:
        return []
    if kind < 0.7:
        return [scraps(rng, casing.hole * 0.8, step).moved(by=(0, 0, casing.half_width))]
    level = casing.half_width * rng.uniform(0.2, 1.4)
    lathe = Lathe([(0, level), (casing.hole * 1.25, level)], step)
    fill = colours.water(rng) if kind < 0.9 else colours.earth(rng)
    return [lathe.solid(lathe.mottled(rng, fill, rng.uniform(0, 0.3)))]


def _grounded(solid: Solid) -> Solid:
    return solid.moved(by=(0, 0, -solid.points[:, 2].min()))


def single(rng: Generator, step: float) -> list[Solid]:
    """One tire: flat, half sunk, leaning or upright."""
    casing = Casing.random(rng)
    solid = tire(rng, casing, rubber(rng), step)
    pose = rng.random()
    if pose < 0.68:
        sunk = casing.half_width * rng.choice([0, rng.uniform(0, 1.2)], p=[0.8, 0.2])
        lying = _grounded(solid.moved(tilt(rng.uniform(0, 7)))).moved(by=(0, 0, -sunk))
        return [lying, *_contents(rng, casing, step)]
    return [_grounded(solid.moved(tilt(rng.uniform(10, 62) if pose < 0.975 else rng.uniform(62, 90))))]


def stack(rng: Generator, step: float) -> list[Solid]:
    casing, colour, slip = Casing.random(rng), rubber(rng), rng.uniform(0.01, 0.12)
    return [
        tire(rng, casing, colour * rng.uniform(0.7, 1.4), step).moved(
            tilt(rng.uniform(0, 5)), (*rng.normal(0, slip, 2), casing.half_width * (2 * level + 1))
        )
        for level in range(rng.integers(2, 5))
    ]


def row(rng: Generator, step: float) -> list[Solid]:
    """Tires side by side, fallen on each other like dominoes, or standing."""
    casing, colour, count = Casing.random(rng), rubber(rng), rng.integers(2, 7)
    lean = rng.choice([0, rng.uniform(18, 55), rng.uniform(55, 90)], p=[0.45, 0.43, 0.12])
    gap = 2 * casing.half_width / np.sin(np.radians(lean)) if lean else 2 * casing.radius
    solids = []
    for index in range(count):
        solid = tire(rng, casing, colour * rng.uniform(0.6, 1.6), step).moved(tilt(lean + rng.normal(0, 3)))
        solids.append(
            _grounded(solid).moved(by=((index - (count - 1) / 2) * gap * 1.05, rng.normal(0, 0.05), 0))
        )
    return solids


def heap(rng: Generator, step: float, count: int) -> list[Solid]:
    """Tires dropped one by one, each settling at the lowest of a few tilts."""
    reach, cell = rng.uniform(0.36, 0.62) * np.sqrt(count), 0.08
    side = int(2 * (reach + 1.2) / cell) + 2
    floor = np.zeros((side, side), np.float32)
    colour, alike, tries = rubber(rng), rng.choice([0.4, 0.9]), rng.integers(2, 9)

    def cells(points: Floats) -> tuple[np.ndarray, ...]:
        return tuple((points[:, :2] / cell + side / 2).astype(np.intp).T)

    solids = []
    for _ in range(count):
        tone = colour * rng.uniform(0.6, 1.6) if rng.random() < alike else rubber(rng)
        solid = tire(rng, Casing.random(rng), tone, step)
        bearing = rng.uniform(0, 2 * np.pi)
        place = floats([np.cos(bearing), np.sin(bearing), 0]) * np.float32(reach * np.sqrt(rng.random()))
        few = solid.points[::23]
        turns = [
            tilt(rng.uniform(0, 55) if attempt else 3, rng.uniform(0, 2 * np.pi)) for attempt in range(tries)
        ]
        posed = [few @ turn.T + place for turn in turns]
        lifts = [float((floor[cells(points)] - points[:, 2]).max()) for points in posed]
        best = int(np.argmin(np.array(lifts) + rng.uniform(0, 0.15, tries)))
        np.maximum.at(floor, cells(posed[best]), posed[best][:, 2] + np.float32(lifts[best] - 0.1))
        solids.append(solid.moved(turns[best], place + floats([0, 0, lifts[best]])))
    for _ in range(rng.poisson(count * 0.15)):
        place = floats([[*rng.uniform(-reach, reach, 2), 0]])
        solids.append(
            scraps(rng, 0.35, step).moved(by=place[0] + floats([0, 0, floor[cells(place)][0] + 0.1]))
        )
    return solids


def any_group(rng: Generator, step: float) -> list[Solid]:
    kind = rng.random()
    if kind < 0.57:
        return single(rng, step)
    if kind < 0.67:
        return stack(rng, step)
    if kind < 0.75:
        return row(rng, step)
    return heap(rng, step, int(rng.integers(2, 7) if kind < 0.89 else rng.integers(7, 26)))

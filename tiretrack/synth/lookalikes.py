"""Round and dark things that are not discarded tires. They go through the same renderer as tires do."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from tiretrack.synth import colours, tires
from tiretrack.synth.solids import Floats, Lathe, Solid, floats, litter, lump, ring, rod, tilt


def _turned(rng: Generator, profile: list[tuple[float, float]], colour: Floats, step: float) -> Solid:
    lathe = Lathe(profile, step)
    return lathe.solid(lathe.mottled(rng, colour, rng.uniform(0, 0.25)), rng.uniform(0, 0.15))


def _vessel(
    rng: Generator, step: float, colour: Floats, depth: float, lip: float, fill: Floats | None
) -> list[Solid]:
    base = 0.5 * rng.uniform(0.62, 1) - lip
    wall = [(0, 0.02), (base, 0.02), (0.5 - lip, depth), (0.5, depth), (0.5, depth - 0.04), (base + lip, 0)]
    parts = [_turned(rng, wall, colour, step)]
    if fill is not None:
        full = rng.uniform(0.15, 0.92)
        edge = base + (0.5 - lip - base) * full
        parts.append(_turned(rng, [(0, depth * full), (edge, depth * full)], fill, step))
    return parts


def bucket(rng: Generator, step: float) -> list[Solid]:
    fill = [None, colours.water(rng), colours.plastic(rng)][rng.choice(3, p=[0.45, 0.4, 0.15])]
    parts = _vessel(rng, step, colours.plastic(rng), rng.uniform(0.25, 1.2), rng.uniform(0.015, 0.05), fill)
    if fill is None and rng.random() < 0.2:
        return [parts[0].moved(tilt(rng.uniform(60, 95)), (-0.4, 0, 0.45))]
    return parts


def pot(rng: Generator, step: float) -> list[Solid]:
    depth, soil = rng.uniform(0.4, 0.9), colours.earth(rng) * rng.uniform(0.1, 0.6)
    parts = _vessel(rng, step, colours.plastic(rng), depth, rng.uniform(0.02, 0.07), soil)
    greens = [colours.leaf(rng), colours.leaf(rng)]
    plant = litter(
        rng, rng.uniform(0.15, 0.5), greens, rng.uniform(0.05, 0.2), int(rng.integers(3, 70)), step
    )
    return [*parts, plant.moved(by=(0, 0, depth + 0.1))]


def drum(rng: Generator, step: float) -> list[Solid]:
    colour, depth = colours.plastic(rng), rng.uniform(1, 1.6)
    if rng.random() < 0.5:
        return _vessel(rng, step, colour, depth, rng.uniform(0.015, 0.04), colours.water(rng))
    lid = _turned(rng, [(0, depth - 0.04), (0.46, depth - 0.04)], colours.plastic(rng), step)
    return [_turned(rng, [(0.46, depth - 0.04), (0.47, depth), (0.5, depth), (0.5, 0)], colour, step), lid]


def tank(rng: Generator, step: float) -> list[Solid]:
    """A water tank with a stepped or ribbed lid, and often a hatch."""
    radii = np.sort(rng.uniform(0.08, 0.48, rng.integers(1, 4)))
    depth, colour = rng.uniform(0.5, 1), colours.plastic(rng)
    top = depth + 0.07 * len(radii)
    profile = [(0.0, top)]
    for index, radius in enumerate(radii):
        profile += [(radius, top - 0.07 * index - 0.02), (radius + 0.01, top - 0.07 * (index + 1))]
    lathe = Lathe([*profile, (0.5, depth - 0.03), (0.42, 0)], step)
    ribs = 1 + rng.choice([0, -0.4, 0.5]) * (np.sin(lathe.angle * rng.integers(4, 17)) > 0.8)
    parts = [
        lathe.solid(lathe.mottled(rng, colour, rng.uniform(0, 0.2)) * ribs[..., None], rng.uniform(0, 0.15))
    ]
    if rng.random() < 0.4:
        hatch = [(0, top + 0.02), (rng.uniform(0.08, 0.22), top + 0.02)]
        parts.append(_turned(rng, hatch, colours.plastic(rng), step).moved(by=(rng.choice([0, 0.15]), 0, 0)))
    return parts


def manhole(rng: Generator, step: float) -> list[Solid]:
    """A flat cover or drain in a flat collar: rings of colour with no relief."""
    lathe = Lathe([(0, 0.012), (0.5, 0.01)], step)
    cover, seam = rng.uniform(0.28, 0.48), rng.uniform(0, 0.03)
    iron = colours.grey(rng, 0.02, 0.25) if rng.random() < 0.6 else colours.earth(rng) * 0.5
    x, y = lathe.radius * np.cos(lathe.angle), lathe.radius * np.sin(lathe.angle)
    waves = [x, np.abs(x) + np.abs(y), lathe.radius + 0 * x][rng.integers(3)] * rng.uniform(30, 90)
    top = lathe.mottled(rng, iron, 0.15) * (1 - rng.uniform(0, 0.7) * (np.sin(waves) > 0))[..., None]
    albedo = np.where(
        lathe.radius[..., None] < cover, top, lathe.mottled(rng, colours.grey(rng, 0.1, 0.5), 0.15)
    )
    return [lathe.solid(albedo * np.where(np.abs(lathe.radius - cover) < seam, 0.2, 1)[..., None])]


def pipe(rng: Generator, step: float) -> list[Solid]:
    """A chimney, well or concrete ring: sharp-edged, pale and deep."""
    hole, depth = rng.uniform(0.37, 0.46), rng.uniform(0.5, 1.8)
    colour = colours.grey(rng, 0.2, 0.7) if rng.random() < 0.7 else colours.earth(rng)
    wall = _turned(rng, [(hole, 0), (hole, depth), (0.5, depth), (0.5, 0)], colour, step)
    return [wall, _turned(rng, [(0, depth * 0.7), (hole, depth * 0.7)], colours.grey(rng, 0.003, 0.03), step)]


def dish(rng: Generator, step: float) -> list[Solid]:
    bowl = _turned(
        rng, [(r, 0.5 * r * r) for r in np.linspace(0, 0.5, 8)], colours.grey(rng, 0.03, 0.8), step
    )
    dark = colours.grey(rng, 0.02, 0.4)
    arm, horn = rod((0.48, 0, 0.1), (0.25, 0, 0.6), 0.02, dark, step), lump(rng, [0.06] * 3, dark, step)
    turn = tilt(rng.uniform(10, 60))
    return [part.moved(turn, (0, 0, 0.6)) for part in (bowl, arm, horn.moved(by=(0.25, 0, 0.6)))]


def fan(rng: Generator, step: float) -> list[Solid]:
    """An air conditioner's case and grille."""
    case = lump(rng, [rng.uniform(0.52, 0.9), 0.55, 0.3], colours.grey(rng, 0.2, 0.8), step, 0.4)
    grille = _turned(rng, [(0, 0.63), (0.45, 0.62)], colours.grey(rng, 0.01, 0.1), step)
    hub = _turned(rng, [(0, 0.65), (rng.uniform(0.06, 0.18), 0.65)], colours.grey(rng, 0.05, 0.7), step)
    return [case.moved(by=(0, 0, 0.3)), grille, hub]


def hose(rng: Generator, step: float) -> list[Solid]:
    colour, thickness, slack = colours.plastic(rng), rng.uniform(0.008, 0.022), rng.uniform(0.03, 0.1)
    loops = [
        ring(rng.uniform(0.3, 0.5), thickness, colour, step).moved(
            tilt(rng.uniform(0, 8), rng.uniform(0, 6)), (*rng.normal(0, slack, 2), 0.05)
        )
        for _ in range(rng.integers(1, 7))
    ]
    return [*loops, rod((0.42, 0, 0.03), (rng.uniform(0.3, 0.9), 1.1, 0.03), thickness, colour, step)]


def bicycle(rng: Generator, step: float) -> list[Solid]:
    """A bicycle or motorcycle, lying or leaning."""
    colour, black, motor = colours.plastic(rng), colours.grey(rng, 0.015, 0.06), rng.random() < 0.35
    thickness = rng.uniform(0.06, 0.09) if motor else rng.uniform(0.02, 0.04)
    back, front, crank, seat, head = (
        (-0.8, 0, 0),
        (0.8, 0, 0),
        (-0.15, 0, 0),
        (-0.35, 0.75, 0),
        (0.55, 0.8, 0),
    )
    tubes = [(back, crank), (back, seat), (crank, seat), (crank, head), (seat, head), (head, front)]
    parts = [rod(a, b, 0.03, colour, step) for a, b in [*tubes, ((0.5, 0.95, -0.4), (0.5, 0.95, 0.4))]]
    parts.append(lump(rng, [0.18, 0.06, 0.1], black, step).moved(by=(-0.38, 0.9, 0)))
    for hub in (back, front):
        parts.append(ring(0.5 - thickness, thickness, black, step).moved(by=hub))
        parts.append(ring(0.48 - 2 * thickness, 0.012, colours.grey(rng, 0.05, 0.7), step).moved(by=hub))
    if motor:
        parts.append(lump(rng, [0.85, 0.35, 0.25], colour, step).moved(by=(-0.1, 0.5, 0)))
    turn = tilt(rng.choice([rng.uniform(0, 15), rng.uniform(30, 75)]), -np.pi / 2)
    return [part.moved(turn, (0, 0, 0.5)) for part in parts]


def car(rng: Generator, step: float) -> list[Solid]:
    """The flank of a vehicle as the edge of a wide lens sees it, with a wheel under its arch."""
    casing, colour = tires.Casing(0.5, rng.uniform(0.28, 0.35), 0.15, 3), colours.plastic(rng)
    wheel = replace(tires.tire(rng, casing, colours.grey(rng, 0.015, 0.05), step), is_tire=False)
    body = lump(rng, [1.3, 0.65, 0.3], colour, step, 0.45).moved(by=(rng.uniform(-0.5, 0.5), 0.55, -0.1))
    arch = (np.linalg.norm(body.points[:, :2], axis=1) < 0.58)[:, None]
    body = replace(
        body,
        points=floats(body.points - arch * np.array([0, 0, 0.35])),
        albedo=floats(np.where(arch, 0.005, body.albedo)),
    )
    turn = tilt(rng.uniform(35, 68), -np.pi / 2)
    return [part.moved(turn, (0, 0, 0.5)) for part in (wheel, tires.rim(rng, casing, step), body)]


def person(rng: Generator, step: float) -> list[Solid]:
    trunk = lump(rng, [0.45, 0.27, 0.8], colours.plastic(rng), step).moved(by=(0, 0, 0.9))
    return [trunk, lump(rng, [0.18, 0.2, 0.2], colours.plastic(rng) * 0.3, step).moved(by=(0, 0.04, 1.85))]


def junk(rng: Generator, step: float) -> list[Solid]:
    """Rubbish bags, stones and scraps."""
    black = rng.random() < 0.4
    return [
        (
            lump(rng, rng.uniform(0.2, 0.5, 3), colours.grey(rng, 0.012, 0.08), step, rng.uniform(0.6, 1))
            if black
            else tires.scraps(rng, 0.45, step)
        ).moved(by=(*rng.normal(0, 0.4, 2), 0.2))
        for _ in range(rng.integers(1, 7))
    ]


def slabs(rng: Generator, step: float) -> list[Solid]:
    """Benches, planks and crates, which from above resemble tires that stand upright."""
    half = np.array([rng.uniform(0.4, 0.75), rng.uniform(0.08, 0.28), rng.uniform(0.03, 0.2)])
    colour = colours.grey(rng, 0.015, 0.2) if rng.random() < 0.7 else colours.earth(rng) * 0.6
    gap, height, count = half[1] * rng.uniform(2.1, 3), rng.uniform(0.1, 0.6), rng.integers(1, 4)
    return [
        lump(rng, half, colour, step, 0.3).moved(by=(0, (index - (count - 1) / 2) * gap, height))
        for index in range(count)
    ]


def tangle(rng: Generator, step: float) -> list[Solid]:
    """Bare branches, roots or loose wire, whose loops and gaps can read as a heap."""
    colour = colours.plastic(rng) if rng.random() < 0.4 else colours.earth(rng) * rng.uniform(0.2, 1.5)
    thickness, parts = rng.uniform(0.01, 0.045), []
    for _ in range(rng.integers(3, 12)):
        bearings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(rng.normal(0, 0.4), 0.35, 7))
        path = (
            np.cumsum(np.column_stack([np.cos(bearings), np.sin(bearings), rng.normal(0, 0.2, 7)]), 0) * 0.2
        )
        path += (*rng.normal(0, 0.35, 2), rng.uniform(0.15, 0.6)) - path[3]
        parts += [rod(a, b, thickness, colour, step) for a, b in pairwise(path)]
    return parts


_MAKERS = {
    bucket: 5,
    pot: 3,
    drum: 2,
    tank: 3,
    manhole: 2,
    pipe: 1,
    dish: 1,
    fan: 1,
    hose: 1.5,
    bicycle: 1.5,
    car: 1,
    person: 0.5,
    junk: 2,
    slabs: 1.5,
    tangle: 1.5,
}
KINDS: dict[str, Callable[[Generator, float], list[Solid]]] = {make.__name__: make for make in _MAKERS}
_SHARES = np.array(list(_MAKERS.values()))


def any_group(rng: Generator, step: float) -> list[Solid]:
    """One look-alike, or a few vessels together, so that a cluster is no clue to a tire."""
    name = str(rng.choice(list(KINDS), p=_SHARES / _SHARES.sum()))
    solids = KINDS[name](rng, step)
    if name in ("bucket", "pot", "drum") and rng.random() < 0.2:
        for place in [(1.02, 0, 0), (0.5, 0.9, 0), (-0.5, 0.9, 0)][: rng.integers(1, 4)]:
            solids += [solid.moved(by=place) for solid in KINDS[name](rng, step)]
    return solids

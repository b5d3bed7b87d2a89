"""Surfaces as dense clouds of points. One unit is about a tire's diameter, and z points up."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Solid:
    points: Floats
    normals: Floats
    albedo: Floats
    """Linear RGB."""
    gloss: float = 0.03
    inside: float = 1.0
    """How light the back of the surface is, against its front."""
    is_tire: bool = False

    def moved(self, turn: Floats | None = None, by: ArrayLike = (0, 0, 0)) -> "Solid":
        if turn is None:
            return replace(self, points=self.points + floats(by))
        return replace(self, points=self.points @ turn.T + floats(by), normals=self.normals @ turn.T)


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)


def joined(parts: list[Solid]) -> Solid:
    """One solid, with the finish of the first part."""
    return replace(
        parts[0],
        points=np.concatenate([part.points for part in parts]),
        normals=np.concatenate([part.normals for part in parts]),
        albedo=np.concatenate([part.albedo for part in parts]),
    )


def tilt(degrees: float, towards: float = 0) -> Floats:
    """The rotation that tips the z axis towards a compass angle in radians."""
    axis = np.array([-np.sin(towards), np.cos(towards), 0]) * np.radians(degrees)
    return floats(cv2.Rodrigues(axis)[0])


def noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Floats:
    """Smooth noise of about unit variance."""
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return floats(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class Lathe:
    """A profile of (radius, height) corners spun round z. Rows follow the profile, columns go round."""

    def __init__(self, profile: ArrayLike, step: float) -> None:
        corners = floats(profile)
        along = np.concatenate([[0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()])
        at = np.linspace(0, along[-1], max(4, int(along[-1] / step)))
        self.radius = floats(np.interp(at, along, corners[:, 0]))[:, None]
        self.height = floats(np.interp(at, along, corners[:, 1]))[:, None]
        columns = max(8, int(2 * np.pi * corners[:, 0].max() / step))
        self.angle = np.linspace(0, 2 * np.pi, columns, endpoint=False, dtype=np.float32)[None]
        self.shape = (len(at), columns)

    def solid(self, albedo: ArrayLike, gloss: float = 0.03, inside: float = 1) -> Solid:
        outward, upward = -np.gradient(self.height, axis=0), np.gradient(self.radius, axis=0)
        length = np.hypot(outward, upward) + 1e-9
        return Solid(
            self._spun(self.radius, self.height),
            self._spun(outward / length, upward / length),
            np.broadcast_to(floats(albedo), (*self.shape, 3)).reshape(-1, 3),
            gloss,
            inside,
        )

    def _spun(self, radius: Floats, height: Floats) -> Floats:
        spun = np.empty((*self.shape, 3), np.float32)
        spun[..., 0] = radius * np.cos(self.angle)
        spun[..., 1] = radius * np.sin(self.angle)
        spun[..., 2] = height
        return spun.reshape(-1, 3)

    def mottled(self, rng: Generator, colour: ArrayLike, amount: float) -> Floats:
        grain = noise(rng, self.shape, (4, 9)) + 0.6 * noise(rng, self.shape, (12, 40))
        return floats(floats(colour) * np.exp(amount * grain)[..., None])


def ring(radius: float, thickness: float, colour: ArrayLike, step: float) -> Solid:
    around = np.linspace(0, -2 * np.pi, 13)
    profile = np.stack([radius + thickness * np.cos(around), thickness * np.sin(around)], 1)
    return Lathe(profile, step).solid(colour)


def rod(start: ArrayLike, end: ArrayLike, radius: float, colour: ArrayLike, step: float) -> Solid:
    axis = floats(end) - floats(start)
    length = float(np.linalg.norm(axis))
    turn = tilt(np.degrees(np.arccos(np.clip(axis[2] / length, -1, 1))), np.arctan2(axis[1], axis[0]))
    profile = [(0, length), (radius, length), (radius, 0), (0, 0)]
    return Lathe(profile, step).solid(colour).moved(turn, start)


def lump(rng: Generator, half_sizes: ArrayLike, colour: ArrayLike, step: float, square: float = 1) -> Solid:
    """An ellipsoid, which `square` under 1 swells towards a box."""
    half = floats(half_sizes)
    arc = np.linspace(0, np.pi, 17)
    lathe = Lathe(np.stack([np.sin(arc), np.cos(arc)], 1), step / half.max() * np.sqrt(square))
    ball = lathe.solid(lathe.mottled(rng, colour, 0.15))
    sign, size = np.sign(ball.points), np.abs(ball.points)
    power = 2 / square
    points = ball.points / (size**power).sum(1, keepdims=True) ** (1 / power)
    normals = sign * size ** (power - 1) / half
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return replace(ball, points=floats(points * half), normals=floats(normals))


def litter(
    rng: Generator, radius: float, colours: list[Floats], leaf: float, count: int, step: float
) -> Solid:
    """Leaves or scraps: small flat pieces at all angles, in a low mound."""
    side = np.arange(-leaf, leaf + step, step, dtype=np.float32)
    u, v = (grid.ravel() for grid in np.meshgrid(side, side))
    inside = u**2 + (v * rng.uniform(1.2, 4)) ** 2 <= leaf**2 + step**2
    u, v = u[inside, None, None], v[inside, None, None]
    normals = floats(rng.normal((0, 0, 1), 0.45, (count, 3)))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    along = np.cross(normals, floats(rng.normal(size=(count, 3))))
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    places = floats(rng.normal(0, (radius / 2, radius / 2, radius / 5), (count, 3)))
    points = places + u * along + v * np.cross(normals, along)
    albedo = np.stack(colours)[rng.integers(len(colours), size=count)] * rng.uniform(0.5, 1.4, (count, 1))
    flat = [floats(np.broadcast_to(each, points.shape).reshape(-1, 3)) for each in (normals, albedo)]
    return Solid(floats(points.reshape(-1, 3)), flat[0], flat[1])

"""Where a rendered drone is in each frame, and where its GPS says that it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tiretrack.geo.earth import Metres
from tiretrack.telemetry import Column


@dataclass(frozen=True)
class Plan:
    """The drone faces along each leg, and turns on the spot between them."""

    waypoints: Sequence[tuple[float, float]]
    """Metres east and south of the ground picture's top left corner."""
    height_m: float = 20
    speed_m_s: float = 5
    turn_deg_s: float = 60
    hover_s: float = 0
    """Before each leg."""
    gps_drift_m: float = 1.0
    """The root mean square distance of the GPS from the truth. It wanders over 20 to 200 seconds."""
    seed: int = 0


@dataclass(frozen=True)
class Route:
    place: Metres
    gps: Metres
    height_m: Column
    heading: Column
    """Radians clockwise from north."""
    sway_deg: Column
    """Of the gimbal's pitch."""


def route(plan: Plan, fps: float) -> Route:
    stops = [complex(*waypoint) for waypoint in plan.waypoints]
    heading = float(np.angle(1j * (stops[1] - stops[0])))
    keys = [(0.0, stops[0], heading)]
    for start, end in pairwise(stops):
        turn = float(np.angle(1j * (end - start) * np.exp(-1j * heading)))
        heading += turn
        turned = keys[-1][0] + abs(np.degrees(turn)) / plan.turn_deg_s
        arrived = turned + plan.hover_s + abs(end - start) / plan.speed_m_s
        keys += [(turned, start, heading), (turned + plan.hover_s, start, heading), (arrived, end, heading)]
    key_times, places, headings = (np.array(column) for column in zip(*keys, strict=True))
    times = np.arange(int(key_times[-1] * fps) + 1) / fps
    rng = np.random.default_rng(plan.seed)

    def wander(shortest_s: float, longest_s: float) -> NDArray[np.float64]:
        """Smooth noise with a standard deviation of one."""
        periods = np.geomspace(shortest_s, longest_s, 8)
        return np.asarray(np.sin(2 * np.pi * (times[:, None] / periods + rng.random(8))).sum(axis=1) / 2)

    place = np.interp(times, key_times, places) + 0.05 * (wander(4, 20) + 1j * wander(4, 20))
    drift = wander(20, 200) + 1j * wander(20, 200)
    return Route(
        place,
        place + drift * plan.gps_drift_m / np.sqrt(np.mean(abs(drift) ** 2)),
        plan.height_m + 0.1 * wander(5, 30),
        np.interp(times, key_times, headings) + np.radians(0.5) * wander(4, 30),
        0.2 * wander(4, 30),
    )

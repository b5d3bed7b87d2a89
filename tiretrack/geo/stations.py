"""What is known of the camera at each shot of a run, before the shots are fitted together."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tiretrack.geo.camera import Optics, Times, focal_length, gps, levelling, readings
from tiretrack.geo.earth import Metres, Site
from tiretrack.geo.fitness import HORIZON_DEG
from tiretrack.geo.tilt import tilts
from tiretrack.scans import Scan
from tiretrack.telemetry import Column
from tiretrack.tracking.motion import Motion, fit_similarity, warp
from tiretrack.tracking.sketch import Points
from tiretrack.tracking.tracks import Shot

GPS_M = 2.0
"""The root mean square error of a consumer drone's GPS, on the ground."""


@dataclass(frozen=True)
class Stations:
    """One row for each shot. NaN stands for what nobody says."""

    gps: Metres
    step_m: Column
    """In which the positions were written."""
    span_m: Column
    """The ground across the levelled picture, by the height above take-off."""
    heading: NDArray[np.complex128]
    fov_deg: Column
    fov_known: NDArray[np.bool_]
    tilt_deg: Column
    tilt_doubt_deg: Column

    @classmethod
    def read(cls, scans: Sequence[Scan], site: Site, optics: Optics) -> Self:
        parts = []
        for scan in scans:
            times, telemetry = [look.time_s for look in scan.looks], scan.telemetry
            camera = readings(telemetry, optics, times, scan.footage.height / scan.footage.width)
            parts.append(
                cls(
                    _tamed(gps(telemetry, site, times), times)
                    if telemetry
                    else np.full(len(times), np.nan, complex),
                    np.full(len(times), telemetry.resolution_m if telemetry else 0.0),
                    camera.span_m,
                    camera.heading,
                    camera.fov_deg,
                    camera.fov_known,
                    camera.tilt_deg,
                    np.zeros(len(times)),
                )
            )
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def with_tilts(self, shots: Sequence[Shot]) -> Self:
        """With a tilt for every shot, checked against the pictures."""
        parts = []
        for _, group in groupby(range(len(shots)), key=lambda index: shots[index].footage.name):
            rows = list(group)
            parts.append(tilts([shots[row].motion for row in rows], self.tilt_deg[rows], self.fov_deg[rows]))
        tilt, doubt = np.concatenate(parts, axis=1)
        return replace(self, tilt_deg=tilt, tilt_doubt_deg=doubt)

    @cached_property
    def gps_doubt_m(self) -> Column:
        return np.hypot(GPS_M, 0.35 * self.step_m)

    @cached_property
    def level(self) -> NDArray[np.bool_]:
        """The shots that look down enough to be laid on the ground."""
        return abs(self.tilt_deg) <= HORIZON_DEG

    def levelling(self, shot: int) -> NDArray[np.float64]:
        return levelling(self.tilt_deg[shot], self.fov_deg[shot])

    def levelled(self, shot: int, points: Points) -> Points:
        """Where points would be if the camera looked straight down."""
        return warp(self.levelling(shot), points)

    def focal(self, shot: int) -> float:
        return float(focal_length(self.fov_deg[shot]))

    def link(self, first: int, second: int, motion: Motion) -> "Link":
        starts, ends = self.levelled(first, motion.anchors), self.levelled(second, motion(motion.anchors))
        return Link(first, second, starts.mean(), ends.mean(), fit_similarity(starts, ends)[0])

    def allows(self, first: int, second: int, motion: Motion) -> bool:
        """False when the GPS rules the motion out, as for two streets with the same houses."""
        distance = abs(self.gps[second] - self.gps[first])
        slack = 5 * self.gps_doubt_m[[first, second]].max()
        travel = abs(motion.flow(np.zeros(1, complex))[0]) * np.nan_to_num(self.span_m[second], nan=100)
        return not distance > 2.5 * travel + slack


@dataclass(frozen=True, slots=True)
class Link:
    """Two levelled pictures show one piece of ground: at `start` in the first and `end` in the second."""

    first: int
    second: int
    start: complex
    end: complex
    turn: complex


def _tamed(fixes: Metres, times: Times) -> Metres:
    """Without the fixes that are further from their neighbours than a drone can fly."""
    known = np.flatnonzero(np.isfinite(fixes))
    if len(known) < 3:
        return fixes
    around, when = (
        sliding_window_view(np.pad(column[known], 2, mode="reflect"), 5)
        for column in (fixes, np.array(times, np.float64))
    )
    usual = np.median(around.real, axis=1) + 1j * np.median(around.imag, axis=1)
    wild = abs(fixes[known] - usual) > 20 + 15 * np.ptp(when, axis=1)
    fixes[known[wild]] = np.nan
    return fixes

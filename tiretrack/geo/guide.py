"""What to know while one input is being scanned: which frames to examine, and at what ground scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tiretrack.geo.camera import TIRE_M, Optics, Readings, gps, readings
from tiretrack.geo.earth import Site
from tiretrack.geo.fitness import unfit_notes
from tiretrack.scans import Footage, Look, Sketch
from tiretrack.telemetry import Telemetry
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.register import is_plain, register
from tiretrack.tracking.sketch import Corners

DEFAULT_EVERY = 30

_LEAST_OVERLAP = 0.5
"""With this much, all ground is seen twice."""
_CLOSEST = 4
"""Frames no further apart than this get none between them."""
_MOST_TILT_DEG = 30
"""Past this, one scale does not fit the whole picture."""
_SCALE_SLACK = 1.5


class Glimpse(NamedTuple):
    """A frame that has been sketched, though perhaps not yet searched."""

    frame: int
    time_s: float | None
    sketch: Sketch


class Guide:
    """Every answer depends on the arguments alone, so a resumed scan examines the same frames."""

    def __init__(self, footage: Footage, telemetry: Telemetry | None, optics: Optics) -> None:
        self._footage = footage
        self._telemetry = telemetry
        self._optics = optics
        self._aspect = footage.height / footage.width
        self._latest: tuple[tuple[int, int], Motion | None] | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """Why the footage, or part of it, cannot be surveyed."""
        camera = self._throughout()
        return unfit_notes(camera.span_m, camera.tilt_deg, self._footage.width)

    @property
    def tire_px(self) -> float | None:
        """The pixels that a car tire spans at the usual height."""
        spans = self._throughout().span_m
        return None if np.isnan(spans).all() else float(TIRE_M * self._footage.width / np.nanmedian(spans))

    def cm_per_px(self, now: Glimpse | Look, before: Glimpse | Look | None = None) -> float | None:
        """The ground scale, or None when it is unknown or in doubt.

        A logged height is above take-off, which may have been a roof or the foot of a hill. So it is not
        believed where the picture moves much faster or slower than the GPS says that it should.
        """
        camera = self._readings([now.time_s])
        tilt = np.nan_to_num(camera.tilt_deg[0])
        span = camera.span_m[0] / np.cos(np.radians(tilt))
        if np.isnan(span) or abs(tilt) > _MOST_TILT_DEG:
            return None
        if before is not None and self._telemetry is not None and self._optics.altitude_m is None:
            travel, slack = self._steady_travel(self._telemetry, before.time_s or 0, now.time_s or 0)
            if travel > 2 * slack and (motion := self._motion(before, now)):
                expected = abs(motion.flow(np.zeros(1, complex))[0]) * span
                if not (travel - slack) / _SCALE_SLACK < expected < (travel + slack) * _SCALE_SLACK:
                    return None
        return float(100 * span / self._footage.width)

    def between(self, earlier: Glimpse | Look, later: Glimpse | Look) -> int | None:
        """A frame to examine between two that overlap too little."""
        gap = later.frame - earlier.frame
        if gap <= _CLOSEST:
            return None
        if motion := self._motion(earlier, later):
            enough = max(m.overlap(self._aspect) for m in (motion, motion.reversed())) >= _LEAST_OVERLAP
        else:
            moved = self._share_moved(earlier.time_s, later.time_s)
            if any(is_plain(Corners.of(glimpse.sketch)) for glimpse in (earlier, later)):
                enough = not moved > 1 - _LEAST_OVERLAP
            else:
                enough = moved < (1 - _LEAST_OVERLAP) / 2 and gap <= DEFAULT_EVERY / 2
        return None if enough else earlier.frame + gap // 2

    def last(self, examined: Sequence[int]) -> int | None:
        """The video's last frame, if much new ground comes into view after the frames examined so far."""
        last, fps = self._footage.frame_count - 1, self._footage.fps or DEFAULT_EVERY
        outpaced = len(examined) > 1 and last - examined[-1] > max(examined[-1] - examined[-2], _CLOSEST)
        moved = self._share_moved(examined[-1] / fps, last / fps)
        return last if outpaced or moved > 1 - _LEAST_OVERLAP else None

    def _motion(self, earlier: Glimpse | Look, later: Glimpse | Look) -> Motion | None:
        latest = self._latest
        if latest is None or latest[0] != (earlier.frame, later.frame):
            motion = register(Corners.of(earlier.sketch), Corners.of(later.sketch))
            self._latest = latest = (earlier.frame, later.frame), motion
        return latest[1]

    def _readings(self, times: list[float | None]) -> Readings:
        return readings(self._telemetry, self._optics, times, self._aspect)

    def _throughout(self) -> Readings:
        seconds = self._footage.frame_count / (self._footage.fps or np.inf)
        return self._readings(np.linspace(0, seconds, 200).tolist())

    def _travel(self, start_s: float | None, end_s: float | None) -> float:
        if self._telemetry is None:
            return np.nan
        site = Site(self._telemetry.latitude[0], self._telemetry.longitude[0])
        start, end = gps(self._telemetry, site, [start_s, end_s])
        return float(abs(end - start))

    def _steady_travel(self, telemetry: Telemetry, start_s: float, end_s: float) -> tuple[float, float]:
        """The distance flown and how far out it may be. Short steps and coarse fixes borrow time around."""
        extra = max(max(telemetry.resolution_m, 1) - abs(end_s - start_s), 0) / 2
        around = [min(start_s, end_s) - extra, max(start_s, end_s) + extra]
        first, last = np.clip(around, telemetry.time_s[0], telemetry.time_s[-1])
        share = abs(end_s - start_s) / max(last - first, 1e-3)
        return share * self._travel(first, last), share * (0.5 + telemetry.resolution_m)

    def _share_moved(self, start_s: float | None, end_s: float | None) -> float:
        """Of the picture's shorter side, by telemetry. NaN when that does not say."""
        return float(
            self._travel(start_s, end_s) / self._readings([start_s]).span_m[0] / min(self._aspect, 1)
        )

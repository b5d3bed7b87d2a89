"""Find the telemetry of a video or photo without being told where it is."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.geo.readers.fixes import NoPosition, excerpt, narrowed
from tiretrack.geo.readers.logs import Log, looks_like_log, read_log
from tiretrack.geo.readers.nearby import is_named_after, is_subtitles, nearby, videos_beside
from tiretrack.geo.readers.pairing import SLACK_S, Reel, fits, read_reel, stamp, start_in
from tiretrack.geo.readers.photos import read_photo_tags
from tiretrack.geo.readers.subtitles import GpsOrder, read_embedded, read_subtitles
from tiretrack.media.inputs import is_photo
from tiretrack.scans import Footage
from tiretrack.telemetry import Telemetry

OFFSET_ADVICE = "Give the file's time at the video's first frame with --telemetry-offset."


def read_telemetry(path: Path, gps_order: GpsOrder | None = None) -> Telemetry:
    """The whole of one subtitle file, flight log or photo, on its own clock."""
    if is_photo(path):
        if telemetry := read_photo_tags(path):
            return telemetry
        raise NoPosition(f"{path}: this photo has no GPS position. Use the original from the drone's card.")
    return read_subtitles(path, gps_order).telemetry if is_subtitles(path) else _log(path).telemetry


def find_telemetry(
    footage: Footage,
    file: Path | None = None,
    offset_s: float | None = None,
    gps_order: GpsOrder | None = None,
) -> tuple[Telemetry | None, tuple[str, ...]]:
    """The telemetry on the footage's clock, and what the user must know about it.

    `offset_s` is the time in the telemetry file at the video's first frame. A `file` that cannot be used
    raises an error; one that was only found becomes a note.
    """
    if offset_s is not None and not math.isfinite(offset_s):
        raise UsageError("--telemetry-offset must be a number of seconds.")
    if footage.kind == "photo":
        return read_photo_tags(footage.path), ()
    search = _Search(footage, offset_s, gps_order)
    telemetry = search.given(file) if file else search.best()
    if telemetry is None:
        return None, tuple(search.refusals)
    if footage.width < footage.height:
        telemetry = replace(telemetry, fov_deg=narrowed(telemetry.fov_deg, footage.width / footage.height))
    return telemetry, (*search.doubts, *_gaps(telemetry, search.video.duration_s))


class _Search:
    def __init__(self, footage: Footage, offset_s: float | None, gps_order: GpsOrder | None) -> None:
        header = read_reel(footage.path) or Reel(footage.path, 0, None)
        # The header of a cut-off video still has the length that was recorded.
        duration_s = max(header.duration_s, footage.frame_count / (footage.fps or 30))
        self.video = replace(header, duration_s=duration_s)
        self.offset_s, self.gps_order = offset_s, gps_order
        self.refusals: list[str] = []
        self.doubts: list[str] = []

    def given(self, file: Path) -> Telemetry | None:
        """One file may be given for a run of several videos, and is kept from those that it is not about."""
        if is_subtitles(file):
            subtitles = read_subtitles(file, self.gps_order)
            telemetry, start_s, length_s = subtitles.telemetry, 0.0, subtitles.end_s
        elif (log := _log(file)).recordings:
            return self._named_log(file)
        else:
            telemetry, start_s, length_s = log.telemetry, log.whole.start_s, log.whole.duration_s
        if self.offset_s is None and (owner := self._other_owner(file, length_s)):
            self.refusals.append(f"{file}: not used, as its name or length is that of {owner.name}.")
            return self.best()
        return self._from_start(telemetry, start_s, length_s)

    def best(self) -> Telemetry | None:
        """The first source with heights and fine positions, or else the first of any kind."""
        fallback = None
        for source in self._sources():
            try:
                telemetry = source()
            except TiretrackError as error:
                self.refusals.append(str(error))
                continue
            if telemetry and telemetry.resolution_m < 2 and np.isfinite(telemetry.height_m).any():
                return telemetry
            fallback = fallback or telemetry
        return fallback

    def _sources(self) -> Iterator[Callable[[], Telemetry | None]]:
        near = nearby(self.video.path)
        yield from (partial(self._sidecar, file) for file in near.subtitles)
        if self.video.size:
            yield self._embedded
        yield from (partial(self._named_log, file) for file in near.named_logs)
        yield partial(self._any_log, near.other_logs)

    def _other_owner(self, file: Path, length_s: float) -> Path | None:
        if is_named_after(file, self.video.path):
            return None
        others = videos_beside(self.video.path)
        owners = [other for other in others if is_named_after(file, other)]
        if not owners and not fits(length_s, [self.video]):
            owners = [reel.path for reel in map(read_reel, others) if reel and fits(length_s, [reel])]
        return next(iter(owners), None)

    def _sidecar(self, path: Path) -> Telemetry:
        subtitles = read_subtitles(path, self.gps_order)
        if subtitles.end_s > self.video.duration_s + SLACK_S and self.offset_s is None:
            raise TiretrackError(
                f"{path}: not used, as it lasts {subtitles.end_s:.0f} s and the video "
                f"{self.video.duration_s:.0f} s. If the video was trimmed, give the seconds cut from its "
                "start with --telemetry-offset."
            )
        return self._cut(subtitles.telemetry, 0)

    def _embedded(self) -> Telemetry | None:
        subtitles = read_embedded(self.video.path, self.gps_order)
        return self._cut(subtitles.telemetry, 0) if subtitles else None

    def _named_log(self, path: Path) -> Telemetry:
        log = _log(path)
        if log.recordings and self.offset_s is None:
            if match := start_in([log], self.video, named=True):
                return self._cut(*match)
            # A log that was cut to its video begins in mid-recording, and may run on after it.
            runs_on = len(log.recordings) == 1 and log.recordings[0].start_s <= log.whole.start_s
            if not (runs_on or fits(log.whole.duration_s, [self.video])):
                runs = ", ".join(f"{r.duration_s:.0f} s from {r.start_s:.1f}" for r in log.recordings[:8])
                raise TiretrackError(
                    f"{path}: none of its recordings ({runs}) is this video of "
                    f"{self.video.duration_s:.0f} s. {OFFSET_ADVICE}"
                )
        return self._from_start(log.telemetry, log.whole.start_s, log.whole.duration_s)

    def _any_log(self, paths: list[Path]) -> Telemetry | None:
        logs = []
        for path in paths:
            try:
                logs.append(_log(path))
            except TiretrackError as error:
                self.refusals.append(str(error))
        if not logs:
            return None
        if match := start_in(logs, self.video, named=False):
            return self._cut(*match)
        names = ", ".join(path.name for path in paths[:3]) + (" and more" if len(paths) > 3 else "")
        raise TiretrackError(
            f"no recording in {names} has this video's length and time. If one of them is its log, give it "
            "with --telemetry."
        )

    def _from_start(self, telemetry: Telemetry, start_s: float, length_s: float) -> Telemetry:
        if length_s > self.video.duration_s + SLACK_S and self.offset_s is None:
            self.doubts.append(
                f"{telemetry.origin} lasts {length_s:.0f} s and the video {self.video.duration_s:.0f} s. "
                "They are taken to start together; if they do not, give --telemetry-offset."
            )
        return self._cut(telemetry, start_s)

    def _cut(self, telemetry: Telemetry, start_s: float) -> Telemetry:
        start_s = start_s if self.offset_s is None else self.offset_s
        if part := excerpt(telemetry, start_s, self.video.duration_s):
            return part
        raise TiretrackError(
            f"{telemetry.origin}: its fixes run from {telemetry.time_s[0]:.0f} to {telemetry.time_s[-1]:.0f} "
            f"s, and none falls in a video that starts at {start_s:.0f} s. {OFFSET_ADVICE}"
        )


def _log(path: Path) -> Log:
    if path.suffix.casefold() in (".txt", ".dat") and path.is_file() and not looks_like_log(path):
        raise TiretrackError(f"{path}: not a CSV log. Convert a DJI flight record to CSV, as Airdata does.")
    return _remembered_log(path, stamp(path))


@lru_cache(maxsize=256)
def _remembered_log(path: Path, version: tuple[int, ...]) -> Log:
    """Every video in a folder is tried against the same logs."""
    return read_log(path)


def _gaps(telemetry: Telemetry, duration_s: float) -> Iterator[str]:
    first, last = max(telemetry.time_s[0], 0), min(telemetry.time_s[-1], duration_s)
    if first > SLACK_S or last < duration_s - SLACK_S:
        yield f"{telemetry.origin} has fixes only from {first:.0f} to {last:.0f} s of {duration_s:.0f} s."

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
from tiretrack.geo.readers.pairing import SLACK_S, Reel, files_in, fits, read_reel, stamp, start_in
from tiretrack.geo.readers.photos import read_photo_tags
from tiretrack.geo.readers.subtitles import GpsOrder, read_embedded, read_subtitles
from tiretrack.media.inputs import is_photo, is_video
from tiretrack.scans import Footage
from tiretrack.telemetry import Telemetry

TELEMETRY_SUFFIXES = (".srt", ".csv")
LOG_FOLDERS = ("log", "logs")


def read_telemetry(path: Path, gps_order: GpsOrder | None = None) -> Telemetry:
    """The whole of one subtitle file, flight log or photo, on its own clock."""
    if is_photo(path):
        if telemetry := read_photo_tags(path):
            return telemetry
        raise NoPosition(f"{path}: this photo has no GPS position. Use the original from the drone's card.")
    return read_subtitles(path, gps_order).telemetry if _is_subtitles(path) else read_log(path).telemetry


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
    return telemetry, tuple(_gaps(telemetry, search.video.duration_s))


class _Search:
    def __init__(self, footage: Footage, offset_s: float | None, gps_order: GpsOrder | None) -> None:
        duration_s = footage.frame_count / (footage.fps or 30)
        header = read_reel(footage.path) or Reel(footage.path, 0, None)
        # The header of a cut-off video still has the length that was recorded.
        self.video = replace(header, duration_s=max(header.duration_s, duration_s))
        self.readable = header.size > 0
        self.offset_s, self.gps_order = offset_s, gps_order
        self.refusals: list[str] = []

    def given(self, file: Path) -> Telemetry | None:
        stem = file.stem.casefold()
        owners = [
            path
            for path in files_in(self.video.path.parent)
            if is_video(path) and path.stem.casefold() == stem
        ]
        if owners and stem != self.video.path.stem.casefold() and self.offset_s is None:
            # With several videos in a run, a file named after one of them says nothing about the rest.
            log = None if _is_subtitles(file) else _read_log(file, stamp(file))
            match = start_in([log], self.video, named=False) if log else None
            return (
                self._cut(match[0].telemetry, match[1])
                if match
                else self.best(
                    f"{file}: not used, as it is named after {owners[0].name}. To use it here, add --telemetry-offset."
                )
            )
        return self._subtitles(file, chosen=True) if _is_subtitles(file) else self._named_log(file)

    def best(self, *refusals: str) -> Telemetry | None:
        """The first source with heights and fine positions, or else the first of any kind."""
        self.refusals += refusals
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
        folder, stem = self.video.path.parent, self.video.path.stem.casefold()
        beside = files_in(folder)
        near = beside + files_in(folder.resolve().parent)
        log_folders = [path for path in near if path.name.casefold() in LOG_FOLDERS]
        files = beside + [file for log_folder in log_folders for file in files_in(log_folder)]
        # Cards number their videos alike, so a folder of logs that serves several cards settles nothing by name.
        own = [
            file
            for file in files
            if file.stem.casefold() in (stem, f"{stem}_interp", self.video.path.name.casefold())
        ]
        if (
            any(file.parent.parent != folder and file.parent != folder for file in own)
            and self._has_namesake()
        ):
            own = [file for file in own if folder in file.parents]
        yield from (partial(self._subtitles, file) for file in own if _is_subtitles(file))
        if self.readable:
            yield self._embedded
        logs = [file for file in files if file.suffix.casefold() == ".csv" and looks_like_log(file)]
        yield from (partial(self._named_log, file) for file in logs if file in own)
        others = {path.stem.casefold() for path in beside if is_video(path)} - {stem}
        yield partial(
            self._any_log, [file for file in logs if file not in own and file.stem.casefold() not in others]
        )

    def _has_namesake(self) -> bool:
        path = self.video.path.resolve()
        return any(
            (folder / path.name).is_file() for folder in files_in(path.parent.parent) if folder != path.parent
        )

    def _subtitles(self, path: Path, chosen: bool = False) -> Telemetry:
        subtitles = read_subtitles(path, self.gps_order)
        too_long = subtitles.end_s > self.video.duration_s + SLACK_S
        if too_long and not chosen and self.offset_s is None:
            raise TiretrackError(
                f"{path}: not used, as it lasts {subtitles.end_s:.0f} s and the video {self.video.duration_s:.0f} s. "
                "If the video was trimmed, give the seconds cut from its start with --telemetry-offset."
            )
        return self._cut(subtitles.telemetry, self.offset_s or 0)

    def _embedded(self) -> Telemetry | None:
        subtitles = read_embedded(self.video.path, self.gps_order)
        return self._cut(subtitles.telemetry, self.offset_s or 0) if subtitles else None

    def _named_log(self, path: Path) -> Telemetry:
        log = _read_log(path, stamp(path))
        if self.offset_s is not None:
            return self._cut(log.telemetry, self.offset_s)
        if not log.recordings or fits(log.whole, [self.video]):
            return self._cut(log.telemetry, log.whole.start_s)
        if match := start_in([log], self.video, named=True):
            return self._cut(log.telemetry, match[1])
        first = log.recordings[0]
        if first.start_s <= log.whole.start_s and len(log.recordings) == 1:
            return self._cut(log.telemetry, log.whole.start_s)
        listed = ", ".join(f"{run.duration_s:.0f} s from {run.start_s:.1f}" for run in log.recordings[:8])
        raise TiretrackError(
            f"{path}: none of its recordings ({listed}) is this video of {self.video.duration_s:.0f} s. "
            "Give the log's time at the video's start with --telemetry-offset."
        )

    def _any_log(self, paths: list[Path]) -> Telemetry | None:
        logs = []
        for path in paths:
            try:
                logs.append(_read_log(path, stamp(path)))
            except TiretrackError as error:
                self.refusals.append(str(error))
        if not logs:
            return None
        if match := start_in(logs, self.video, named=False):
            return self._cut(match[0].telemetry, match[1] if self.offset_s is None else self.offset_s)
        names = ", ".join(path.name for path in paths[:3]) + (" and more" if len(paths) > 3 else "")
        raise TiretrackError(
            f"No recording in {names} has this video's length and time. If one is its log, give it with --telemetry."
        )

    def _cut(self, telemetry: Telemetry, start_s: float) -> Telemetry:
        if part := excerpt(telemetry, start_s, self.video.duration_s):
            return part
        raise TiretrackError(
            f"{telemetry.origin}: its fixes run from {telemetry.time_s[0]:.0f} to {telemetry.time_s[-1]:.0f} s, and "
            f"none falls in a video that starts at {start_s:.0f} s. Correct that with --telemetry-offset."
        )


def _is_subtitles(path: Path) -> bool:
    return path.suffix.casefold() == ".srt"


@lru_cache(maxsize=256)
def _read_log(path: Path, version: tuple[int, int]) -> Log:
    """Every video in a folder is tried against the same logs."""
    if path.suffix.casefold() in (".txt", ".dat") and path.is_file() and not looks_like_log(path):
        raise TiretrackError(
            f"{path}: DJI's own flight records are encrypted. Convert it to CSV, as Airdata does."
        )
    return read_log(path)


def _gaps(telemetry: Telemetry, duration_s: float) -> Iterator[str]:
    first, last = max(telemetry.time_s[0], 0), min(telemetry.time_s[-1], duration_s)
    if first > SLACK_S or last < duration_s - SLACK_S:
        yield f"{telemetry.origin} has positions only from {first:.0f} to {last:.0f} s of the video's {duration_s:.0f}."

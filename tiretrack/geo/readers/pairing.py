"""Which part of which log belongs to a video. A doubtful pair is refused: it would give wrong positions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from tiretrack.errors import TiretrackError
from tiretrack.geo.readers.logs import Log, Recording, parse_clock
from tiretrack.geo.readers.nearby import videos_beside
from tiretrack.media.container import open_container
from tiretrack.telemetry import Telemetry

SLACK_S = 2.2
"""By how much a log's recording and its video differ in length."""
CLOCK_SLACK_S = 90
SPLIT_BYTES = 3 * 10**9
"""A drone closes a file near 4 GB and goes on recording into the next."""


@dataclass(frozen=True)
class Reel:
    """What a video file's header says."""

    path: Path
    duration_s: float
    clock: datetime | None
    size: int = 0


def stamp(path: Path) -> tuple[int, ...]:
    """The size first. It changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ino


def read_reel(path: Path) -> Reel | None:
    return _read_reel(path, stamp(path))


@lru_cache(maxsize=4096)
def _read_reel(path: Path, version: tuple[int, ...]) -> Reel | None:
    try:
        with open_container(path) as container:
            clock = parse_clock(container.metadata.get("creation_time", ""))
            known = clock if clock and clock.year > 2010 else None
            return Reel(path, (container.duration or 0) / 1e6, known, version[0])
    except TiretrackError:
        return None


def fits(length_s: float, take: Sequence[Reel]) -> bool:
    return abs(length_s - sum(reel.duration_s for reel in take)) <= SLACK_S


def start_in(logs: Sequence[Log], video: Reel, named: bool) -> tuple[Telemetry, float] | None:
    """The log that recorded this video, and its time at the first frame. None when no recording fits.

    A log that is `named`, by the user or after the video, is believed against the clocks, unless they
    point to another video.
    """
    takes = _takes(video)
    found = [
        (log.telemetry, recording, take)
        for take in takes
        if video in take
        for log in logs
        for recording in log.recordings
        if fits(recording.duration_s, take)
    ]
    timely = [match for match in found if _on_time(match[1], match[2])]
    found = timely or (found if named else [])
    if not found:
        return None
    telemetry, recording, take = found[0]
    # Two copies of one log are no reason for doubt.
    if len({(other, fixes.latitude[0], fixes.longitude[0]) for fixes, other, _ in found}) > 1:
        starts = ", ".join(f"{other.start_s:.1f} s in {fixes.origin}" for fixes, other, _ in found[:4])
        raise TiretrackError(
            f"several recordings are as long as {video.path.name} (from {starts}). Give its log with "
            "--telemetry and its start with --telemetry-offset."
        )
    rivals = [
        other[0].path.name
        for other in takes
        if fits(recording.duration_s, other) and _on_time(recording, other) and not set(other) & set(take)
        if other[0].path.stem.casefold() != video.path.stem.casefold()
    ]
    if rivals and not (named and timely):
        raise TiretrackError(
            f"{telemetry.origin}: not used, as its recording could be that of {rivals[0]}. Give the log the "
            "name of the video that it belongs to."
        )
    return telemetry, recording.start_s + sum(reel.duration_s for reel in take[: take.index(video)])


def _takes(video: Reel) -> list[list[Reel]]:
    """Each video in this one's folder, and each run of them that could be one split recording."""
    reels = [video, *filter(None, map(read_reel, videos_beside(video.path)))]
    reels.sort(key=lambda reel: reel.path.name)
    takes = [[reel] for reel in reels]
    for last in range(1, len(reels)):
        first = last
        while first > 0 and reels[first - 1].size >= SPLIT_BYTES:
            first -= 1
            takes.append(reels[first : last + 1])
    return takes


def _on_time(recording: Recording, take: Sequence[Reel]) -> bool:
    """False when both clocks are known, and their difference is not that of a time zone."""
    if recording.clock is None or take[0].clock is None:
        return True
    gap = abs((recording.clock - take[0].clock).total_seconds())
    return gap < 15 * 3600 and abs(gap - round(gap / 1800) * 1800) <= CLOCK_SLACK_S

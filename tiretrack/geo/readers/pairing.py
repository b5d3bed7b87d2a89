"""Which part of which log belongs to a video. A doubtful pair is refused: it would give wrong positions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from tiretrack.errors import TiretrackError
from tiretrack.geo.readers.logs import Log, Recording, parse_clock
from tiretrack.media.inputs import is_video
from tiretrack.media.container import open_container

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


def stamp(path: Path) -> tuple[int, int]:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def read_reel(path: Path) -> Reel | None:
    return _read_reel(path, stamp(path))


@lru_cache(maxsize=4096)
def _read_reel(path: Path, version: tuple[int, int]) -> Reel | None:
    try:
        with open_container(path) as container:
            clock = parse_clock(container.metadata.get("creation_time", ""))
            known = clock if clock and clock.year > 2010 else None
            return Reel(path, (container.duration or 0) / 1e6, known, version[1])
    except TiretrackError:
        return None


def files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def takes(video: Reel) -> list[list[Reel]]:
    """The videos in this one's folder, with the parts of a split recording together."""
    paths = [path for path in files_in(video.path.parent) if is_video(path) and path.name != video.path.name]
    reels = sorted([video, *filter(None, map(read_reel, paths))], key=lambda reel: reel.path.name)
    groups = [[reel] for reel in reels]
    for index in range(1, len(reels)):
        first = index
        while first > 0 and reels[first - 1].size >= SPLIT_BYTES:
            first -= 1
            groups.append(reels[first : index + 1])
    return groups


def fits(recording: Recording, take: Sequence[Reel]) -> bool:
    return abs(recording.duration_s - sum(reel.duration_s for reel in take)) <= SLACK_S


def on_time(recording: Recording, reel: Reel) -> bool:
    """False when both clocks are known and differ by more than a time zone."""
    if recording.clock is None or reel.clock is None:
        return True
    gap = abs((recording.clock - reel.clock).total_seconds())
    return gap < 15 * 3600 and abs(gap - round(gap / 1800) * 1800) <= CLOCK_SLACK_S


def start_in(logs: Sequence[Log], video: Reel, named: bool) -> tuple[Log, float] | None:
    """The log that recorded this video, and its time at the first frame. None when no recording fits.

    A log that is `named`, by the user or by sharing the video's name, is trusted against the clocks.
    """
    neighbours = takes(video)
    found = [
        (log, recording, take)
        for take in neighbours
        if video in take
        for log in logs
        for recording in log.recordings
        if fits(recording, take)
    ]
    timely = [match for match in found if on_time(match[1], match[2][0])]
    found = timely or (found if named else [])
    if not found:
        return None
    log, recording, take = found[0]
    if not all(_same(recording, other, log, other_log) for other_log, other, _ in found[1:]):
        raise TiretrackError(
            f"{log.telemetry.origin}: several recordings in the logs are as long as this video (they start at "
            f"{', '.join(f'{match[1].start_s:.1f} s' for match in found[:5])}). Give the log with --telemetry "
            "and the start with --telemetry-offset."
        )
    for rival in neighbours:
        copy = rival[0].path.stem.casefold() == video.path.stem.casefold()
        if (
            not copy
            and not set(rival) & set(take)
            and fits(recording, rival)
            and on_time(recording, rival[0])
        ):
            if named and not on_time(recording, take[0]):
                return None
            if not named:
                raise TiretrackError(
                    f"{log.telemetry.origin}: its recording fits {rival[0].path.name} as well as this video. "
                    "Give the log the name of the video that it belongs to."
                )
    return log, recording.start_s + sum(reel.duration_s for reel in take[: take.index(video)])


def _same(a: Recording, b: Recording, log_a: Log, log_b: Log) -> bool:
    """Whether they are one recording, in two copies of a log."""
    first_fixes = {(log.telemetry.latitude[0], log.telemetry.longitude[0]) for log in (log_a, log_b)}
    return a == b and len(first_fixes) == 1

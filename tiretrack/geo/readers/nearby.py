"""The files around a video that could hold its telemetry."""

from dataclasses import dataclass
from pathlib import Path

from tiretrack.geo.readers.logs import looks_like_log
from tiretrack.media.inputs import is_video

LOG_FOLDERS = ("log", "logs")


@dataclass(frozen=True)
class Nearby:
    subtitles: list[Path]
    """Named after the video."""
    named_logs: list[Path]
    other_logs: list[Path]
    """Named after no video."""


def files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def videos_beside(video: Path) -> list[Path]:
    return [path for path in files_in(video.parent) if is_video(path) and path.name != video.name]


def is_subtitles(path: Path) -> bool:
    return path.suffix.casefold() == ".srt"


def is_named_after(file: Path, video: Path) -> bool:
    return _subject(file) in (video.stem.casefold(), video.name.casefold())


def nearby(video: Path) -> Nearby:
    """Look beside the video, and in a `log/` that is inside or beside its folder."""
    folder = video.parent.resolve()
    beside, above = files_in(folder), files_in(folder.parent)
    inner, outer = (
        [file for logs in level if logs.name.casefold() in LOG_FOLDERS for file in files_in(logs)]
        for level in (beside, above)
    )
    # Every card holds a DJI_0001, so in a log folder that several cards share, that name settles nothing.
    if any(is_named_after(file, video) for file in outer) and any(
        (other / video.name).is_file() for other in above if other != folder
    ):
        outer = [file for file in outer if not is_named_after(file, video)]
    files = beside + inner + outer
    taken = {path.stem.casefold() for path in beside if is_video(path)}
    tables = [file for file in files if file.suffix.casefold() == ".csv"]
    return Nearby(
        [file for file in files if is_subtitles(file) and is_named_after(file, video)],
        [file for file in tables if is_named_after(file, video) and looks_like_log(file)],
        [file for file in tables if _subject(file) not in taken and looks_like_log(file)],
    )


def _subject(file: Path) -> str:
    return file.stem.casefold().removesuffix("_interp")

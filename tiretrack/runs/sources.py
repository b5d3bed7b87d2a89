"""From the paths that the user typed, or none, to the named inputs of a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.files import StrPath
from tiretrack.media.inputs import absolute, find_footage, is_video, source_names
from tiretrack.progress import Messages, listed
from tiretrack.runs.extracted import MANIFEST, Manifest, frame_number

Paths = StrPath | Iterable[StrPath]

FRAMES = Path("frames")


@dataclass(frozen=True)
class Source:
    path: Path
    """A video, a photo, or a folder of one video's extracted frames."""
    name: str
    frames: Mapping[int, Path] = field(default_factory=dict)
    """The extracted frames' files."""


def as_paths(paths: Paths) -> list[Path]:
    return (
        [Path(paths)]
        if isinstance(paths, str | Path) or not isinstance(paths, Iterable)
        else [*map(Path, paths)]
    )


def gather(paths: Sequence[Path], say: Messages) -> list[Source]:
    """The inputs in order of name. With no path, `frames/`, or else the videos in the current folder."""
    if paths:
        if not (files := find_footage(paths) or find_footage(_frame_folders(paths))):
            raise TiretrackError(f"{listed(paths)}: holds no video or photo. Check the path.")
        return _sources(files, say)
    videos = [path for path in sorted(Path().iterdir()) if is_video(path) and not path.name.startswith(".")]
    if FRAMES.is_dir() and (files := find_footage([FRAMES], enter_marked=True)):
        sources = _sources(files, say)
        say(f"Reading {FRAMES}/: {listed([source.name for source in sources])}")
        taken = {_original(source.path).resolve() for source in sources if source.frames}
        if left_out := [video for video in videos if video.resolve() not in taken]:
            names = ", ".join(map(str, left_out))
            say(f"Left out, with no frames in {FRAMES}/ (name a video to read it): {names}")
        return sources
    if not videos:
        raise UsageError(
            "No frames/ and no video in this folder. Name the footage: tiretrack detect DJI_0001.MP4"
        )
    say(f"Reading the videos in this folder: {listed(videos)}")
    return _sources(videos, say)


def _frame_folders(paths: Sequence[Path]) -> list[Path]:
    """Those in a folder that `extract` filled but did not create, and so did not mark."""
    return sorted(manifest.parent for path in paths for manifest in path.glob(f"*/{MANIFEST}"))


def _sources(files: list[Path], say: Messages) -> list[Source]:
    extracted: dict[Path, dict[int, Path]] = defaultdict(dict)
    paths: dict[Path, Path] = {}
    for file in map(absolute, sorted(files)):  # frame_0030.png sorts after frame_0030.jpg, and so wins.
        if (frame := frame_number(file)) is not None and (file.parent / MANIFEST).is_file():
            extracted[file.parent][frame] = file
        else:
            paths[file] = file
    taken = {path.resolve() for path in paths}
    for folder in extracted:
        if (video := _original(folder)).resolve() in taken:
            say(f"Left out {folder}: its video, {video.name}, is already in this run.")
        else:
            taken.add(video.resolve())
            paths[video] = folder
    names = source_names(paths)
    sources = [Source(path, names[original], extracted.get(path, {})) for original, path in paths.items()]
    return sorted(sources, key=lambda source: source.name)


def _original(folder: Path) -> Path:
    with suppress(TiretrackError):  # Reported when the source is read, and as its failure alone.
        return Manifest.read(folder).footage.path
    return folder

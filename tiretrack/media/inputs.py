"""Finding the footage among everything else that cards and computers leave in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath

from tiretrack.files import StrPath, is_marked

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".flv"}
    | {".mxf", ".h264", ".h265"}
)
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})

ANNOTATED, EARLIER = "annotated", "earlier"
"""The folders for annotated copies, and for what was moved aside."""

_CLUTTER = frozenset(
    {"misc", "__macosx", "$recycle.bin", "system volume information", "lost.dir", "lost+found", "@eadir"}
)


def is_video(path: StrPath) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_photo(path: StrPath) -> bool:
    return Path(path).suffix.lower() in PHOTO_SUFFIXES


def is_footage(path: StrPath) -> bool:
    return is_video(path) or is_photo(path)


def absolute(path: StrPath) -> Path:
    """Without `..`, but with links kept: a link's name and neighbours are the ones that the user sees."""
    return Path(os.path.normpath(Path(path).absolute()))


def find_footage(paths: Iterable[StrPath], enter_marked: bool = False) -> list[Path]:
    """The files that are named, and the videos and photos in the folders that are, each once.

    A folder that cannot be listed is given as if it were a file, so that reading it fails aloud.
    """
    named = [*map(Path, paths)]
    # A shell's `*` also names each video's subtitles and proxies.
    takes = {path.parent / path.stem for path in named if is_footage(path)}
    found: dict[str, Path] = {}
    for path in named:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when a parent may not be entered)
            closed: list[OSError] = []
            files = [*_without_frame_copies([*filter(is_footage, walk(path, enter_marked, closed.append))])]
            files += [Path(error.filename) for error in closed]
        else:
            files = [path] if is_footage(path) or path.parent / path.stem not in takes else []
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def walk(
    top: Path, enter_marked: bool = False, on_error: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """The files under a folder, in order of name, but for clutter and the program's own output.

    A marked folder that is named, such as `frames/`, is read with the marked folders inside it.
    """
    seen: set[Path] = set()
    enter_marked |= is_marked(top) and not (top / "preds.run.json").exists()
    for name, subfolders, files in os.walk(top, onerror=on_error, followlinks=True):
        folder = Path(name)
        seen.add(folder.resolve())
        subfolders[:] = [
            sub
            for sub in sorted(subfolders)
            if not (sub.startswith(".") or sub.lower() in _CLUTTER or (folder / sub).resolve() in seen)
            and ((enter_marked and sub not in (ANNOTATED, EARLIER)) or not is_marked(folder / sub))
        ]
        yield from (folder / file for file in sorted(files) if not file.startswith("."))


def _without_frame_copies(files: list[Path]) -> Iterator[Path]:
    """Leave out a dataset's `frames/` beside its `avi/`, and its `<take>/frame_0030.png` of `<take>.mp4`."""
    videos = [file for file in files if is_video(file)]
    stems = {video.stem for video in videos}
    flights = {folder for video in videos for folder in (video.parent, video.parent.parent)}
    for file in files:
        folder = file.parent
        of_a_video = folder.name in stems or (folder.name.lower() == "frames" and folder.parent in flights)
        if not (is_photo(file) and of_a_video and file.name.lower().startswith("frame")):
            yield file


def source_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's name, with as much of its path as tells it from the others, on any file system."""
    parts = {path: tuple(map(_printable, absolute(path).parts)) for path in paths}
    names: dict[Path, str] = {}
    depth = 1
    while parts:
        alike = defaultdict(list)
        for path, own in parts.items():
            alike["/".join(own[-depth:]).casefold()].append(path)
        for group in alike.values():
            if len(group) == 1 or all(len(parts[path]) <= depth for path in group):
                names |= {path: "/".join(parts.pop(path)[-depth:]) for path in group}
        depth += 1
    return names


def _printable(part: str) -> str:
    """A drive becomes its letter, and a byte that is not text becomes its number, as in `S%e3o`."""
    return re.sub("[\\udc80-\\udcff]", lambda byte: f"%{ord(byte[0]) & 255:x}", part).strip("/\\:") or "root"


def output_stems(names: Iterable[str]) -> dict[str, str]:
    """Each source's name without its suffix, but `a_mov` and `a_mp4` where nothing else differs."""
    alike = defaultdict(list)
    for name in sorted(names):
        alike[is_photo(name), str(PurePosixPath(name).with_suffix("")).casefold()].append(name)
    stems, taken = {}, set(alike)
    for (photo, _), group in alike.items():
        for name in group:
            stem = str(PurePosixPath(name).with_suffix(""))
            if len(group) > 1:
                first = f"{stem}_{PurePosixPath(name).suffix[1:].lower()}"
                choices = chain([first], (f"{first}_{number}" for number in count(2)))
                stem = next(choice for choice in choices if (photo, choice.casefold()) not in taken)
                taken.add((photo, stem.casefold()))
            stems[name] = stem
    return stems

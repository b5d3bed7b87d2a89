"""Finding the footage among everything else that cards and computers leave in a folder."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from tiretrack.files import StrPath, is_marked

VIDEO_SUFFIXES = frozenset(
    {
        ".mp4",
        ".mov",
        ".m4v",
        ".avi",
        ".mkv",
        ".webm",
        ".mts",
        ".m2ts",
        ".ts",
        ".mpg",
        ".mpeg",
        ".wmv",
        ".flv",
        ".mxf",
    }
)
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})

ANNOTATED, EARLIER = "annotated", "earlier"
"""The folders for annotated copies, and for what was moved aside."""

_CLUTTER = frozenset({"misc", "__macosx", "$recycle.bin", "system volume information", "lost.dir", "@eadir"})


def is_video(path: StrPath) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_photo(path: StrPath) -> bool:
    return Path(path).suffix.lower() in PHOTO_SUFFIXES


def absolute(path: StrPath) -> Path:
    """Without `..`, but with links kept: a link's name and neighbours are the ones that the user sees."""
    return Path(os.path.normpath(Path(path).absolute()))


def find_footage(paths: Iterable[StrPath], enter_marked: bool = False) -> list[Path]:
    """The files that are named, and the videos and photos in the folders that are, each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = list(walk(path, enter_marked)) if path.is_dir() else [path]
        for file in _without_frame_copies(files) if path.is_dir() else files:
            if is_video(file) or is_photo(file) or file == path:
                found.setdefault(file.resolve(), file)
    return list(found.values())


def walk(top: Path, enter_marked: bool = False) -> Iterator[Path]:
    """The files under a folder, in order of name, but for clutter and the program's own output.

    A marked folder that is named, such as `frames/`, is read with the marked folders inside it.
    """
    seen: set[Path] = set()
    enter_marked |= is_marked(top) and not (top / "preds.run.json").exists()
    for name, subfolders, files in os.walk(top, followlinks=True):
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
    parts = {path: tuple(part.strip("/\\:") or "root" for part in absolute(path).parts) for path in paths}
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


def output_stems(names: Iterable[str]) -> dict[str, str]:
    """Each source's name without its suffix, but `a_mov` and `a_mp4` where nothing else differs."""
    alike = defaultdict(list)
    for name in sorted(names):
        alike[is_photo(name), str(PurePosixPath(name).with_suffix("")).casefold()].append(name)
    stems: dict[str, str] = {}
    for group in alike.values():
        for number, name in enumerate(group):
            path = PurePosixPath(name)
            suffixes = [PurePosixPath(other).suffix.lower() for other in group]
            tail = path.suffix[1:].lower() if len(set(suffixes)) == len(group) else number + 1
            stems[name] = f"{path.with_suffix('')}" + (f"_{tail}" if len(group) > 1 else "")
    return stems

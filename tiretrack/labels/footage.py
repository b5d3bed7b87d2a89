"""Finding the videos and pictures that labels belong to.

Paths come only from listing folders. A name in a label file is compared with them and never opened,
so it cannot lead to a URL, a network share or a file elsewhere on the disk.
"""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tiretrack.labels.names import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    NameIndex,
    is_unnamed,
    parts,
    split_frame,
    suffix,
)
from tiretrack.labels.types import Clip, Labels

MAX_DEPTH = 8
MAX_ENTRIES = 2_000_000

_PASSED_BY = {"annotated", "__macosx", "node_modules", "site-packages"}
_NEIGHBOURS = {"avi", "images", "jpegimages", "videodataset", "videos"}


def walk(folder: Path, limit: int = MAX_ENTRIES) -> Iterator[Path]:
    """The files under a folder, the nearest first."""
    queue, seen = deque([(folder, 0)]), set()
    while queue and limit > 0:
        current, depth = queue.popleft()
        if (real := current.resolve()) in seen or not os.access(current, os.R_OK):
            continue
        seen.add(real)
        for entry in sorted(os.scandir(current), key=lambda entry: entry.name):
            limit -= 1
            if entry.name.startswith(".") or entry.name.lower() in _PASSED_BY:
                continue
            if entry.is_file():
                yield Path(entry.path)
            elif entry.is_dir() and depth < MAX_DEPTH:
                queue.append((Path(entry.path), depth + 1))


def nearby(path: Path) -> list[Path]:
    """The folders where datasets keep the footage of a label file or folder."""
    home = (path if path.is_dir() else path.parent).absolute()
    folders = [home]
    for parent in home.parents[:3]:
        if os.access(parent, os.R_OK):
            folders += [
                one for one in sorted(parent.iterdir()) if one.name.lower() in _NEIGHBOURS and one.is_dir()
            ]
    if home.name.lower() in {"ann", "annotations", "labels"}:
        folders.append(home.parent)
    return folders


class Footage:
    """The videos and pictures in some places. Where names tie, the place given first wins."""

    def __init__(self, places: Iterable[Path]) -> None:
        self._videos: list[Path] = []
        self._photos: list[Path] = []
        frames: dict[str, dict[int, Path]] = defaultdict(dict)
        files = (file for place in places for file in (walk(place) if place.is_dir() else [place]))
        for file in dict.fromkeys(file.absolute() for file in files):
            if suffix(file.name) in VIDEO_SUFFIXES:
                self._videos.append(file)
            elif suffix(file.name) in IMAGE_SUFFIXES:
                if place := split_frame(file.as_posix()):
                    frames[place[0]].setdefault(place[1], file)
                else:
                    self._photos.append(file)
        self._frames = list(frames.values())
        self._video_index = NameIndex(file.as_posix() for file in self._videos)
        self._photo_index = NameIndex(file.as_posix() for file in self._photos)
        self._frame_index = NameIndex(frames)

    def video(self, name: str, home: Path) -> Path | None:
        position = _pick(self._video_index, name, home)
        return None if position is None else self._videos[position]

    def images(self, name: str, kind: str, home: Path) -> dict[int, Path]:
        position = _pick(self._photo_index if kind == "photo" else self._frame_index, name, home)
        if position is None:
            return {}
        return {0: self._photos[position]} if kind == "photo" else self._frames[position]


def _pick(index: NameIndex, name: str, home: Path) -> int | None:
    """The footage of this name, as seen from the labels' folder if several have it."""
    fits = index.closest(name)
    if len(fits) != 1:
        from_home = f"{home.absolute().as_posix()}/{name}"
        exact = [p for p in index.closest(from_home) if parts(index.names[p]) == parts(from_home)]
        fits = exact or fits or ([0] if is_unnamed(name) and len(index.names) == 1 else [])
    if len({parts(index.names[position]) for position in fits}) != 1:
        return None
    return fits[0]


def with_footage(labels: Labels, places: Sequence[Path]) -> Labels:
    footage = Footage([*places, *nearby(labels.path)])
    home = labels.path if labels.path.is_dir() else labels.path.parent

    def located(clip: Clip) -> Clip:
        video = footage.video(clip.name, home) if clip.kind == "video" else None
        return replace(clip, video=video, images=footage.images(clip.name, clip.kind, home))

    return replace(labels, clips=tuple(map(located, labels.clips)))

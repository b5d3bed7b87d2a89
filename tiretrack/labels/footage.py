"""Finding the videos and pictures that labels belong to.

Paths come only from listing folders. A name in a label file is compared with them and never opened,
so it cannot lead to a URL, a network share or a file elsewhere on the disk.
"""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.files import is_marked
from tiretrack.labels.names import NameIndex, is_unnamed, parts, shared_parts, split_frame, suffix
from tiretrack.labels.types import Clip, Labels, Size
from tiretrack.media.inputs import ANNOTATED, EARLIER, PHOTO_SUFFIXES, VIDEO_SUFFIXES

MAX_DEPTH = 12
_GUESSED_FOLDERS = 1000
"""How many folders are listed under a place that nobody named: labels may lie in a home folder."""

_PASSED_BY = {"__macosx", "node_modules", "site-packages"}
_NEIGHBOURS = {"avi", "images", "jpegimages", "videodataset", "videos"}


def walk(folder: Path, marked: bool = True, most_folders: float = np.inf) -> Iterator[Path]:
    """The files under a folder, the nearest first. Without `marked`, our own output is passed by."""
    queue, seen = deque([(folder, 0)]), set[Path]()
    while queue and len(seen) < most_folders:
        current, depth = queue.popleft()
        unwanted = current.name in (ANNOTATED, EARLIER) or not (marked or is_marked(folder))
        if (real := current.resolve()) in seen or (depth and unwanted and is_marked(current)):
            continue
        seen.add(real)
        for entry in _listing(current):
            if entry.name.startswith(".") or entry.name.lower() in _PASSED_BY:
                continue
            with suppress(OSError):
                if entry.is_file():
                    yield Path(entry.path)
                elif entry.is_dir() and depth < MAX_DEPTH:
                    queue.append((Path(entry.path), depth + 1))


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _nearby(home: Path) -> list[Path]:
    """The folders where datasets keep the footage of the labels in a folder."""
    folders = [home]
    for parent in home.parents[:3]:
        folders += [
            Path(one.path) for one in _listing(parent) if one.name.lower() in _NEIGHBOURS and one.is_dir()
        ]
    if home.name.lower() in {"ann", "annotations", "labels"}:
        folders.append(home.parent)
    return folders


class Footage:
    """The videos and pictures that the caller names, and those near the labels."""

    def __init__(self, labels: Path, places: Sequence[Path], sizes: Mapping[str, Size]) -> None:
        self._home = Path(os.path.abspath(labels if labels.is_dir() else labels.parent))  # noqa: PTH100
        named = [Path(os.path.abspath(place)) for place in places]  # noqa: PTH100
        files = [
            file for place in named if place.exists() for file in (walk(place) if place.is_dir() else [place])
        ]
        for folder in _nearby(self._home):
            files += walk(
                folder, most_folders=np.inf if folder == self._home and labels.is_dir() else _GUESSED_FOLDERS
            )
        self._videos: list[Path] = []
        self._photos: list[Path] = []
        frames: dict[str, dict[int, Path]] = defaultdict(dict)
        for file in dict.fromkeys(files):
            if suffix(file.name) in VIDEO_SUFFIXES:
                self._videos.append(file)
            elif suffix(file.name) in PHOTO_SUFFIXES:
                if place := split_frame(file.as_posix()):
                    frames[place[0]].setdefault(place[1], file)
                else:
                    self._photos.append(file)
        self._frames_in = frames
        self._video_index = NameIndex(file.as_posix() for file in self._videos)
        self._photo_index = NameIndex(file.as_posix() for file in self._photos)
        self._frame_index = NameIndex(frames)
        self._sizes = list(sizes.values())
        self._size_index = NameIndex((split_frame(name) or [name])[0] for name in sizes)
        self._video_sizes: dict[Path, Size] = {}

    def _pick(self, index: NameIndex, name: str) -> int | None:
        """The footage of this name. Among namesakes it is the nearest to the labels, if one is."""
        from_home = f"{self._home.as_posix()}/{name}"
        fits = [
            p for p in index.closest(from_home) if parts(index.names[p]) == parts(from_home)
        ] or index.closest(name)
        if not fits and is_unnamed(name):
            fits = [p for p, other in enumerate(index.names) if Path(other).is_relative_to(self._home)]
            fits = fits or list(range(len(index.names)))
        if len(fits) > 1:
            folders = [tuple(index.names[p].split("/")) for p in fits]
            nearness = [(shared_parts(tuple(from_home.split("/")), one), -len(one)) for one in folders]
            nearest = max(nearness)
            fits = [p for p, near in zip(fits, nearness, strict=True) if near == nearest]
        return fits[0] if len({parts(index.names[p]) for p in fits}) == 1 else None

    def _video(self, name: str) -> Path | None:
        position = self._pick(self._video_index, name)
        return None if position is None else self._videos[position]

    def _images(self, name: str, kind: str) -> dict[int, Path]:
        position = self._pick(self._photo_index if kind == "photo" else self._frame_index, name)
        if position is None:
            return {}
        return (
            {0: self._photos[position]}
            if kind == "photo"
            else self._frames_in[self._frame_index.names[position]]
        )

    def size_of(self, name: str, picture: Path | None) -> Size:
        """The upright size of a labelled picture."""
        from tiretrack.media.photo import photo_size

        place = split_frame(name)
        source, frame = place or (name, 0)
        if picture := picture or self._images(source, "video" if place else "photo").get(frame):
            return photo_size(picture)
        fits = self._size_index.closest(source) or (range(len(self._sizes)) if is_unnamed(source) else [])
        if len(known := {self._sizes[position] for position in fits}) == 1:
            return known.pop()
        if place and (video := self._video(source)):
            if video not in self._video_sizes:
                self._video_sizes[video] = _measured(video)[0]
            return self._video_sizes[video]
        raise ValueError(
            f"YOLO boxes need their picture's size, and {name} has no picture. Put it in ../images"
        )

    def attached(self, labels: Labels) -> Labels:
        clips = [self._located(clip) for clip in labels.clips]
        folders = {n: (self._home / one.name).parent for n, one in enumerate(clips) if one.kind == "video"}
        company = Counter(folders.values())
        for n, folder in folders.items():
            if folder.name.lower() == "ann" and company[folder] == 1:
                clips[n] = self._in_flight(clips[n], folder.parent)
        return replace(labels, clips=tuple(clips))

    def _in_flight(self, clip: Clip, flight: Path) -> Clip:
        """MBG's frames are named for no video. They stand in for a missing one only, as some are damaged."""
        copies = self._frames_in.get(f"{flight.as_posix()}/frames", {})
        return replace(clip, flight=flight.name, images=clip.images or ({} if clip.video else copies))

    def _located(self, clip: Clip) -> Clip:
        if clip.kind == "photo" and not self._photos:
            return clip
        names = [clip.name, clip.alias] if clip.alias else [clip.name]
        clip = replace(clip, images=next(filter(None, (self._images(name, clip.kind) for name in names)), {}))
        if clip.kind == "photo":
            return _upright(clip) if clip.images and clip.size else clip
        clip = replace(clip, video=next(filter(None, map(self._video, names)), None))
        if clip.video and clip.open_ended:
            with suppress(TiretrackError):  # Whatever needs the video's pictures says what is wrong with it.
                size, count = _measured(clip.video)
                return replace(
                    clip,
                    frames=range(clip.frames[0], max(count, clip.frames[-1] + 1)),
                    size=clip.size or size,
                )
        return clip


def _measured(path: Path) -> tuple[Size, int]:
    from tiretrack.media.video import Video

    with Video(path) as video:
        return (video.width, video.height), video.frame_count


def _upright(clip: Clip) -> Clip:
    """Turn boxes drawn by a tool that ignores a photo's orientation tag, as the stated size shows."""
    from PIL import ExifTags

    from tiretrack.media.photo import open_photo

    with suppress(TiretrackError), open_photo(clip.images[0]) as photo:
        width, height = photo.size
        if clip.size != photo.size or width == height or photo.format == "PNG":
            return clip
        turn = photo.getexif().get(ExifTags.Base.Orientation)
        if turn in (5, 6, 7, 8):
            boxes = clip.truth.boxes[:, [1, 0, 3, 2]]
            if turn in (6, 7):
                boxes[:, [0, 2]] = height - boxes[:, [2, 0]]
            if turn in (7, 8):
                boxes[:, [1, 3]] = width - boxes[:, [3, 1]]
            return replace(clip, truth=replace(clip.truth, boxes=boxes), size=(height, width))
    return clip

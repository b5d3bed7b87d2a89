"""Where the readers of every format put what they find, and where it is checked once."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tiretrack.errors import TiretrackError
from tiretrack.labels.names import NameIndex, class_name, folded, split_frame
from tiretrack.labels.types import NO_TRACK, Clip, Labels, Size, Truth

MAX_BOXES = 10_000_000
MAX_FRAMES = 10_000_000
"""The highest frame number, and the most labelled frames in all: 92 hours at 30 frames a second."""
MAX_PIXELS = 4e6
"""No corner lies farther than this from the picture's origin."""

Box = Sequence[float]


def enclosing(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    if not degrees:
        return box
    x1, y1, x2, y2 = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = abs(x2 - x1) * cos + abs(y2 - y1) * sin, abs(x2 - x1) * sin + abs(y2 - y1) * cos
    return (x1 + x2 - width) / 2, (y1 + y2 - height) / 2, (x1 + x2 + width) / 2, (y1 + y2 + height) / 2


def around(points: Sequence[float]) -> Box:
    """The box around x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def frame_number(value: str | float) -> int:
    frame = float(value)
    if not (0 <= frame <= MAX_FRAMES and frame.is_integer()):
        raise ValueError(f"frame {value} is not a whole number from 0 to {MAX_FRAMES:,}")
    return int(frame)


def picture_size(width: str | float | None, height: str | float | None) -> Size | None:
    sides = float(width or 0), float(height or 0)
    if not all(0 <= side <= MAX_PIXELS for side in sides):
        raise ValueError(f"{width} x {height} is not a picture's size")
    return (int(sides[0]), int(sides[1])) if min(sides) >= 1 else None


class ClipDraft:
    def __init__(self, draft: "Draft", name: str, kind: Literal["video", "photo"]) -> None:
        self.draft = draft
        self.name = name
        self.kind = kind
        self.alias = ""
        self.frames: set[int] | range = set()
        self.sizes: set[Size | None] = set()
        """Those that the labels state. Pictures of several sizes share no frame to be cut to."""
        self.open_ended = False
        self.clipped = True
        """Whether boxes are cut to the picture. COCO's are scored as they stand, as pycocotools does."""
        self._rows = array("d")
        self._named_tracks: dict[str, int] = {}

    def add(
        self, frame: int, box: Box, label: str, track: object = None, crowd: bool = False, area: float = 0
    ) -> None:
        self._admit(1, sum(map(abs, box)))
        self._rows.extend((frame, *box, self.draft.label(label), self._track(track), crowd, area))

    def add_many(
        self, frames: NDArray[np.float64], boxes: NDArray[np.float64], label: str, track: object
    ) -> None:
        self._admit(len(frames), abs(boxes).max(initial=0))
        rest = np.broadcast_to([self.draft.label(label), self._track(track), 0, 0], (len(frames), 4))
        self._rows.frombytes(np.column_stack([frames, boxes, rest]).tobytes())

    def _admit(self, count: int, reach: float) -> None:
        if not reach < MAX_PIXELS:
            raise ValueError("a box has a corner that is no position in pixels")
        self.draft.check_room(count)
        self.draft.boxes += count

    def _track(self, track: object) -> int:
        """A numbered track keeps its number. A named one gets a number that no file's reach."""
        text = str(track)
        if text.isdecimal() and len(text) < 10:
            return int(text)
        return (
            NO_TRACK
            if track is None
            else self._named_tracks.setdefault(text, 10**9 + len(self._named_tracks))
        )

    def finish(self) -> Clip:
        rows = np.frombuffer(self._rows).reshape(-1, 9)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self._rows = array("d")
        boxes = np.hstack([np.minimum(rows[:, 1:3], rows[:, 3:5]), np.maximum(rows[:, 1:3], rows[:, 3:5])])
        stated = self.sizes - {None}
        size = stated.pop() if len(stated) == 1 else None
        if size and self.clipped:
            boxes = boxes.clip(0, size * 2)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        self.draft.counts["boxes that are flat or outside their picture were left out"] += int(
            (areas == 0).sum()
        )
        frames, labels, tracks = (rows[:, column].astype(np.int64) for column in (0, 5, 6))
        truth = Truth(
            frames, boxes, labels, tracks, rows[:, 7] > 0, np.where(rows[:, 8] > 0, rows[:, 8], areas)
        )
        labelled = self.frames if isinstance(self.frames, range) else sorted(self.frames)
        return Clip(self.name, self.kind, labelled, truth[areas > 0], size, self.open_ended, self.alias)


class Draft:
    def __init__(self) -> None:
        self.clips: dict[str, ClipDraft] = {}
        self.classes: dict[str, int] = {}
        self.boxes = 0
        self.counts: Counter[str] = Counter()
        """Things to tell the user, each with how often it happened."""
        self.image_ids: dict[str, tuple[str, int | None]] = {}
        self.category_ids: dict[str, str] = {}
        self.folder = ""
        """Where the file being read lies in a dataset. It keeps namesakes apart."""
        self._in_other_formats = NameIndex([])

    def start_format(self) -> None:
        self._in_other_formats = NameIndex(clip.name for clip in self.clips.values())

    def check_room(self, boxes: float) -> None:
        if self.boxes + boxes > MAX_BOXES:
            raise ValueError(f"over the limit of {MAX_BOXES:,} boxes. Split the labels")

    def label(self, name: str) -> int:
        return self.classes.setdefault(class_name(name), len(self.classes))

    def _clip(self, name: str, kind: Literal["video", "photo"]) -> ClipDraft:
        name = (self.folder + name).strip("/")
        if self._in_other_formats.closest(name):
            self.counts["pictures or videos are labelled again in another format, which was not used"] += 1
            return ClipDraft(self, name, kind)
        if (key := folded(name)) not in self.clips:
            self.clips[key] = ClipDraft(self, name, kind)
        return self.clips[key]

    def video(self, name: str, alias: str = "") -> ClipDraft:
        """A video that one file labels as a whole."""
        clip = self._clip(name, "video")
        if clip.frames:
            raise ValueError(f"{name} is labelled twice")
        clip.alias = alias
        return clip

    def picture(self, name: str, size: Size | None = None, frame: int | None = None) -> tuple[ClipDraft, int]:
        """Mark one picture as labelled: a photo, an extracted frame, or the given frame of a video."""
        name = name.replace("\\", "/")
        place = split_frame(name) if frame is None else (name, frame)
        source, number = place or (name, 0)
        clip = self._clip(source, "video" if place else "photo")
        if isinstance(clip.frames, range) or number in clip.frames:
            raise ValueError(f"{name} is labelled twice")
        clip.frames.add(frame_number(number))
        clip.sizes.add(size)
        return clip, number

    def finish(self, path: Path, format: str) -> Labels:
        if not self.clips:
            raise TiretrackError(f"{path}: these {format} labels name no picture.")
        if sum(len(clip.frames) for clip in self.clips.values()) > MAX_FRAMES + 1:
            raise TiretrackError(
                f"{path}: over the limit of {MAX_FRAMES:,} labelled frames. Split the labels."
            )
        clips = tuple(clip.finish() for clip in self.clips.values())
        notes = tuple(f"{path.name}: {count:,} {what}." for what, count in self.counts.items() if count)
        return Labels(path, format, tuple(self.classes), clips, notes, self.image_ids, self.category_ids)

"""Where the readers of every format put what they find, and where it is checked once."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.labels.names import class_name, split_frame
from tiretrack.labels.types import NO_TRACK, Clip, Labels, Size, Truth

MAX_BOXES = 20_000_000
MAX_FRAMES = 10_000_000
"""The highest frame number, and the most labelled frames in all: 92 hours at 30 frames a second."""
MAX_PIXELS = 1e6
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
        self.frames: set[int] | range = set()
        self.size: Size | None = None
        self.open_ended = False
        self.clipped = True
        """Whether boxes are cut to the picture. COCO's are scored as they stand, as pycocotools does."""
        self._rows = array("d")
        self._tracks: dict[object, int] = {}

    def add(
        self, frame: int, box: Box, label: str, track: object = None, crowd: bool = False, area: float = 0
    ) -> None:
        x1, y1, x2, y2 = box
        if not abs(x1) + abs(y1) + abs(x2) + abs(y2) < 4 * MAX_PIXELS:
            raise ValueError(f"{x1:g}, {y1:g}, {x2:g}, {y2:g} is not a box in pixels")
        self.draft.boxes += 1
        if self.draft.boxes > MAX_BOXES:
            raise ValueError(f"over the limit of {MAX_BOXES:,} boxes")
        number = (
            NO_TRACK if track is None else self._tracks.setdefault(track, _track_number(track, self._tracks))
        )
        self._rows.extend((frame, x1, y1, x2, y2, self.draft.label(label), number, crowd, area))

    def finish(self) -> Clip:
        rows = np.frombuffer(self._rows).reshape(-1, 9)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        boxes = np.hstack([np.minimum(rows[:, 1:3], rows[:, 3:5]), np.maximum(rows[:, 1:3], rows[:, 3:5])])
        if self.size and self.clipped:
            boxes = boxes.clip(0, self.size * 2)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        self.draft.counts["boxes that are flat or outside their picture were left out"] += int(
            (areas == 0).sum()
        )
        frames, labels, tracks = (rows[:, column].astype(np.int64) for column in (0, 5, 6))
        truth = Truth(
            frames, boxes, labels, tracks, rows[:, 7] > 0, np.where(rows[:, 8] > 0, rows[:, 8], areas)
        )
        labelled = self.frames if isinstance(self.frames, range) else sorted(self.frames)
        return Clip(self.name, self.kind, labelled, truth[areas > 0], self.size, self.open_ended)


def _track_number(track: object, known: dict[object, int]) -> int:
    """A numbered track keeps its number. Any other gets one that no file's numbers reach."""
    text = str(track)
    return int(text) if text.isdecimal() and len(text) < 10 else 10**9 + len(known)


class Draft:
    def __init__(self) -> None:
        self.clips: dict[str, ClipDraft] = {}
        self.classes: dict[str, int] = {}
        self.boxes = 0
        self.counts: Counter[str] = Counter()
        """Things to tell the user, each with how often it happened."""
        self.image_ids: dict[str, tuple[str, int]] = {}
        self.category_ids: dict[str, str] = {}

    def label(self, name: str) -> int:
        return self.classes.setdefault(class_name(name), len(self.classes))

    def video(self, name: str) -> ClipDraft:
        """A video that one file labels as a whole."""
        if name in self.clips:
            raise ValueError(f"{name} is labelled twice")
        return self.clips.setdefault(name, ClipDraft(self, name, "video"))

    def picture(self, name: str, size: Size | None = None, frame: int | None = None) -> tuple[ClipDraft, int]:
        """Mark one picture as labelled: a photo, an extracted frame, or the given frame of a video."""
        name = name.replace("\\", "/")
        place = split_frame(name) or (None if frame is None else (name, frame))
        name, number = place or (name, 0)
        if name not in self.clips:
            self.clips[name] = ClipDraft(self, name, "video" if place else "photo")
        clip = self.clips[name]
        if isinstance(clip.frames, range) or number in clip.frames:
            raise ValueError(
                f"{f'frame {number} of ' if place else ''}{name or 'the video'} is labelled twice"
            )
        clip.frames.add(frame_number(number))
        if size and clip.size not in (None, size):
            # Pictures of several sizes share no frame to be cut to.
            clip.clipped = False
            size = max(size[0], clip.size[0]), max(size[1], clip.size[1])
        clip.size = size or clip.size
        return clip, number

    def finish(self, path: Path, format: str) -> Labels:
        if not self.clips:
            raise TiretrackError(f"{path}: this {format} file labels no picture.")
        if sum(len(clip.frames) for clip in self.clips.values()) > MAX_FRAMES + 1:
            raise TiretrackError(
                f"{path}: over the limit of {MAX_FRAMES:,} labelled frames. Split the labels."
            )
        clips = tuple(clip.finish() for clip in self.clips.values())
        notes = tuple(f"{path.name}: {count:,} {what}." for what, count in self.counts.items() if count)
        return Labels(path, format, tuple(self.classes), clips, notes, self.image_ids, self.category_ids)

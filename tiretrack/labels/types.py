"""The one form that every label file is read into."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, as_boxes, clip, sizes
from tiretrack.errors import TiretrackError
from tiretrack.labels.names import NameIndex, is_unnamed, parts, shared_parts, suffix
from tiretrack.media.inputs import PHOTO_SUFFIXES, VIDEO_SUFFIXES

Size = tuple[int, int]
"""Width and height."""

NO_TRACK = -1


@dataclass(frozen=True)
class Columns:
    """Arrays of one length, which one index filters together."""

    def __getitem__(self, keep: Any) -> Self:
        return type(self)(*(column[keep] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls))
        )


@dataclass(frozen=True)
class Truth(Columns):
    """Labelled boxes. They stay in float64, so that a score does not hang on rounding."""

    frames: NDArray[np.int64]
    boxes: NDArray[np.float64]
    labels: NDArray[np.int64]
    tracks: NDArray[np.int64]
    crowd: NDArray[np.bool_]
    areas: NDArray[np.float64]


@dataclass(frozen=True)
class LabelledFrame:
    """One picture's labels, ready to train on: inside the picture, and none of them flat."""

    source: str
    frame: int
    boxes: Boxes
    labels: NDArray[np.int64]
    tracks: NDArray[np.int64] | None = None
    ignore: Boxes = field(default_factory=lambda: as_boxes([]))
    """Crowd regions, where a find is neither right nor wrong."""
    ignore_labels: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    size: Size | None = None
    image: Path | None = None
    video: Path | None = None


@dataclass(frozen=True)
class Clip:
    """The labels of one video or one photo."""

    name: str
    kind: Literal["video", "photo"]
    frames: Sequence[int]
    """The labelled frames in order, empty ones too. Any other frame is unknown, not empty."""
    truth: Truth
    """In order of frame."""
    size: Size | None = None
    open_ended: bool = False
    """The labels cover the whole video but do not give its length, so `frames` may stop early."""
    alias: str = ""
    """Another name that the file gives the footage, tried when `name` pairs with nothing."""
    flight: str = ""
    """The folder, as in MBG, whose `ann/` holds these labels alone and whose `frames/` holds this video's."""
    video: Path | None = None
    images: Mapping[int, Path] = field(default_factory=dict)

    def covers(self, frame: int) -> bool:
        position = bisect_left(self.frames, frame)
        return self.frames[position] == frame if position < len(self.frames) else self.open_ended

    def at(self, frame: int) -> LabelledFrame:
        truth = self.truth[slice(*np.searchsorted(self.truth.frames, [frame, frame + 1]))]
        boxes = clip(as_boxes(truth.boxes), *self.size) if self.size else as_boxes(truth.boxes)
        visible = (sizes(boxes) > 0).all(axis=1)
        kept, ignored = visible & ~truth.crowd, visible & truth.crowd
        return LabelledFrame(
            self.name,
            frame,
            boxes[kept],
            truth.labels[kept],
            truth.tracks[kept],
            boxes[ignored],
            truth.labels[ignored],
            self.size,
            self.images.get(frame),
            self.video,
        )


@dataclass(frozen=True)
class Labels:
    path: Path
    format: str
    classes: tuple[str, ...]
    clips: tuple[Clip, ...]
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""
    image_ids: Mapping[str, tuple[str, int | None]] = field(default_factory=dict)
    """For each COCO image id, by which results refer to it: the clip's name, and its frame if a video."""
    category_ids: Mapping[str, str] = field(default_factory=dict)

    def frames(self, every: Sequence[int] = ()) -> Iterator[LabelledFrame]:
        """The labelled frames, or those that are a multiple of any step in `every`."""
        for one in self.clips:
            yield from (one.at(n) for n in one.frames if not every or any(n % step == 0 for step in every))

    @cached_property
    def _indexes(self) -> list[NameIndex]:
        return [NameIndex(getattr(one, key) for one in self.clips) for key in ("name", "alias", "flight")]

    @cached_property
    def _by_name(self) -> dict[str, Clip]:
        return {one.name: one for one in self.clips}

    def clip_for(self, source: str, path: str = "") -> Clip | None:
        """The labels of a video or photo, by its stem. Folders, then its `path`, tell namesakes apart."""
        kinds = {"photo": PHOTO_SUFFIXES, "video": VIDEO_SUFFIXES}
        kind = next((name for name, suffixes in kinds.items() if suffix(source) in suffixes), None)
        if source in self._by_name:
            return self._by_name[source]
        ours = parts(source)
        for index in self._indexes:
            fits = index.closest(source, lambda position: kind in (None, self.clips[position].kind))
            if len(fits) > 1 and path:
                fits = [position for position in index.closest(path) if position in fits] or fits
            if len(fits) > 1:
                raise TiretrackError(
                    f"{source} fits two names in {self.path}: "
                    f"{index.names[fits[0]]} and {index.names[fits[1]]}. "
                    "Give the labels of one of them, or name the footage with its folder."
                )
            # card1/DJI_0001 is not card2/DJI_0001.
            if fits and shared_parts(ours, theirs := parts(index.names[fits[0]])) == min(
                len(ours), len(theirs)
            ):
                return self.clips[fits[0]]
        only = self.clips[0]
        if len(self.clips) == 1 and only.kind == "video" and kind != "photo":
            return only if is_unnamed(only.name) or is_unnamed(source) else None
        return None

    def check_footage(self, one: Clip, source: str, size: Size | None, frame_count: int = 0) -> None:
        """Refuse footage that has the labels' name, but not their size or length."""
        if size and one.size and size != one.size:
            raise TiretrackError(
                f"{self.path}: {one.name} was labelled at {one.size[0]}x{one.size[1]}, "
                f"but {source} is {size[0]}x{size[1]}. Use the footage that was labelled."
            )
        if isinstance(one.frames, range) and 1 < frame_count < 0.9 * one.frames[-1]:
            raise TiretrackError(
                f"{self.path}: the labels of {one.name} run to frame {one.frames[-1]}, but {source} has "
                f"{frame_count} frames. Is it cut short, or at another frame rate than the one labelled?"
            )

    def summary(self) -> dict[str, Any]:
        boxes = np.zeros(len(self.classes), np.int64)
        for one in self.clips:
            boxes += np.bincount(one.truth.labels[~one.truth.crowd], minlength=len(boxes))
        return {
            "format": self.format,
            "videos": sum(one.kind == "video" for one in self.clips),
            "photos": sum(one.kind == "photo" for one in self.clips),
            "frames": sum(len(one.frames) for one in self.clips),
            "boxes": int(boxes.sum()),
            "classes": dict(zip(self.classes, boxes.tolist(), strict=True)),
            "crowd_regions": sum(int(one.truth.crowd.sum()) for one in self.clips),
            "tracks": sum(
                len(np.unique(one.truth.tracks[one.truth.tracks != NO_TRACK])) for one in self.clips
            ),
            "with_footage": sum(bool(one.video or one.images) for one in self.clips),
            "notes": list(self.notes),
        }

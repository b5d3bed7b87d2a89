"""Predictions, from our CSV or from any detector's COCO results."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tiretrack.labels import sheet
from tiretrack.labels.coco import coco_box, coco_id, is_set
from tiretrack.labels.draft import MAX_FRAMES, MAX_PIXELS
from tiretrack.labels.names import TIRE, class_name, frame_name, split_frame
from tiretrack.labels.reading import blaming
from tiretrack.labels.types import NO_TRACK, Labels
from tiretrack.scoring.metrics import Found
from tiretrack.tables import parse_json, parse_table, read_text

Value = TypeVar("Value", bound=Hashable)


@dataclass(frozen=True)
class Predictions:
    path: Path
    names: list[str]
    """The videos and photos that the rows are on."""
    classes: list[str]
    sources: NDArray[np.int64]
    """Each row's position in `names`."""
    found: Found
    """Here `frames` count within each source, and `labels` index `classes`."""
    tracked: bool
    """Whether the file can say which boxes show the same object."""


def read_predictions(path: Path, labels: Labels) -> Predictions:
    """The labels give the meaning of the ids in a COCO results file."""
    text = read_text(path)
    with blaming(path):
        kind = path.suffix.lower()
        if kind == ".json" or (kind != ".csv" and text.lstrip()[:1] in ("[", "{")):
            read = _from_coco(parse_json(text, path), path, labels)
        else:
            read = _from_table(text, path)
        if not (abs(read.found.boxes) < MAX_PIXELS).all() or not np.isfinite(read.found.scores).all():
            raise ValueError("a box or a score is NaN, infinite or out of all range")
        if read.found.frames.max(initial=0) > MAX_FRAMES:
            raise ValueError(f"a frame is past the limit of {MAX_FRAMES:,}")
    return read


def _numbered(values: Sequence[Value]) -> tuple[list[Value], NDArray[np.int64]]:
    """The distinct values, and the position of each value among them."""
    positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    return list(positions), np.fromiter(map(positions.__getitem__, values), np.int64, len(values))


def _assembled(
    path: Path,
    sources: Sequence[str],
    frames: NDArray[np.int64],
    boxes: NDArray[np.float64],
    labels: Sequence[str],
    scores: NDArray[np.float64],
    tracks: Sequence[str] | None,
) -> Predictions:
    """A row on a picture such as take/frame_0030.png becomes a row on frame 30 of that take."""
    pictures, picture_rows = _numbered(sources)
    places = [split_frame(name) or (name, -1) for name in pictures]
    names, name_numbers = _numbered([name for name, _ in places])
    named_frames = np.array([frame for _, frame in places], np.int64)[picture_rows]
    spellings, spelling_rows = _numbered(labels)
    classes, class_numbers = _numbered([class_name(name) or TIRE for name in spellings])
    found = Found(
        np.where(named_frames >= 0, named_frames, frames.clip(0)),
        boxes,
        class_numbers[spelling_rows],
        np.full(len(scores), NO_TRACK),
        scores,
    )
    if tracks is not None:
        ids, rows = _numbered(tracks)
        found = replace(found, tracks=np.where(np.isin(ids, ["", "-1"])[rows], NO_TRACK, rows))
    return Predictions(path, names, classes, name_numbers[picture_rows], found, tracks is not None)


def _from_table(text: str, path: Path) -> Predictions:
    table = parse_table(text, path, sheet.SCORE, *sheet.BOX_COLUMNS)
    sources, frames = sheet.table_places(table, "")
    scores = table.numbers(sheet.SCORE)
    for row in np.flatnonzero((scores < 0) | (scores > 1))[:1]:
        raise table.error(
            int(row), f"the score is {scores[row]:g}, not from 0 to 1. Was its decimal point lost?"
        )
    if (scores == 0).any() and (scores % 1 == 0).all():
        raise table.error(
            int(np.argmin(scores)),
            "the score is 0, with no decimals. Decimal commas need semicolons between cells.",
        )
    labels = table.text(sheet.LABEL) if sheet.LABEL in table else [TIRE] * len(table)
    tracks = sheet.table_tracks(table) if sheet.TRACK in table else None
    return _assembled(path, sources, frames, sheet.table_boxes(table), labels, scores, tracks)


def _coco_boxes(results: list[dict[str, Any]]) -> NDArray[np.float64]:
    """All at once where they are plain, which is several times as fast as one by one."""
    with suppress(KeyError, TypeError, ValueError):
        boxes = np.array([one["bbox"] for one in results], float)
        if boxes.shape == (len(results), 4) and (abs(boxes) < MAX_PIXELS).all():
            return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    return np.array([coco_box(one, n) for n, one in enumerate(results, 1)], float).reshape(-1, 4)


def _from_coco(data: Any, path: Path, labels: Labels) -> Predictions:
    """A results list, or a whole COCO file whose annotations are the predictions."""
    names: dict[str, str] = {}
    categories = dict(labels.category_ids)
    if isinstance(data, dict):
        names = {coco_id(one["id"]): one["file_name"] for one in data.get("images", []) if "file_name" in one}
        categories.update({coco_id(one["id"]): one["name"] for one in data.get("categories", [])})
        data = [{"score": 1, **one} for one in data["annotations"] if not is_set(one.get("iscrowd"))]

    def picture(image: Any, file_name: str | None) -> str:
        key = coco_id(image)
        if name := file_name or names.get(key):
            return str(name)
        if key in labels.image_ids:
            clip, frame = labels.image_ids[key]
            return clip if frame is None else frame_name(clip, frame)
        if key.isdecimal() and not labels.clip_for(f"{key}.jpg"):
            known = f"such as {next(iter(labels.image_ids))}" if labels.image_ids else "which has none"
            raise ValueError(f"image_id {key} is not among the image ids of {labels.path}, {known}")
        return key

    def category(number: Any, name: str | None) -> str:
        if name := name or categories.get(coco_id(number)):
            return str(name)
        if isinstance(number, str) and not number.isdecimal():
            return number
        if len(kinds) == 1 and (len(labels.classes) == 1 or not categories):
            return labels.classes[0] if len(labels.classes) == 1 else TIRE
        raise ValueError(
            f"category_id {number} is not among the categories of {labels.path}. Add category_name"
        )

    images, image_rows = _numbered([(one["image_id"], one.get("file_name")) for one in data])
    kinds, kind_rows = _numbered([(one.get("category_id"), one.get("category_name")) for one in data])
    pictures, classes = [picture(*one) for one in images], [category(*one) for one in kinds]
    boxes = _coco_boxes(data)
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise ValueError("a bbox has a negative width or height")
    tracked = any("track_id" in one for one in data)
    return _assembled(
        path,
        [pictures[row] for row in image_rows.tolist()],
        np.zeros(len(data), np.int64),
        boxes,
        [classes[row] for row in kind_rows.tolist()],
        np.array([float(one["score"]) for one in data]),
        ["" if one.get("track_id") is None else coco_id(one["track_id"]) for one in data]
        if tracked
        else None,
    )

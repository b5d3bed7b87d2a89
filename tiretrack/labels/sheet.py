"""Boxes in a plain CSV, one to a row. Predictions go by the same column names."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tiretrack.labels.coco import is_set
from tiretrack.labels.draft import ClipDraft, Draft, frame_number, picture_size
from tiretrack.labels.names import TIRE, suffix
from tiretrack.media.inputs import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from tiretrack.tables import MissingColumns, Table, plain, read_table

SOURCE = (
    "source",
    "video",
    "take",
    "file_name",
    "file",
    "image",
    "image_name",
    "image_path",
    "path",
    "arquivo",
    "imagem",
)
FRAME = ("frame", "frame_id", "frame_number", "frame_index", "quadro")
LABEL = ("label", "class", "class_name", "category", "classe", "rotulo", "categoria")
TRACK = ("tire_id", "track_id", "track", "object_id")
SCORE = ("score", "confidence", "conf")
CROWD = ("iscrowd", "crowd", "ignore")
LEFT = ("x1", "xmin", "xtl", "left", "x", "bbox_x")
TOP = ("y1", "ymin", "ytl", "top", "y", "bbox_y")
RIGHT = ("x2", "xmax", "xbr", "right")
BOTTOM = ("y2", "ymax", "ybr", "bottom")
WIDTH = ("w", "bbox_width", "width", "largura")
HEIGHT = ("h", "bbox_height", "height", "altura")
BOX_COLUMNS = (LEFT, TOP, RIGHT + WIDTH, BOTTOM + HEIGHT)

_TOTALS = {"total", "totals", "totais", "totalgeral", "sum", "soma"}


def table_boxes(table: Table, blank: float | None = None) -> NDArray[np.float64]:
    cornered = RIGHT in table and BOTTOM in table
    columns = (LEFT, TOP, RIGHT, BOTTOM) if cornered else (LEFT, TOP, WIDTH, HEIGHT)
    boxes = np.column_stack([table.numbers(column, blank) for column in columns])
    if not cornered:
        boxes[:, 2:] += boxes[:, :2]
    for row in np.flatnonzero((boxes[:, 2:] < boxes[:, :2]).any(axis=1))[:1]:
        raise table.error(
            int(row), "the box's right or bottom comes before its left or top. Check the columns."
        )
    return boxes


def table_places(table: Table, video: str) -> tuple[list[str], NDArray[np.int64]]:
    """Each row's source, which is `video` if no column says, and its frame, which is -1 for a picture."""
    if SOURCE not in table and FRAME not in table:
        raise MissingColumns(f"{table.path}: there is no column source or frame, to say where each box is.")
    sources = table.text(SOURCE) if SOURCE in table else [video] * len(table)
    numbered = FRAME in table
    frames = table.integers(FRAME, blank=-1) if numbered else np.full(len(table), -1)
    if "" in sources and SOURCE in table:
        raise table.error(sources.index(""), f"{table.find(SOURCE)} is empty. Fill it in on every row.")
    if sources and plain(sources[-1]).rstrip(":") in _TOTALS:
        raise table.error(len(table) - 1, "this is a row of totals, not a box. Remove it.")
    for row in np.flatnonzero(frames < 0).tolist():
        kind = suffix(sources[row])
        if frames[row] < -1 or kind in VIDEO_SUFFIXES or (numbered and kind not in PHOTO_SUFFIXES):
            raise table.error(row, "a box in a video needs its frame, counted from 0.")
    return sources, frames


def table_tracks(table: Table) -> list[str]:
    """Each row's track, or "" for none. pandas writes the numbers of a column with blanks as 7.0."""
    cells = table.text(TRACK) if TRACK in table else [""] * len(table)
    tracks = {cell: re.sub(r"^-1([.,]0+)?$|[.,]0+$", "", cell) for cell in set(cells)}
    return [tracks[cell] for cell in cells]


def read_sheet(path: Path, draft: Draft) -> None:
    table = read_table(path, *BOX_COLUMNS)
    if SCORE in table:
        raise MissingColumns(f"{path}: these are predictions, with scores. Give the labels last.")
    sources, frames = table_places(table, path.stem)
    boxes = table_boxes(table, blank=np.nan)
    if len(boxes) and np.nanmax(boxes, initial=0) <= 2 and not np.isnan(boxes).all():
        raise ValueError("its boxes are fractions of the picture. Give them in pixels")
    labels, crowds = (table.text(c) if c in table else [""] * len(table) for c in (LABEL, CROWD))
    tracks = table_tracks(table)
    size_columns = ("image_width", "image_height")
    if RIGHT in table and "image_width" not in table:
        size_columns = ("width", "height")
    sizes = np.column_stack(
        [table.numbers(c, 0) if c in table else np.zeros(len(table)) for c in size_columns]
    )
    if np.allclose(sizes, boxes[:, 2:] - boxes[:, :2], atol=1.01) or (boxes[:, 2:] > 2 * sizes).any():
        sizes[:] = 0  # These columns measure the box, not the picture.

    pictures: dict[tuple[str, int], tuple[ClipDraft, int]] = {}
    for row, (source, frame, box) in enumerate(zip(sources, frames.tolist(), boxes.tolist(), strict=True)):
        try:
            key = source.casefold(), frame
            if key not in pictures:
                number = None if frame < 0 or suffix(source) in PHOTO_SUFFIXES else frame_number(frame)
                pictures[key] = draft.picture(source, picture_size(*sizes[row]), number)
            blanks = sum(value != value for value in box)
            if 0 < blanks < 4:
                raise ValueError(
                    "a corner of the box is empty. Fill it in, or empty all four for a frame with no box"
                )
            if not blanks:
                clip, number = pictures[key]
                clip.add(number, box, labels[row] or TIRE, tracks[row] or None, is_set(crowds[row]))
        except ValueError as error:
            raise table.error(row, f"{error}.") from None
    if FRAME in table and not np.isnan(boxes).any():
        for clip in dict.fromkeys(clip for clip, _ in pictures.values()):
            _add_empty_frames(clip)


def _add_empty_frames(clip: ClipDraft) -> None:
    """Where most rows follow one another by a steady step, a frame that the step passes over has no box."""
    frames = sorted(clip.frames)
    steps = np.diff(frames)
    step = int(np.gcd.reduce(steps)) if len(steps) else 0
    if (steps == step).sum() > len(steps) / 2 and (steps > step).any():
        clip.frames = range(frames[0], frames[-1] + 1, step)
        clip.draft.counts["frames between rows have no row, and count as empty"] += len(clip.frames) - len(
            frames
        )

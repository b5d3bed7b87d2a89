"""One predictions file and its labels, cut down to the frames and classes on which it is judged."""

import re
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tiretrack.errors import TiretrackError
from tiretrack.labels.draft import MAX_FRAMES
from tiretrack.labels.names import TIRE, class_name, shortened
from tiretrack.labels.types import NO_TRACK, Clip, Labels, Truth
from tiretrack.progress import listed
from tiretrack.scoring.coverage import Source, pair, sources_in_record, sources_in_rows
from tiretrack.scoring.metrics import Found
from tiretrack.scoring.predictions import Predictions
from tiretrack.scoring.record import Record, record_path

MAX_PAIRS = 25_000_000
"""The most labelled boxes times predictions in one picture, since each is compared with each."""

Side = TypeVar("Side", Truth, Found)


@dataclass(frozen=True)
class Trial:
    """The judged pictures are numbered by clip and then by frame. `truth` and `found` go by those numbers."""

    clips: list[Clip]
    clip_of: NDArray[np.int64]
    frame_of: NDArray[np.int64]
    classes: tuple[str, ...]
    truth: Truth
    found: Found
    tracked: bool
    record: Record | None
    """Only if it fits the rows."""
    left_out: tuple[str, ...]
    notes: tuple[str, ...]


def natural(name: str) -> list[str]:
    """A sort key under which take2 comes before take10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def prepare(
    predictions: Predictions,
    record: Record | None,
    labels: Labels,
    every: Sequence[int],
    classes: Sequence[str],
) -> Trial:
    sources, record, notes = _sources(predictions, record, every)
    paired, unlabelled = pair(sources, labels, predictions)
    judged_classes = _classes(predictions, record, labels, classes)

    clips, frames, rows, left_out = [], [], [], []
    pictures = 0
    names = [clip.name for clip in labels.clips]
    titles = dict(zip(names, shortened(names), strict=True))
    for clip in sorted(labels.clips, key=lambda clip: natural(clip.name)):
        source = paired.get(clip.name) or Source(clip.name)
        predicted = predictions.found.frames[source.rows]
        judged = _frames(clip, sorted(source.frames) if record else None, predicted, every)
        if not len(judged):
            left_out.append(titles[clip.name])
            continue
        length = source.entry.frame_count if source.entry else 0
        if isinstance(clip.frames, range) and not clip.open_ended and clip.frames.stop < 0.6 * length:
            notes.append(
                f"{source.name} has {length:,} frames, and its labels end at frame {clip.frames[-1]:,}. "
                "Were they drawn at another frame rate?"
            )
        rows.append(source.rows)
        clips.append(clip)
        frames.append(judged)
        pictures += len(judged)
        if pictures > MAX_FRAMES + 1:
            raise TiretrackError(f"{predictions.path}: over the limit of {MAX_FRAMES:,} judged frames.")
    if not clips:
        example = next((one for one in labels.clips if one.name in paired), labels.clips[0])
        raise TiretrackError(
            f"{predictions.path}: no examined frame is labelled. {labels.path} has frames such as "
            f"{example.frames[-1]} of {example.name}. Run detect with an --every that meets them."
        )

    clip_of, frame_of = _owners(frames), np.concatenate(frames)
    keys, truths = _key(clip_of, frame_of), [clip.truth for clip in clips]
    truth = _renumbered(Truth.joined(truths), _owners(truths), keys)
    found = _renumbered(predictions.found[np.concatenate(rows)], _owners(rows), keys)
    outside = sum(map(len, rows)) - len(found)
    truth = _of_classes(truth, labels.classes, judged_classes)
    found = _of_classes(found, predictions.classes, judged_classes)
    _check_pairs(truth, found, pictures, predictions)

    if unlabelled:
        notes.append(f"not judged, having no labels: {listed(unlabelled)}.")
    if left_out:
        notes.append(f"labelled but not examined, so left out: {listed(left_out)}.")
    if others := [name for name in predictions.classes if name not in judged_classes and not classes]:
        notes.append(f"not judged, as the labels or the model lack the class: {listed(others)}.")
    if outside:
        notes.append(f"{outside:,} of its rows are on frames that are not labelled or not judged.")
    if not predictions.tracked and (truth.tracks != NO_TRACK).any():
        notes.append("no score for objects, as it has no tire_id or track_id to tell them by.")
    step = int(np.gcd.reduce(predictions.found.frames, initial=0))
    if not record and not every and step > 1 and (frame_of % step).any():
        notes.append(
            f"its rows are all on multiples of {step}. If only those were examined, add --every {step}."
        )
    return Trial(
        clips,
        clip_of,
        frame_of,
        judged_classes,
        truth,
        found,
        predictions.tracked,
        record,
        tuple(left_out),
        tuple(notes),
    )


def _check_pairs(truth: Truth, found: Found, pictures: int, predictions: Predictions) -> None:
    labelled, predicted = (np.bincount(side.frames, minlength=pictures) for side in (truth, found))
    worst = np.argmax(labelled * predicted)
    if labelled[worst] * predicted[worst] > MAX_PAIRS:
        raise TiretrackError(
            f"{predictions.path}: one picture has {predicted[worst]:,} predictions and {labelled[worst]:,} "
            f"labelled boxes, over the limit of {MAX_PAIRS:,} pairs. Keep the best predictions."
        )


def _sources(
    predictions: Predictions, record: Record | None, every: Sequence[int]
) -> tuple[list[Source], Record | None, list[str]]:
    """The footage that the file speaks for, its record if that fits, and what to tell the user."""
    why = f"no record ({record_path(predictions.path).name}) says which frames were examined"
    if record:
        sources = sources_in_record(predictions, record)
        if isinstance(sources, list):
            rows, written = len(predictions.found), sum(one.detections or 0 for one in record.sources)
            notes = [] if written in (0, rows) else [f"it has {rows:,} rows, where detect wrote {written:,}."]
            return sources, record, notes
        why = f"the record {record.path.name} does not fit the rows ({sources})"
    among = f" that is a multiple of {' or '.join(map(str, every))}" if every else ""
    return sources_in_rows(predictions), None, [f"{why}, so every labelled frame{among} is judged."]


def _classes(
    predictions: Predictions, record: Record | None, labels: Labels, asked: Sequence[str]
) -> tuple[str, ...]:
    """The classes that the model knows and the labels have. Without a record, its rows show what it knows."""
    known = [class_name(name) for name in asked] or (record.classes if record else predictions.classes)
    if not known:
        known = [TIRE] if TIRE in labels.classes else labels.classes
    shared = tuple(name for name in labels.classes or known if name in known)
    if known and not shared:
        raise TiretrackError(
            f"{predictions.path}: none of its classes ({listed(known)}) is in {labels.path} "
            f"({listed(labels.classes, most=12)}). Rename the class on one side."
        )
    return shared


def _frames(
    clip: Clip, examined: list[int] | None, predicted: NDArray[np.int64], every: Sequence[int]
) -> NDArray[np.int64]:
    if examined is not None:
        frames = np.array([frame for frame in examined if clip.covers(frame)], np.int64)
    elif clip.open_ended:
        frames = np.arange(clip.frames[0], max(clip.frames[-1], predicted.max(initial=0)) + 1)
    else:
        frames = np.fromiter(clip.frames, np.int64, len(clip.frames))
    return frames[np.any([frames % step == 0 for step in every], axis=0)] if every else frames


def _owners(groups: Sequence[Sized]) -> NDArray[np.int64]:
    """The group of each row, once the groups are joined."""
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def _key(clips: NDArray[np.int64], frames: NDArray[np.int64]) -> NDArray[np.int64]:
    return clips * (MAX_FRAMES + 1) + frames


def _renumbered(boxes: Side, clips: NDArray[np.int64], judged: NDArray[np.int64]) -> Side:
    """The boxes on the pictures with the `judged` keys, in order, by the numbers of those pictures."""
    keys = _key(clips, boxes.frames)
    positions = np.searchsorted(judged, keys)
    rows = np.flatnonzero(judged.take(positions, mode="clip") == keys)
    return replace(boxes, frames=positions)[rows[np.argsort(positions[rows], kind="stable")]]


def _of_classes(boxes: Side, names: Sequence[str], judged: tuple[str, ...]) -> Side:
    numbers = {name: number for number, name in enumerate(judged)}
    labels = np.array([numbers.get(name, -1) for name in names], np.int64)[boxes.labels]
    return replace(boxes, labels=labels)[labels >= 0]

"""Which footage a predictions file speaks for, and which labels are that footage's."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tiretrack.errors import TiretrackError
from tiretrack.labels.names import NameIndex, folded, parts, shared_parts, split_frame, stem
from tiretrack.labels.types import Clip, Labels
from tiretrack.scoring.predictions import Predictions
from tiretrack.scoring.record import Examined, Record


@dataclass
class Source:
    """A video or photo on the predictions' side."""

    name: str
    rows: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    entry: Examined | None = None
    frames: set[int] = field(default_factory=set)
    """The frames that the record lists."""


def groups(keys: NDArray[np.int64], count: int) -> list[NDArray[np.int64]]:
    """The rows that hold each key from 0 up to `count`, in their order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count))) if count else []


def sources_in_rows(predictions: Predictions) -> list[Source]:
    spellings: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(predictions.names):
        spellings[folded(name)].append(number)
    rows = groups(predictions.sources, len(predictions.names))
    return [
        Source(predictions.names[numbers[0]], np.sort(np.concatenate([rows[number] for number in numbers])))
        for numbers in spellings.values()
    ]


def sources_in_record(predictions: Predictions, record: Record) -> list[Source] | str:
    """The examined footage with its rows, or why the record is not that of these rows.

    A record with rows missing still fits, so deleting rows can only turn finds into misses.
    """
    by_name: dict[str, Source] = {}
    for entry in record.sources:
        name, frame = split_frame(entry.source) or (entry.source, None)
        source = by_name.setdefault(name, Source(name, entry=entry))
        source.frames.update(entry.frames if frame is None else [frame])
    sources, index = list(by_name.values()), NameIndex(by_name)
    for seen in sources_in_rows(predictions):
        fits = (
            [by_name[seen.name]] if seen.name in by_name else [sources[p] for p in index.closest(seen.name)]
        )
        if len(fits) != 1 or parts(fits[0].name) != parts(seen.name):
            return f"it does not list {seen.name}"
        if unlisted := set(predictions.found.frames[seen.rows].tolist()) - fits[0].frames:
            return f"it does not list frame {min(unlisted)} of {seen.name}"
        fits[0].rows = np.union1d(fits[0].rows, seen.rows) if len(fits[0].rows) else seen.rows
    return sources


def pair(
    sources: list[Source], labels: Labels, predictions: Predictions
) -> tuple[dict[str, Source], list[str]]:
    """The source for each clip's name, and the sources that have no labels."""
    suitors: dict[str, list[Source]] = defaultdict(list)
    unlabelled = []
    for source in sources:
        clip = labels.clip_for(source.name, source.entry.path if source.entry else "")
        if clip:
            suitors[clip.name].append(source)
        else:
            unlabelled.append(source.name)

    paired, clips = {}, {clip.name: clip for clip in labels.clips}
    for name, fits in suitors.items():
        likeness = [
            (shared_parts(parts(one.name), parts(name)), folded(one.name) == folded(name)) for one in fits
        ]
        best = [one for one, like in zip(fits, likeness, strict=True) if like == max(likeness)]
        if len(best) > 1:
            raise TiretrackError(
                f"{predictions.path}: both {best[0].name} and {best[1].name} pair with "
                f"{name or 'the one video'} in {labels.path}. "
                f"Name the labels after one of them, as in {stem(best[0].name)}."
            )
        paired[name] = best[0]
        _check_same_footage(best[0], clips[name], labels)
        unlabelled += [one.name for one in fits if one is not best[0]]

    # With no record, unpaired labels count as missed, so a misspelt name would pass for a bad model.
    alone = next((clip.name for clip in labels.clips if clip.name not in paired), None)
    if unlabelled and (not paired or (alone is not None and sources[0].entry is None)):
        raise TiretrackError(
            f"{predictions.path}: {unlabelled[0]} pairs with no label. {labels.path} has names such as "
            f"{alone or 'frames of an unnamed video'}. Footage and labels pair by the stem of their names."
        )
    return paired, unlabelled


def _check_same_footage(source: Source, clip: Clip, labels: Labels) -> None:
    size = source.entry.size if source.entry else None
    if size and clip.size and size != clip.size:
        raise TiretrackError(
            f"{labels.path}: {clip.name} was labelled at {clip.size[0]}x{clip.size[1]}, "
            f"but {source.name} is {size[0]}x{size[1]}. Run detect on the footage that was labelled."
        )
    length = source.entry.frame_count if source.entry else 0
    if isinstance(clip.frames, range) and 1 < length < 0.9 * clip.frames[-1]:
        raise TiretrackError(
            f"{labels.path}: the labels of {clip.name} run to frame {clip.frames[-1]}, but {source.name} has "
            f"{length} frames. Is it cut short, or at another frame rate than the video that was labelled?"
        )

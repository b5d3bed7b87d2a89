"""Which footage a predictions file speaks for, and which labels are that footage's."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from tiretrack.errors import TiretrackError
from tiretrack.labels.names import NameIndex, folded, parts, shared_parts, shortened, split_frame, stem
from tiretrack.labels.types import Labels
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
        Source(predictions.names[numbers[0]], reduce(np.union1d, (rows[number] for number in numbers)))
        for numbers in spellings.values()
    ]


def sources_in_record(predictions: Predictions, record: Record) -> list[Source] | str:
    """The examined footage with its rows, or why the record is not that of these rows.

    A record with rows missing still fits, so deleting rows can only turn finds into misses.
    """
    sources: dict[str, Source] = {}
    # The source of each frame, under the name that the rows give it.
    listed: dict[str, dict[int, str]] = defaultdict(dict)
    for entry, video in zip(record.sources, _videos(record), strict=True):
        name, frame = split_frame(entry.source) or (entry.source, None)
        frames = entry.frames if frame is None else [frame]
        sources.setdefault(video, Source(video, entry=entry)).frames.update(frames)
        listed[name].update(dict.fromkeys(frames, video))

    index, rows = NameIndex(listed), defaultdict(list)
    for seen in sources_in_rows(predictions):
        fits = [seen.name] if seen.name in listed else [index.names[p] for p in index.closest(seen.name)]
        if len(fits) != 1 or parts(fits[0]) != parts(seen.name):
            return f"it does not list {seen.name}"
        for row, frame in zip(seen.rows.tolist(), predictions.found.frames[seen.rows].tolist(), strict=True):
            if frame not in listed[fits[0]]:
                return f"it does not list frame {frame} of {seen.name}"
            rows[listed[fits[0]][frame]].append(row)
    return [replace(one, rows=np.array(sorted(rows[name]), np.int64)) for name, one in sources.items()]


def _videos(record: Record) -> list[str]:
    """Each source's name. A dataset's frame_0030.png, examined as a photo, goes by its folder."""
    places = {
        one.source: "/".join(reversed(parts(place[0])))
        for one in record.sources
        if split_frame(one.source) and (place := split_frame(one.path) or split_frame(one.source))
    }
    folders = dict(zip(places, shortened(list(places.values())), strict=True))
    return [folders.get(one.source, one.source) for one in record.sources]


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
        most = max(likeness)
        best = [one for one, like in zip(fits, likeness, strict=True) if like == most]
        if len(best) > 1:
            raise TiretrackError(
                f"{predictions.path}: both {best[0].name} and {best[1].name} pair with "
                f"{name or 'the one video'} in {labels.path}. "
                f"Name the labels after one of them, as in {stem(best[0].name)}."
            )
        paired[name] = best[0]
        if entry := best[0].entry:
            labels.check_footage(clips[name], entry.source, entry.size, entry.frame_count)
        unlabelled += [one.name for one in fits if one is not best[0]]

    # With no record, unpaired labels count as missed, so a misspelt name would pass for a bad model.
    alone = next((clip.name for clip in labels.clips if clip.name not in paired), None)
    if unlabelled and (not paired or (alone is not None and sources[0].entry is None)):
        raise TiretrackError(
            f"{predictions.path}: {unlabelled[0] or 'a frame of an unnamed video'} pairs with no label. "
            f"{labels.path} has names such as {alone or 'frames of an unnamed video'}. "
            "Footage and labels pair by the stem of their names."
        )
    return paired, unlabelled

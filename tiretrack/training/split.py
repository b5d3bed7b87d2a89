"""Holds out footage so that no ground is both learned and judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import PurePosixPath

import numpy as np

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.media.inputs import is_photo
from tiretrack.training.pictures import Picture

HELD_OUT = 0.2
GAP = 0.1
"""The share of a lone video that is dropped before its held-out end, as neighbouring frames share ground."""

THESIS_EVERY = (30, 50)
THESIS_TEST = ("DJI00804", "DJI00806", "DJI00810")


@dataclass(frozen=True)
class Split:
    train: list[Picture]
    val: list[Picture]
    test: list[Picture]
    notes: tuple[str, ...]

    def digest(self) -> str:
        summary = sha256()
        for each in self.train:
            marks = (each.boxes, each.labels, each.ignore, each.false_alarms)
            summary.update(repr((each.source, each.frame, [part.tolist() for part in marks])).encode())
        return summary.hexdigest()[:12]


def family(source: str) -> str:
    """What is held out whole: a CEFET source video, an MBG-V2 region, or else the video or photo itself."""
    if take := re.search(r"(DJI\d{5})_\d+m_\d+aTomada", source, re.IGNORECASE):
        return take[1].upper()
    if region := re.search(r"[-_]region([A-Z])(?![a-z])", source, re.IGNORECASE):
        return f"region{region[1].upper()}"
    return source


def matching(pictures: Sequence[Picture], pattern: str) -> set[str]:
    """The families with a name that holds the pattern, in any letter case."""
    wanted = f"*{pattern.casefold()}*"
    return {family(each.source) for each in pictures if fnmatchcase(each.source.casefold(), wanted)}


def _named(pictures: Sequence[Picture], patterns: Sequence[str], option: str) -> set[str]:
    families: set[str] = set()
    for pattern in (part.strip() for each in patterns for part in each.split(",")):
        if not (found := matching(pictures, pattern)):
            raise UsageError(
                f"{option} {pattern}: fits no video or photo. Their names are like {pictures[0].source}."
            )
        families |= found
    return families


def _listed(names: set[str]) -> str:
    return ", ".join(sorted(names)[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def _automatic(pictures: list[Picture], seed: int) -> tuple[list[Picture], list[Picture], str]:
    groups: dict[str, list[Picture]] = {}
    for each in pictures:
        # Photos of one folder are one flight, and overlap as a video's frames do.
        name = f"{PurePosixPath(each.source).parent}/" if is_photo(each.source) else family(each.source)
        groups.setdefault(name, []).append(each)
    telling = [name for name, group in groups.items() if any(len(each.boxes) for each in group)] or list(
        groups
    )
    if len(telling) > 1:
        held: set[str] = set()
        for name in np.random.default_rng(seed).permutation(sorted(telling)).tolist():
            share = sum(len(groups[each]) for each in {*held, name}) / len(pictures)
            if share <= 1.5 * HELD_OUT and len(held) + 1 < len(telling):
                held.add(name)
        held = held or {min(telling, key=lambda name: len(groups[name]))}
        train = [each for name, group in groups.items() if name not in held for each in group]
        return (
            train,
            [each for name in sorted(held) for each in groups[name]],
            f"Validating on {_listed(held)}.",
        )
    only = sorted(groups.pop(telling[0]), key=lambda each: (each.source, each.frame))
    count = max(1, round(HELD_OUT * len(only)))
    train = only[: len(only) - count - int(GAP * len(only))] + [
        each for group in groups.values() for each in group
    ]
    note = f"There is only one video or flight, so its last {count} of {len(only)} frames are held out."
    return train, only[-count:], note


def split(
    pictures: Sequence[Picture], val: Sequence[str], test: Sequence[str], validate: bool, seed: int
) -> Split:
    """By the patterns. Without `val`, a fifth is held out if `validate`."""
    validating, testing = _named(pictures, val, "--val"), _named(pictures, test, "--test")
    if both := validating & testing:
        raise UsageError(f"--val and --test both take {_listed(both)}.")
    parts = [[each for each in pictures if family(each.source) in names] for names in (validating, testing)]
    train = [each for each in pictures if family(each.source) not in validating | testing]
    notes = [
        f"{verb} on {_listed(names)}."
        for verb, names in (("Validating", validating), ("Testing", testing))
        if names
    ]
    if validate and train and not val:
        train, parts[0], note = _automatic(train, seed)
        notes.append(note)
    if not train:
        raise TiretrackError("Nothing is left to train on once frames are held out. Give more footage.")
    order = np.random.default_rng(seed).permutation(len(train))
    return Split([train[index] for index in order], parts[0], parts[1], tuple(notes))


def at_random(parts: Split) -> Split:
    """For unrelated photos: the pictures with at most one object, of which a random fifth validates."""
    train, test = ([each for each in part if len(each.boxes) <= 1] for part in (parts.train, parts.test))
    order = np.argsort([len(each.boxes) for each in train], kind="stable")
    held = set(order[::-1][:: round(1 / HELD_OUT)].tolist())
    return Split(
        [each for index, each in enumerate(train) if index not in held],
        [each for index, each in enumerate(train) if index in held],
        test,
        (
            *parts.notes,
            f"Left out for holding more than one object: {len(parts.train) - len(train)} pictures.",
        ),
    )

"""Tire numbers. A number that has gone out on a field sheet stays with its tire, and is never reused."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from tiretrack.files import write_text
from tiretrack.report.anchors import Anchor, TireIndex, anchors
from tiretrack.tires import Tire

FORMAT = 1
Ledger = dict[int, list[Anchor]]


def number_tires(
    tires: Sequence[Tire],
    wanted: Sequence[bool],
    digests: Mapping[str, str],
    index: TireIndex,
    path: Path,
    series: str,
) -> dict[int, int]:
    """Numbers by index: those that the ledger at `path` knows, and new ones for the other `wanted` tires.

    Numbering starts again when the `series` changes, or when none of the numbered footage is left.
    """
    ledger = _read(path, series)
    present = set(digests.values())
    if not any(anchor.digest in present for known in ledger.values() for anchor in known):
        ledger = {}
    numbers: dict[int, int] = {}
    for number, known in sorted(ledger.items()):
        free = next((found for anchor in known for found in index.find(anchor) if found not in numbers), None)
        if free is not None:
            numbers[free] = number
    last = max(ledger, default=0)
    for position, tire in enumerate(tires):
        if wanted[position] and position not in numbers:
            numbers[position] = last = last + 1
        if position in numbers:
            known = ledger.setdefault(numbers[position], [])
            known += [anchor for anchor in anchors(tire, digests) if anchor not in known]
    rows = {number: [astuple(anchor) for anchor in known] for number, known in ledger.items()}
    write_text(path, json.dumps({"format": FORMAT, "series": series, "tires": rows}))
    return numbers


def _read(path: Path, series: str) -> Ledger:
    """Empty when there is no ledger for this series that can be read."""
    try:
        saved = json.loads(path.read_bytes())
        if (saved["format"], saved["series"]) != (FORMAT, series):
            return {}
        return {
            int(number): [Anchor(digest, frame, tuple(box)) for digest, frame, box in known]
            for number, known in saved["tires"].items()
        }
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}

"""A survey as people see it: tires with their numbers, and what reviewers decided about them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tiretrack.progress import listed
from tiretrack.report.anchors import TireIndex
from tiretrack.report.numbers import number_tires
from tiretrack.report.reviews import KEPT, applied_decisions, write_views
from tiretrack.scans import Scan
from tiretrack.tires import Flight, Survey, Tire

if TYPE_CHECKING:
    from tiretrack.report.decisions import Decision, Status


@dataclass(frozen=True)
class Entry:
    tire: Tire
    number: int | None
    """None for a candidate that has never been listed."""
    status: "Status"
    decided_at: int
    candidate: bool
    """It scores under the threshold."""

    @property
    def listed(self) -> bool:
        return self.status in KEPT or (self.status == "unreviewed" and not self.candidate)


@dataclass(frozen=True)
class Results:
    scans: Sequence[Scan]
    flights: Mapping[str, Flight]
    entries: tuple[Entry, ...]
    """By number, then the candidates from the most likely down."""
    model: str
    threshold: float
    failures: Mapping[str, str]
    notes: tuple[str, ...]

    @cached_property
    def listed(self) -> tuple[Entry, ...]:
        """The rows of tires.csv."""
        return tuple(entry for entry in self.entries if entry.listed)

    @cached_property
    def tire_ids(self) -> dict[tuple[str, int, int], int]:
        """The number of the listed tire that each detection belongs to, by source, frame and row."""
        return {
            (view.source, view.frame, view.row): entry.number
            for entry in self.listed
            for view in entry.tire.views
            if entry.number is not None
        }

    def notes_on(self, scan: Scan) -> tuple[str, ...]:
        flight = self.flights.get(scan.footage.name)
        return (*scan.notes, *(flight.notes if flight else ()))


def assemble(
    scans: Sequence[Scan],
    survey: Survey,
    *,
    out: Path,
    state: Path,
    series: str,
    model: str,
    threshold: float,
    failures: Mapping[str, str],
) -> Results:
    """Apply the reviews kept under `out` and number the tires, by a ledger kept in `state`."""
    footage = {scan.footage.name: scan.footage for scan in scans}
    digests = {name: item.digest for name, item in footage.items()}
    index = TireIndex(survey.tires, digests)
    decided, unmatched = _match(applied_decisions(out), index)
    statuses: list[Status] = [
        decided[at].status if at in decided else "unreviewed" for at in range(len(survey.tires))
    ]
    wanted = [
        tire.score >= threshold or status in KEPT for tire, status in zip(survey.tires, statuses, strict=True)
    ]
    numbers = number_tires(survey.tires, wanted, digests, index, state / "numbers.json", series)
    entries = [
        Entry(
            tire,
            numbers.get(at),
            statuses[at],
            decided[at].at if at in decided else 0,
            tire.score < threshold,
        )
        for at, tire in enumerate(survey.tires)
    ]
    write_views(out, footage, zip(survey.tires, statuses, strict=True))
    entries.sort(key=lambda entry: (entry.number is None, entry.number or -entry.tire.score))
    notes = tuple(_review_notes(entries, unmatched))
    return Results(scans, survey.flights, tuple(entries), model, threshold, failures, notes)


def _match(decisions: list["Decision"], index: TireIndex) -> tuple[dict[int, "Decision"], list["Decision"]]:
    """The last decision on each tire, and the decisions that fit no tire."""
    decided, unmatched = {}, {}
    for decision in sorted(decisions, key=lambda decision: decision.at):
        found = index.find(decision.anchor)
        decided.update(dict.fromkeys(found, decision))
        if not found:
            unmatched[decision.anchor] = decision
    return decided, [decision for decision in unmatched.values() if decision.status != "unreviewed"]


def _review_notes(entries: list[Entry], unmatched: list["Decision"]) -> Iterator[str]:
    counts = Counter[str](entry.status for entry in entries)
    if counts["unreviewed"] < len(entries):
        tally = ", ".join(f"{counts[status]} {status}" for status in (*KEPT, "rejected"))
        recovered = sum(entry.listed and entry.candidate for entry in entries)
        yield f"Review: {tally}" + (f"; {recovered} added from under the threshold." if recovered else ".")
    if unmatched:
        places = [f"{item.source or item.digest} frame {item.frame}" for item in unmatched]
        count = "1 decision matches" if len(unmatched) == 1 else f"{len(unmatched)} decisions match"
        yield (
            f"Review: {count} no tire in these results ({listed(places)}). "
            "Other footage, another model or another --every would cause that. "
            "`report --undo-review` takes the last review back."
        )

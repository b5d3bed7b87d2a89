"""What `detect` and `report` print at the end."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from tiretrack.cli.common import counted, finish, near, show, warn

if TYPE_CHECKING:
    from tiretrack.pipeline import Run

_NAMES_SHOWN = 5


def summarise(run: "Run") -> None:
    concerning = defaultdict(list)
    for source, note in run.notes:
        concerning[note] += [source] if source else []
    for note, sources in concerning.items():
        more = f" and {len(sources) - _NAMES_SHOWN} more (see the report)" * (len(sources) > _NAMES_SHOWN)
        warn(f"{', '.join(sources[:_NAMES_SHOWN])}{more}: {note}" if sources else note)

    labels = Counter(entry.tire.label for entry in run.tires) or {"tire": 0}
    kinds = Counter(scan.footage.kind for scan in run.scans)
    found, inputs = (
        ", ".join(counted(count, noun) for noun, count in tally.items()) for tally in (labels, kinds)
    )
    placed = sum(entry.tire.position is not None for entry in run.tires)
    frames = counted(sum(len(scan.looks) for scan in run.scans), "frame")
    show(
        f"Found {found}{f' ({placed} with a position)' if run.tires else ''} in {inputs}; {frames} examined."
    )
    tops = dict.fromkeys(file.relative_to(run.out).parts[0] for file in run.files)
    show(f"Wrote to {near(run.out)}: {', '.join(top + '/' * (run.out / top).is_dir() for top in tops)}")
    if run.moved_to:
        show(f"Moved earlier or edited results to {near(run.moved_to)}")
    if run.failures:
        show(f"Failed: {', '.join(run.failures)}")
    else:
        show(f"Open {near(run.out / 'report.html')} to see and review them.")
    finish(run.failures.values())

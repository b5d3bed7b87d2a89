"""What `detect` and `report` print at the end."""

from collections import Counter
from typing import TYPE_CHECKING

from tiretrack.cli.common import counted, finish, near, show, warn
from tiretrack.progress import grouped

if TYPE_CHECKING:
    from tiretrack.pipeline import Run


def summarise(run: "Run") -> None:
    for line in grouped(run.notes):
        warn(line)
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
    if (report := run.out / "report.html") in run.files:
        show(f"Open {near(report)} to see and review them.")
    if run.failures:
        show(f"Failed: {', '.join(run.failures)}")
    finish(run.failures.values())

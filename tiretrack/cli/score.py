"""`tiretrack score`"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tiretrack.cli.common import Every, say, show, warn
from tiretrack.errors import UsageError

if TYPE_CHECKING:
    from rich.table import Table

    from tiretrack.scoring.metrics import Metrics
    from tiretrack.scoring.score import Score

_METRICS = ("AP", "AP50", "AP75", "APs", "APm", "APl", "AR", "recall")


def score(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="PREDS... LABELS", help="Predictions (CSV or COCO results), then a label file or folder."
        ),
    ],
    every: Every = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with fractions in place of points.")
    ] = False,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write precision-recall curves and a gallery of errors here."),
    ] = None,
    voc: Annotated[bool, typer.Option("--voc", help="Give AP50 at Pascal VOC's 11 recall points.")] = False,
    footage: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Where the labelled footage is, if it is not found."),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Judge this class, not the model's own. Repeats.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The score for precision and recall, if not the model's own."),
    ] = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Give the interval on AP for a single file too.")
    ] = False,
) -> None:
    """Judge predictions against labels with the COCO metrics, one column for each predictions file.

    Labels may be COCO, CVAT, Zframer, YOLO, Pascal VOC, a CSV, or a whole dataset folder.

    Example: tiretrack score preds.csv gt.json --plots plots
    """
    from tiretrack.scoring import score as scoring

    if len(files) < 2:
        raise UsageError("Give the predictions and then the labels, as in: tiretrack score preds.csv gt.json")
    scores = scoring.score(
        files[:-1], files[-1], every or (), voc, plots, footage or (), classes or (), threshold, interval
    )
    for note in dict.fromkeys(note for one in scores for note in one.notes):
        warn(note)
    if as_json:
        show(json.dumps([one.as_json() for one in scores], indent=2))
    else:
        _show_tables(scoring.column_names(files[:-1]), scores, voc)
    if plots and plots.is_dir():
        say(f"Plots are in {plots}.")


def _points(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.2f}"


def _table(first: str, columns: Sequence[str]) -> Table:
    from rich import box
    from rich.table import Column, Table

    figures = (Column(name, justify="right", overflow="fold", min_width=6) for name in columns)
    return Table(
        Column(first, overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )


def _show_tables(names: list[str], scores: list[Score], voc: bool) -> None:
    table = _table("", names)

    def row(title: str, cell: Callable[[Score], object]) -> None:
        table.add_row(title, *(str(cell(one)) for one in scores))

    if any(one.model for one in scores):
        row("Model", lambda one: one.model or "-")
    row("Classes", lambda one: ", ".join(one.classes))
    row("Frames judged", lambda one: one.images)
    row("Labelled boxes", lambda one: one.boxes)
    table.add_section()
    for name in _METRICS:
        title = {"AP50": "AP50 (11 points)" if voc else name, "recall": "Recall at any score"}.get(name, name)
        table.add_row(title, *(_points(getattr(one.metrics, name)) for one in scores))
        if name == "AP" and any(one.interval for one in scores):
            row("  95% interval", lambda one: " to ".join(map(_points, one.interval or [None])))
    for title, points in (
        ("At the threshold", [one.metrics.at_threshold for one in scores]),
        ("At the best threshold", [one.metrics.best for one in scores]),
    ):
        table.add_section()
        table.add_row(title, *(f"{point.threshold:.4g}" for point in points))
        _add_rates(table, points)
    if any(one.objects for one in scores):
        table.add_section()
        for title in ("Objects found", "Missed", "Counted twice", "False alarms"):
            key = title.lower().removeprefix("objects ").replace(" ", "_")
            table.add_row(title, *(str(getattr(one.objects, key, "-")) for one in scores))
        _add_rates(table, [one.objects for one in scores])
    show(table)

    for name, one in zip(names, scores, strict=True):
        for title, parts in (("Class", one.classes), ("Video", one.videos)):
            if len(parts) > 1:
                show(_breakdown(f"{title} ({name})" if len(scores) > 1 else title, parts))


def _add_rates(table: Table, results: Sequence[object]) -> None:
    for name in ("precision", "recall", "f1"):
        table.add_row(f"  {name.capitalize()}", *(_points(getattr(one, name, None)) for one in results))


def _breakdown(title: str, parts: Mapping[str, Metrics]) -> Table:
    table = _table(title, _METRICS)
    for name, metrics in parts.items():
        table.add_row(name, *(_points(getattr(metrics, key)) for key in _METRICS))
    return table

"""`tiretrack train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.table import Table

from tiretrack.cli.common import Every, as_typed, near, progress_bar, resumable, say, show
from tiretrack.cli.localize import show_presence

if TYPE_CHECKING:
    from tiretrack.training.train import Trained

_METRICS = ("AP", "AP50", "AP75", "APs", "APm", "APl")


def _summarise(result: "Trained") -> None:
    if result.scores:
        table = Table("", *_METRICS, box=None)
        for part, metrics in result.scores.items():
            values = (getattr(metrics, name) for name in _METRICS)
            table.add_row(part, *("-" if value is None else f"{100 * value:.2f}" for value in values))
        show(table)
    for part, presence in result.presence.items():
        show(f"{part}:")
        show_presence(presence)
    for name, tally in result.reviews.items():
        show(
            f"The {name} model finds {tally.confirmed_found} of {tally.confirmed} held-out views of "
            f"confirmed tires, and {tally.rejected_found} of {tally.rejected} of rejected ones."
        )
    if result.reviews:
        gain = result.reviews["old"].mistakes - result.reviews["new"].mistakes
        show("The new model beat the old." if gain > 0 else "The new model did not beat the old.")
    show(f"Weights: {near(result.weights)} (threshold {result.threshold:g})")
    show(f"Curves: {', '.join(near(path) for path in result.records)}")
    option = f"--model {as_typed(result.weights)}"
    if result.kind == "detector":
        show(f"To use it: tiretrack detect {option}")
    elif result.kind == "localizer":
        show(f"To use it: tiretrack detect --localizer {as_typed(result.weights)}")
    else:
        show(f"To use it: tiretrack localize IMAGE {option}")


def train(
    labels: Annotated[
        list[Path],
        typer.Argument(
            metavar="LABELS...",
            help="Label files, dataset folders, or reviewed results. For --recipe rendered, bare footage.",
        ),
    ],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A name from `tiretrack models`, or a file to go on from.")
    ] = "mobile",
    recipe: Annotated[
        Literal["thesis", "fpn", "voc", "rendered"] | None,
        typer.Option(help="Train from ImageNet weights.  [default: fine-tune the model]"),
    ] = None,
    val: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Validate on the footage with this in its name."),
    ] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Keep this footage for the final score.")
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Learn only these classes.  [default: all]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: weights/<model>.safetensors]")
    ] = None,
    every: Every = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: the recipe's]")] = None,
    batch: Annotated[int | None, typer.Option(min=1, metavar="N", help="Over all devices.")] = None,
    rate: Annotated[float | None, typer.Option(min=0, metavar="R", help="The learning rate.")] = None,
    rendered: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Of the examples, with rendered tires.  [default: 0.3]"
        ),
    ] = None,
    short_side: Annotated[
        int | None, typer.Option(min=64, metavar="PX", help="Frame size in the thesis and fpn recipes.")
    ] = None,
    flip: Annotated[bool, typer.Option(help="Mirror frames in the thesis and fpn recipes.")] = True,
    grown: Annotated[
        bool, typer.Option("--grown", help="Grow ResNet-101 from ResNet-50, where it cannot be downloaded.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train a detector or the localizer on your labels, or on a review.

    Run the same command again to resume. Earlier weights are never overwritten.

    Example: tiretrack train CEFET/ --model r101-c4 --recipe thesis
    """
    from tiretrack.training import train as training

    with resumable(), progress_bar() as progress:
        result = training.train(
            labels,
            model=model,
            recipe=recipe,
            val=val or (),
            test=test or (),
            classes=classes or (),
            out=out,
            every=every or (),
            steps=steps,
            batch=batch,
            rate=rate,
            rendered=rendered,
            short_side_px=short_side,
            flip=flip,
            grown=grown,
            seed=seed,
            device=device,
            say=say,
            progress=progress,
        )
    if result is not None:
        _summarise(result)

"""`tiretrack localize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tiretrack.cli.common import counted, finish, near, progress_bar, say, show, warn

if TYPE_CHECKING:
    from tiretrack.scoring.presence import PresenceMetrics


def show_presence(metrics: "PresenceMetrics") -> None:
    show(
        f"accuracy {metrics.accuracy:.3f}, precision {metrics.precision:.3f}, recall {metrics.recall:.3f}, "
        f"F1 {metrics.f1:.3f}\n"
        f"mean IoU {metrics.mean_iou:.3f}; {metrics.share_iou_50:.1%} reach IoU 0.5, "
        f"{metrics.share_iou_75:.1%} reach 0.75\n"
        f"           said yes   said no\n"
        f"present  {metrics.true_positives:10}{metrics.false_negatives:10}\n"
        f"absent   {metrics.false_positives:10}{metrics.true_negatives:10}"
    )


def localize(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Pictures, or folders of them.")],
    labels: Annotated[
        Path | None, typer.Option(help="Judge the answers by these labels, and draw them.")
    ] = None,
    model: Annotated[str, typer.Option(help="The path of a localizer that you trained.")] = "localizer",
    out: Annotated[Path, typer.Option(help="The folder for the drawings.")] = Path("localized"),
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Say whether each close-up picture holds a tire, and where.

    Example: tiretrack localize crops --labels crops/gt.json
    """
    from tiretrack import localizing

    with progress_bar() as progress:
        result = localizing.localize(images, labels, model=model, out=out, device=device, progress=progress)
    for each in result.sightings:
        place = " ".join(f"{corner:.1f}" for corner in each.box)
        answer = f"{result.label} at {place}" if each.present else f"no {result.label}"
        show(f"{each.source}: {answer} (score {each.score:.2f})")
    if result.unjudged:
        warn(
            f"Not judged, as unlabelled or holding more than one {result.label}: "
            f"{counted(len(result.unjudged), 'picture')}, such as {result.unjudged[0]}."
        )
    if result.metrics and result.pictures:
        show_presence(result.metrics)
        say(f"Truth in blue and predictions in red: {near(result.pictures)}")
    finish(result.failed)

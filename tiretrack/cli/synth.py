"""`tiretrack synth`."""

from pathlib import Path
from typing import Annotated

import typer

from tiretrack.cli.common import as_typed, counted, near, progress_bar, say, show


def synth(
    backgrounds: Annotated[
        list[Path], typer.Argument(metavar="BACKGROUND...", help="Videos, photos and folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the pictures and gt.json.")],
    count: Annotated[int, typer.Option(min=1, help="How many pictures.")] = 200,
    size: Annotated[int, typer.Option(min=64, metavar="PX", help="The side of each picture.")] = 1024,
    tire_px: Annotated[tuple[float, float], typer.Option(help="The smallest and largest tire.")] = (25, 120),
    seed: Annotated[int, typer.Option(min=0)] = 0,
    check: Annotated[
        bool,
        typer.Option(help="Mark what may be real tires in the footage, so that none is taught as ground."),
    ] = True,
) -> None:
    """Render labelled tires and look-alikes onto your own footage, to train on.

    Example: tiretrack synth DJI_0001.MP4 DJI_0002.MP4 --out rendered
    """
    from tiretrack.synth import dataset

    with progress_bar() as progress:
        result = dataset.synth(
            backgrounds,
            out,
            count=count,
            side_px=size,
            tire_px=tire_px,
            seed=seed,
            model="mobile" if check else None,
            progress=progress,
        )
    show(
        f"{counted(result.tires, 'rendered tire')} on {counted(result.images, 'picture')}: "
        f"{near(result.labels)}"
    )
    if result.doubted:
        say(f"Marked to be ignored, as they may be real tires: {result.doubted}.")
    say(f"To adapt the model: tiretrack train {as_typed(result.labels)}")

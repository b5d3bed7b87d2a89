from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from tiretrack.cli.camera_options import Altitude, Fov, GpsOrder, TelemetryFile, TelemetryOffset
from tiretrack.cli.common import Every, progress_bar, resumable, say
from tiretrack.cli.summary import summarise


class Export(StrEnum):
    coco = "coco"
    mot = "mot"


def detect(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[INPUT]...", help="Videos, photos and folders. With none: frames/, else the videos here."
        ),
    ] = None,
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="A name from `tiretrack models`, or a file that `train` wrote."),
    ] = "mobile",
    every: Every = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The results folder.")] = Path(),
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="Report tires from this score up.  [default: the model's]"),
    ] = None,
    localize: Annotated[
        bool, typer.Option("--localize", help="Give each find a second look at full resolution.")
    ] = False,
    localizer: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="As --localize, with a localizer that `train` wrote."),
    ] = None,
    no_video: Annotated[
        bool, typer.Option("--no-video", help="Write no annotated videos or photos, which is much faster.")
    ] = False,
    video_height: Annotated[
        int, typer.Option(min=2, metavar="PX", help="The largest annotated video: 2160 keeps 4K.")
    ] = 1080,
    telemetry: TelemetryFile = None,
    telemetry_offset: TelemetryOffset = None,
    gps_order: GpsOrder = None,
    altitude: Altitude = None,
    fov: Fov = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")] = "auto",
    decoder: Annotated[
        Literal["pyav", "decord"], typer.Option(help="The library that decodes the examined frames.")
    ] = "pyav",
    export: Annotated[
        list[Export] | None, typer.Option(help="Also write COCO results or MOT text. Repeat it for both.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the videos over this Dask cluster.")
    ] = None,
) -> None:
    """Find the tires in videos and photos, and list each one once.

    Writes tires.csv, a workbook, map files, report.html, annotated videos and every detection (preds.csv).
    Without --every, it examines every 30th frame, and more where the drone flies fast.
    Run the same command again to resume, or after adding videos: only what is new is examined.

    Example: tiretrack detect cards/ --out results
    """
    from tiretrack import pipeline

    with resumable(), progress_bar() as progress:
        run = pipeline.detect(
            inputs or (),
            model=model,
            every=every,
            out=out,
            threshold=threshold,
            localize=localizer or localize,
            video=not no_video,
            video_height=video_height,
            telemetry=telemetry,
            telemetry_offset=telemetry_offset,
            gps_order=gps_order,
            altitude=altitude,
            fov=fov,
            device=device,
            decoder=decoder,
            export=[choice.value for choice in export or ()],
            scheduler=scheduler,
            say=say,
            progress=progress,
        )
    summarise(run)

from pathlib import Path
from typing import Annotated, Literal

import typer

from tiretrack.cli.common import Every, counted, finish, near, progress_bar, resumable, say, show


def extract(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, and folders of them.")],
    every: Every = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Gets a folder for each video.")
    ] = Path("frames"),
    format: Annotated[
        Literal["jpg", "png"], typer.Option(help="png keeps every pixel, in larger files.")
    ] = "jpg",
    labels: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Also write these frames' labels, as COCO, in gt.json."),
    ] = None,
) -> None:
    """Save frames of videos as pictures: every 30th, unless told otherwise.

    `detect` ties each picture to its video, time and telemetry.

    Example: tiretrack extract video.mp4 --every 30
    """
    from tiretrack import extraction

    with resumable(), progress_bar() as progress:
        done = extraction.extract(
            videos, every=every, out=out, format=format, labels=labels, say=say, progress=progress
        )
    for video in done.videos:
        show(f"{video.source}: {counted(len(video.files), 'frame')} in {near(video.folder)}")
    if done.labels:
        show(f"Labels of {counted(done.labelled_frames, 'frame')} in {near(done.labels)}")
    finish(done.failures.values())

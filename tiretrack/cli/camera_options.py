"""The options about telemetry and the camera, which `detect` and `info` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

TelemetryFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="A subtitle file or flight log that is not found unaided.",
    ),
]
TelemetryOffset = Annotated[
    float | None, typer.Option(metavar="S", help="The telemetry's time at the video's first frame.")
]
GpsOrder = Annotated[
    Literal["lat-lon", "lon-lat"] | None,
    typer.Option(help="The order in a subtitle's GPS(...), should its dialect mislead."),
]
Altitude = Annotated[
    float | None, typer.Option(metavar="M", help="Height above the ground, in place of the telemetry's.")
]
Fov = Annotated[
    float | None, typer.Option(metavar="DEG", help="The camera's field of view across the picture's width.")
]

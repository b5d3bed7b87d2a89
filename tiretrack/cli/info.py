import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tiretrack.cli.camera_options import Altitude, Fov, GpsOrder, TelemetryFile, TelemetryOffset
from tiretrack.cli.common import counted, finish, show

if TYPE_CHECKING:
    from tiretrack.info import Description, Facts

Lines = Iterator[tuple[str, str]]


def info(
    path: Annotated[
        Path, typer.Argument(help="A video, photo, telemetry or label file, or a folder of them.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print an object for a file, or a list of them for a folder.")
    ] = False,
    telemetry: TelemetryFile = None,
    telemetry_offset: TelemetryOffset = None,
    gps_order: GpsOrder = None,
    altitude: Altitude = None,
    fov: Fov = None,
) -> None:
    """Show what is read from footage, telemetry or labels.

    For footage it says whether there is GPS and how many pixels a tire will span, so run it on a short test
    flight before a long survey.

    Example: tiretrack info DJI_0001.MP4
    """
    from tiretrack.info import info as describe

    described = describe(
        path,
        telemetry=telemetry,
        telemetry_offset=telemetry_offset,
        gps_order=gps_order,
        altitude=altitude,
        fov=fov,
    )
    if as_json:
        objects = [description.as_json() for description in described]
        typer.echo(json.dumps(objects if path.is_dir() else objects[0], indent=2))
    else:
        show("\n\n".join(_text(description) for description in described))
    finish([description.facts["error"] for description in described if description.kind == "unreadable"])


def _text(description: "Description") -> str:
    facts = description.facts
    lines = [
        *(_footage(facts) if "width" in facts else ()),
        *(_telemetry(facts) if "has_gps" in facts else ()),
        *(_labels(facts) if description.kind == "labels" else ()),
        *(("Note", note) for note in description.notes),
    ]
    return "\n".join(
        [f"{description.path}: {description.kind}", *(f"  {key:<11}{text}" for key, text in lines)]
    )


def _footage(facts: "Facts") -> Lines:
    yield (
        "Picture",
        f"{facts['width']}x{facts['height']}" + (f", {facts['codec']}" if "codec" in facts else ""),
    )
    if "fps" in facts:
        yield (
            "Length",
            f"{facts['duration_s']:.1f} s, {counted(facts['frame_count'], 'frame')} at {facts['fps']:g} fps",
        )
    span = facts["tire_px"]
    yield "Tire size", f"about {span:.0f} px across" if span else "unknown without a height; give --altitude"


def _telemetry(facts: "Facts") -> Lines:
    if not facts["has_gps"]:
        yield "GPS", "none, so tires will be counted but not placed on a map"
        return
    rough = f", in steps of {facts['resolution_m']:.0f} m" if facts["resolution_m"] > 2 else ""
    yield (
        "GPS",
        f"{facts['fixes']} {'fix' if facts['fixes'] == 1 else 'fixes'} from {facts['telemetry']}{rough}",
    )
    for key in ("first_fix", "last_fix")[: facts["fixes"]]:
        fix = facts[key]
        when = f" at {fix['time_s']:.1f} s" if facts["fixes"] > 1 else ""
        yield key.replace("_", " ").capitalize(), f"{fix['latitude']:.6f}, {fix['longitude']:.6f}{when}"
    height, pitch, fov = (facts[f"median_{name}"] for name in ("height_m", "pitch_deg", "fov_deg"))
    yield "Height", "not recorded" if height is None else f"{height:.1f} m above take-off (median)"
    camera = (
        "heading recorded" if facts["has_heading"] else "no heading",
        "no pitch" if pitch is None else f"pitch {pitch:.0f} degrees (-90 is straight down)",
        "no focal length" if fov is None else f"field of view {fov:.0f} degrees",
    )
    yield "Camera", ", ".join(camera)
    for recording in facts.get("recordings", ()):
        yield "Recording", f"{recording['duration_s']:.1f} s, from {recording['start_s']:g} s"


def _labels(facts: "Facts") -> Lines:
    yield "Format", facts["format"]
    kinds = ", ".join(counted(facts[f"{kind}s"], kind) for kind in ("video", "photo") if facts[f"{kind}s"])
    yield "Footage", f"{kinds or 'none'}; {facts['with_footage']} found on disk"
    yield "Frames", str(facts["frames"])
    yield "Boxes", ", ".join(f"{count} {name}" for name, count in facts["classes"].items()) or "none"
    for key in ("tracks", "crowd_regions"):
        if facts[key]:
            yield key.split("_")[0].capitalize(), str(facts[key])

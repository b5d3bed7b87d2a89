"""What the program reads from a file or folder, without running a detector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.files import StrPath
from tiretrack.geo.camera import Optics
from tiretrack.geo.guide import Guide
from tiretrack.geo.readers import GpsOrder, find_telemetry, read_telemetry
from tiretrack.geo.readers.logs import looks_like_log, read_log
from tiretrack.geo.readers.nearby import is_subtitles
from tiretrack.labels import LABEL_SUFFIXES, read_labels
from tiretrack.media.inputs import find_footage, is_photo, walk
from tiretrack.media.photo import photo_size
from tiretrack.media.video import Video
from tiretrack.scans import Footage
from tiretrack.telemetry import Column, Telemetry

Kind = Literal["video", "photo", "telemetry", "labels", "unreadable"]
Facts = dict[str, Any]


@dataclass(frozen=True)
class Description:
    path: Path
    kind: Kind
    facts: Facts
    """Plain values, as `info --json` prints them. An unreadable file has only `error`."""
    notes: tuple[str, ...] = ()

    def as_json(self) -> Facts:
        return {"path": str(self.path), "kind": self.kind, **self.facts, "notes": list(self.notes)}


def info(
    path: StrPath,
    *,
    telemetry: StrPath | None = None,
    telemetry_offset: float | None = None,
    gps_order: GpsOrder | None = None,
    altitude: float | None = None,
    fov: float | None = None,
) -> list[Description]:
    """Describe a video, photo, telemetry or label file, or all of them in a folder.

    The options are those of `detect`. A file that cannot be read raises `TiretrackError` when it is named,
    and is described as unreadable when it is in a folder.
    """
    path, optics = Path(path), Optics(altitude, fov)

    def describe(file: Path) -> Description:
        if _is_telemetry(file):
            return _telemetry_file(file, gps_order)
        if file.is_dir() or file.suffix.lower() in (*LABEL_SUFFIXES, ".yaml", ".yml"):
            return _labels(file, gps_order)
        footage, facts, notes = _footage(file)
        fixes, more = find_telemetry(
            footage, Path(telemetry) if telemetry else None, telemetry_offset, gps_order
        )
        guide = Guide(footage, fixes, optics)
        facts |= {**_telemetry_facts(fixes), "tire_px": guide.tire_px and round(guide.tire_px, 1)}
        return Description(file, footage.kind, facts, (*notes, *more, *guide.notes))

    if not path.is_dir():
        return [describe(path)]
    if not (described := list(_folder(path, describe))):
        raise TiretrackError(f"{path}: holds no video, photo, telemetry or labels. Check the path.")
    return described


def _folder(folder: Path, describe: Callable[[Path], Description]) -> Iterator[Description]:
    """Labels are described together, as `score` and `train` would read the folder."""
    for path in (*sorted({*find_footage([folder]), *filter(_is_telemetry, walk(folder))}), folder):
        try:
            yield describe(path)
        except TiretrackError as error:
            if not (path == folder and "found no labels" in str(error)):
                yield Description(path, "unreadable", {"error": str(error)})


def _is_telemetry(path: Path) -> bool:
    return path.is_file() and (is_subtitles(path) or (path.suffix.lower() == ".csv" and looks_like_log(path)))


def _footage(path: Path) -> tuple[Footage, Facts, tuple[str, ...]]:
    if is_photo(path):
        width, height = photo_size(path)
        return (
            Footage(path.name, path, "photo", "", width, height, 1, None),
            {"width": width, "height": height},
            (),
        )
    with Video(path) as video:
        footage = Footage(
            path.name, path, "video", "", video.width, video.height, video.frame_count, video.fps
        )
        facts = {
            "width": video.width,
            "height": video.height,
            "frame_count": video.frame_count,
            "fps": round(video.fps, 3),
            "duration_s": round(video.duration_s, 3),
            "codec": video.codec,
        }
        return footage, facts, video.notes


def _labels(path: Path, gps_order: GpsOrder | None) -> Description:
    try:
        summary = read_labels(path).summary()
    except TiretrackError:
        if path.suffix.lower() == ".csv" and looks_like_log(path, timed=False):
            return _telemetry_file(path, gps_order)  # Its reader has more to say about a mission plan.
        raise
    notes = tuple(summary.pop("notes"))
    return Description(path, "labels", summary, notes)


def _telemetry_file(path: Path, gps_order: GpsOrder | None) -> Description:
    if is_subtitles(path):
        return Description(path, "telemetry", _telemetry_facts(read_telemetry(path, gps_order)))
    log = read_log(path)
    recordings = [
        {"start_s": round(r.start_s, 2), "duration_s": round(r.duration_s, 2)} for r in log.recordings
    ]
    return Description(path, "telemetry", {**_telemetry_facts(log.telemetry), "recordings": recordings})


def _telemetry_facts(telemetry: Telemetry | None) -> Facts:
    if telemetry is None:
        return {"has_gps": False}

    def fix(row: int) -> Facts:
        names = ("time_s", "latitude", "longitude", "height_m", "yaw_deg", "pitch_deg")
        return {name: _median(getattr(telemetry, name)[[row]]) for name in names}

    return {
        "has_gps": True,
        "telemetry": telemetry.origin,
        "fixes": len(telemetry.time_s),
        "first_fix": fix(0),
        "last_fix": fix(-1),
        "resolution_m": round(telemetry.resolution_m, 2),
        "has_heading": bool(np.isfinite(telemetry.yaw_deg).any()),
        **{
            f"median_{name}": _median(getattr(telemetry, name))
            for name in ("height_m", "pitch_deg", "fov_deg")
        },
    }


def _median(column: Column) -> float | None:
    return None if np.isnan(column).all() else round(float(np.nanmedian(column)), 8)

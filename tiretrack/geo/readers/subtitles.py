"""DJI's subtitle telemetry, in a file beside the video or in a stream inside it."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from av.error import FFmpegError
from av.stream import Discard

from tiretrack.errors import TiretrackError
from tiretrack.files import explained
from tiretrack.geo.readers.fixes import MAX_BYTES, NoPosition, clean, narrowed
from tiretrack.media.container import open_container
from tiretrack.tables import check_size
from tiretrack.telemetry import Telemetry

GpsOrder = Literal["lat-lon", "lon-lat"]

MAX_CUES = 500_000
MAX_CUE_LENGTH = 4000
WIDE_FOCAL_MM, WIDE_FOV_DEG = 24, 70
"""Calibrations of DJI's "24 mm" cameras in video give 64 to 74 degrees."""

# A number must be followed by something, so that one cut short by the end of the file is not believed.
_NUMBER = r" {0,4}([-+]?\d{1,9}(?:\.\d{1,18})?)(?=[^\d.])"
_CLOCK = r"(\d{1,2}):(\d\d):(\d\d)[,.](\d{1,3})"
_TIMING = re.compile(rf"{_CLOCK}[ \t]{{0,4}}-->[ \t]{{0,4}}(?:{_CLOCK})?")


def _named(*names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(names)})\s?:{_NUMBER}")


_LATITUDE, _LONGITUDE = _named("latitude"), _named("longt?itude")
_PAIR = re.compile(rf"(?:gps|rtk)\s?\({_NUMBER},{_NUMBER}(?:,\s?([^)]{{0,20}}))?\)")
_HEIGHT = _named("rel_alt", "barometer", "hb")
_BARE_HEIGHT = re.compile(rf"[ ,]h{_NUMBER}(m|ft)\b")
_GIMBAL = _named("gb_pitch"), _named("gb_roll"), _named("gb_yaw")
_GIMBAL_TRIPLE = re.compile(rf"g\.pry\s?\({_NUMBER}[^,]{{0,3}},{_NUMBER}[^,]{{0,3}},{_NUMBER}")
_FOCAL = _named("focal_len")
_ZOOM = re.compile(rf"dzoom(?:_ratio)?\s?:?{_NUMBER}")


@dataclass(frozen=True)
class Subtitles:
    telemetry: Telemetry
    end_s: float
    """When the last cue ends, which is when its video does."""


def read_subtitles(path: Path, order: GpsOrder | None = None) -> Subtitles:
    check_size(path, MAX_BYTES)
    with explained(path, "read"):
        return parse_subtitles(path.read_bytes(), path, order)


def parse_subtitles(data: bytes, path: Path, order: GpsOrder | None = None) -> Subtitles:
    text = _ascii(data)
    if text.count("-->") > MAX_CUES:
        raise TiretrackError(f"{path}: has more than {MAX_CUES:,} subtitles, the limit for one video.")
    return _parse(_file_cues(text), path, "DJI subtitles", order)


def read_embedded(video: Path, order: GpsOrder | None = None) -> Subtitles | None:
    """None when the video has no subtitle stream."""
    with open_container(video) as container:
        if not container.streams.subtitles:
            return None
        wanted, picture = container.streams.subtitles[0], container.streams.best("video")
        start_s = (
            float(picture.start_time * picture.time_base)
            if picture and picture.start_time and picture.time_base
            else 0
        )
        for stream in container.streams:
            if stream.index != wanted.index:
                stream.discard = Discard.all
        cues: list[tuple[float, float, str]] = []
        try:
            for packet in container.demux(wanted):
                if packet.pts is not None and packet.time_base and len(cues) < MAX_CUES:
                    begin = float(packet.pts * packet.time_base) - start_s
                    end = begin + float((packet.duration or 0) * packet.time_base)
                    cues.append((begin, end, _ascii(bytes(packet)[:MAX_CUE_LENGTH]) + "\n"))
        except FFmpegError:
            pass  # A cut-off video gives the cues that it has; its reader reports the damage.
    return _parse(cues, video, "subtitle stream", order)


def _ascii(data: bytes) -> str:
    """All that is read is ASCII. A recording that lost power ends in zeros."""
    return data.replace(b"\0", b"").decode("ascii", "ignore")


def _file_cues(text: str) -> Iterator[tuple[float, float, str]]:
    """Cues run from one timing line to the next: some drones put blank lines inside them."""
    timings = list(_TIMING.finditer(text))
    stops = [timing.start() for timing in timings[1:]] + [len(text)]
    for timing, stop in zip(timings, stops, strict=False):
        begin = _seconds(*timing.groups()[:4])
        end = _seconds(*timing.groups()[4:]) if timing[5] else begin
        yield begin, end, text[timing.end() : min(stop, timing.end() + MAX_CUE_LENGTH)]


def _seconds(hours: str, minutes: str, seconds: str, milliseconds: str) -> float:
    return (((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(milliseconds)) / 1000


def _parse(
    cues: Iterable[tuple[float, float, str]], path: Path, kind: str, order: GpsOrder | None
) -> Subtitles:
    rows, end_s = [], 0.0
    for begin, end, text in cues:
        cue = text.lower()
        rows.append((begin, *_position(cue, path, order), _height(cue), *_gimbal(cue), *_lens(cue)))
        end_s = max(end_s, end)
    if not rows:
        raise TiretrackError(f"{path}: holds no subtitles. Copy it from the drone's card again.")
    time, latitude, longitude, height, pitch, roll, yaw, focal, zoom = np.array(rows).T
    if (zoom > 1).any():
        focal = np.where(np.isnan(focal), WIDE_FOCAL_MM * zoom, focal)
    fov = narrowed(WIDE_FOV_DEG, WIDE_FOCAL_MM / focal)
    telemetry = clean(f"{path.name} ({kind})", time, latitude, longitude, height, yaw, pitch, fov, roll)
    if telemetry is not None:
        return Subtitles(telemetry, end_s)
    if (np.abs(latitude) > 90).any():
        raise TiretrackError(
            f"{path}: has latitudes beyond 90 degrees. Say which comes first with --gps-order."
        )
    raise NoPosition(f"{path}: its subtitles hold no GPS position. Give the flight's log with --telemetry.")


def _value(pattern: re.Pattern[str], cue: str) -> float:
    found = pattern.search(cue)
    return float(found[1]) if found else math.nan


def _position(cue: str, path: Path, order: GpsOrder | None) -> tuple[float, float]:
    if "latitude" in cue:
        return _value(_LATITUDE, cue), _value(_LONGITUDE, cue)
    pair = _PAIR.search(cue)
    if pair is None:
        return math.nan, math.nan
    first, second, third = float(pair[1]), float(pair[2]), (pair[3] or "").strip()
    if order is None:
        # The third value tells the dialect: a count of satellites, or an altitude that ends in M.
        if third.isdigit() or third == "n/a":
            order = "lon-lat"
        elif third.endswith("m"):
            order = "lat-lon"
        else:
            raise TiretrackError(
                f"{path}: cannot tell whether {pair[0].upper()!r} starts with the latitude or the longitude. "
                "Give --gps-order lat-lon or --gps-order lon-lat."
            )
    return (first, second) if order == "lat-lon" else (second, first)


def _height(cue: str) -> float:
    """Above take-off. `altitude` and `abs_alt` are above the sea, roughly, and are no use."""
    if named := _HEIGHT.search(cue):
        return float(named[1])
    bare = _BARE_HEIGHT.search(cue)
    return float(bare[1]) * (0.3048 if bare[2] == "ft" else 1) if bare else math.nan


def _gimbal(cue: str) -> list[float]:
    """Pitch, roll and yaw. The airframe's angles are not the camera's."""
    if triple := _GIMBAL_TRIPLE.search(cue):
        return [float(angle) for angle in triple.groups()]
    return [_value(pattern, cue) for pattern in _GIMBAL]


def _lens(cue: str) -> tuple[float, float]:
    """The 35 mm focal length with the digital zoom in it, and that zoom."""
    zoom = _value(_ZOOM, cue)
    zoom = zoom / 10_000 if zoom >= 10_000 else zoom if zoom >= 1 else 1.0
    found = _FOCAL.search(cue)
    if found is None or float(found[1]) <= 0:
        return math.nan, zoom
    focal = float(found[1])
    if "." not in found[1]:
        return (focal / 10 if focal >= 100 else focal) * zoom, zoom
    # Cameras that write decimals count the zoom in, unless that would leave a lens wider than any of theirs.
    return focal if focal / zoom >= 20 else focal * zoom, zoom

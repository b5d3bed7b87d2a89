"""The position and camera angles in a photo's EXIF and XMP."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from tiretrack.geo.readers.fixes import clean
from tiretrack.media.photo import open_photo
from tiretrack.telemetry import Telemetry

TURNS_DEG = {3: 180, 6: -90, 8: 90}
"""From the top of the stored picture to the top of the upright one, by EXIF orientation."""


def read_photo_tags(path: Path) -> Telemetry | None:
    """None when the photo has no position."""
    with open_photo(path) as photo, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exif = photo.getexif()
        gps, camera = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
        xmp, (width, height) = bytes(photo.info.get("xmp") or b""), photo.size
    latitude, longitude = _xmp(xmp, b"GpsLatitude"), _xmp(xmp, b"GpsLongt?itude")
    if not (abs(latitude) > 0 and abs(longitude) > 0):
        latitude = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), "N", "S")
        longitude = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), "E", "W")
    turn = TURNS_DEG.get(exif.get(Base.Orientation, 1), 0)
    if abs(turn) == 90:
        width, height = height, width
    zoom = _number(camera.get(Base.DigitalZoomRatio))
    focal = _number(camera.get(Base.FocalLengthIn35mmFilm)) * (zoom if zoom > 1 else 1)
    return clean(
        f"{path.name} (photo tags)",
        time_s=0,
        latitude=latitude,
        longitude=longitude,
        height_m=_xmp(xmp, b"RelativeAltitude"),
        yaw_deg=_xmp(xmp, b"GimbalYawDegree") + turn,
        pitch_deg=_xmp(xmp, b"GimbalPitchDegree"),
        roll_deg=_xmp(xmp, b"GimbalRollDegree"),
        fov_deg=_fov_deg(focal, width, height),
    )


def _fov_deg(focal_mm: float, width: int, height: int) -> float:
    """The 35 mm focal length refers to the sensor's diagonal; a 16:9 photo is a full-width crop of 4:3."""
    if not focal_mm > 0:
        return math.nan
    long_side = max(width, height)
    long_mm = 36 if abs(long_side / min(width, height) - 1.5) < 0.05 else 34.6
    return math.degrees(2 * math.atan(long_mm * width / long_side / 2 / focal_mm))


def _xmp(xmp: bytes, tag: bytes) -> float:
    """Cameras write a tag as an attribute, and editors rewrite it as an element."""
    found = re.search(rb":%b(?:=[\"']|>)\s?([-+]?\d{1,9}(?:\.\d+)?)" % tag, xmp)
    return float(found[1]) if found else math.nan


def _degrees(parts: Any, side: Any, positive: str, negative: str) -> float:
    """Without its letter the hemisphere is unknown."""
    sign = {positive: 1, negative: -1}.get(str(side).strip("\0 ").upper(), math.nan)
    parts = parts if isinstance(parts, tuple) else (parts,)
    return sign * abs(sum(_number(part) / 60**place for place, part in enumerate(parts[:3])))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan

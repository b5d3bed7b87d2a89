"""Invented telemetry in each drone's and app's own words."""

import json
from datetime import datetime, timedelta

import numpy as np
import PIL.Image
from PIL.ExifTags import GPS, IFD, Base

from tiretrack.media.writer import write_video

LATITUDE, LONGITUDE, HEIGHT_M = -22.9002, -43.2001, 40.1
CUES = {
    "Mavic Pro": "HOME(-43.1000,-22.8000) 2019.01.02 10:00:00\n"
    "GPS(-43.2001,-22.9002,17) BAROMETER:40.1\nISO:100",
    "old Phantom": "HOME(-43.1000,-22.8000) 2019.1.2 10:00:00\nGPS(-43.2001,-22.9002,17) Hb:40.1 Hs:1.9",
    "Matrice 300": "2022.06.21 16:06:17\nGPS(-22.9002,-43.2001,0.0M) BAROMETER:40.1M",
    "Mini 2": "F/2.8, SS 400, ISO 100, EV 0, DZOOM 1.000, GPS (-43.2001, -22.9002, 17), "
    "D 9.10m, H 40.10m, H.S n/a",
    "Phantom 4 RTK": "F/5.6, SS 400, RTK (-43.200100, -22.900200, 15), HOME (-43.1, -22.8, -57.98m), "
    "D 69.70m, H 40.10m, H.S 2.00m/s, F.PRY (2.7°, -7.0°, 50.1°), G.PRY (-90.0°, 0.0°, 10.0°)",
    "Mavic 2": '<font size="36">FrameCnt : 1\n2019-01-02 10:00:00,123,456\n[focal_len : 240] '
    "[latitude : -22.900200] [longtitude : -43.200100] [altitude: 520.1] </font>",
    "Mini 4": "[focal_len: 24.00] [dzoom_ratio: 10000, delta:0],[latitude: -22.900200] "
    "[longitude: -43.200100] [rel_alt: 40.100 abs_alt: 52.100] [Drone: Yaw:30.6, Pitch:3.0, Roll:-0.5]",
    "Matrice 300 RTK": "[focal_len: 24.00] [dzoom: 1.00]\n[latitude: -22.900200] [longitude: -43.200100] "
    "[rel_alt: 40.100 abs_alt: 52.100]\n[drone_yaw: 50.0]\n"
    "[gb_yaw: 10.0 gb_pitch: -90.0 gb_roll: 0.0]\n\n0\n[ct : 5]",
}
LITCHI = (
    "latitude,longitude,altitude(m),time(millisecond),datetime(utc),isTakingVideo,gimbalPitchRaw,gimbalYawRaw"
)
AIRDATA = (
    "latitude,longitude,height_above_takeoff(meters),time(millisecond),datetime(utc),isVideo,"
    "gimbal_pitch(degrees), gimbal_heading(degrees)"
)


def subtitles(*cues):
    """One cue a second."""
    return "".join(
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{cue}\n\n" for n, cue in enumerate(cues)
    )


def log(seconds=12, filming=((0, 99),), header=LITCHI, first_s=0, clock=datetime(2019, 1, 2, 13)):
    """Two rows a second. The latitude tells the time: it falls by 0.0001 degrees each second."""
    angles = "-899,935" if header == LITCHI else "-89.9, 93.5"
    rows = (
        f"{-22.9 - time / 1e4:.6f},{LONGITUDE},{HEIGHT_M},{round((first_s + time) * 1000)},"
        f"{clock + timedelta(seconds=time)},{int(any(a <= time <= b for a, b in filming))},{angles}"
        for time in np.arange(0, seconds + 0.1, 0.5).tolist()
    )
    return "\n".join([header, *rows]) + "\n"


def log_time(fix):
    return round((-22.9 - fix["latitude"]) * 1e4, 1)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def blank_video(path, seconds, size=(64, 36)):
    with write_video(path, *size, 2, preset="ultrafast") as writer:
        for _ in range(2 * seconds):
            writer.write(np.zeros((*size[::-1], 3), np.uint8))
    return path


def tagged_photo(path, xmp="", sides="SW", orientation=1):
    exif = PIL.Image.Exif()
    exif[Base.Orientation] = orientation
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 24}
    if sides:
        exif[IFD.GPSInfo] = {
            GPS.GPSLatitude: (22.0, 54.0, 0.72),
            GPS.GPSLatitudeRef: sides[0],
            GPS.GPSLongitude: (43.0, 12.0, 0.36),
            GPS.GPSLongitudeRef: sides[1],
            GPS.GPSAltitude: 520.0,
        }
    PIL.Image.new("RGB", (400, 300)).save(path, exif=exif, xmp=xmp.encode())
    return path


def described(cli, *args):
    result = cli("info", "--json", *args)
    assert result.code == 0, result.err
    return json.loads(result.out)


def place(fix):
    return fix["latitude"], fix["longitude"], fix["height_m"]

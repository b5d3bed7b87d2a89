"""The footage that the speed benchmark runs on: a flight to and fro over one large picture with tires."""

import subprocess
from pathlib import Path

import cv2
import numpy as np

from tiretrack.media.photo import read_photo, write_photo
from tiretrack.synth.scenes import paste_tires

LOOP_FRAMES = 240
PX_PER_FRAME = 10
"""MBG's drone moves 4.1 m/s at 1.42 cm a pixel."""


def ffmpeg(*args):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, args)], check=True)


def make(folder: Path, ground: Path) -> None:
    if (folder / "small.jpg").exists():
        return
    rng, travel = np.random.default_rng(0), LOOP_FRAMES // 2 * PX_PER_FRAME
    picture = cv2.resize(read_photo(ground), (4608, 3456))[: 2160 + travel, :3840].copy()
    for _ in range(12):
        paste_tires(picture, rng.random(2) * picture.shape[1::-1], 42, rng)
    write_photo(folder / "ground.png", picture)
    flight = (
        f"format=yuv420p,loop={LOOP_FRAMES - 1}:1,crop=3840:2160:0:abs({travel}-n*{PX_PER_FRAME}),"
        "noise=c0s=4:c0f=t"
    )
    x264 = ["-c:v", "libx264", "-preset", "superfast", "-x264-params", "scenecut=0:bframes=0"]
    x265 = [
        "-c:v",
        "libx265",
        "-preset",
        "ultrafast",
        "-x265-params",
        "scenecut=0:bframes=0:open-gop=0:log-level=0",
    ]
    for name, size, codec, rate in (
        ("4k", "3840:2160", x264, "60M"),
        ("1080p", "1920:1080", x264, "30M"),
        ("hevc", "3840:2160", x265, "60M"),
    ):
        loop = folder / f"{name}-loop.mp4"
        source = ["-framerate", 30, "-i", folder / "ground.png", "-vf", f"{flight},scale={size}"]
        ffmpeg(*source, *codec, "-g", 30, "-b:v", rate, "-maxrate", rate, "-bufsize", rate, loop)
        ffmpeg("-stream_loop", 3, "-i", loop, "-c", "copy", folder / f"{name}.mp4")
    ffmpeg("-stream_loop", 9, "-i", folder / "4k.mp4", "-c", "copy", folder / "long.mp4")
    for index in range(20):
        top = abs(travel - index * 300 % (2 * travel))
        write_photo(folder / f"photos/{index:02}.jpg", np.roll(picture[top : top + 2160], index, 1))
    write_photo(folder / "small.jpg", picture[:480, :640])

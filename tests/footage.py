"""Tiny flights over mottled ground, whose tires are black discs for `fakes.DarkSpots` to find."""

import csv
from pathlib import Path

import cv2
import numpy as np

from tiretrack.media.writer import write_video

WIDTH, HEIGHT, RADIUS = 320, 180, 8


def ground(length, tires, seed=0):
    rng = np.random.default_rng(seed)
    blobs = rng.integers(90, 240, (HEIGHT // 5, length // 5, 3), np.uint8)
    picture = cv2.resize(blobs, (length, HEIGHT), interpolation=cv2.INTER_LINEAR)
    for centre in tires:
        cv2.circle(picture, centre, RADIUS, (5, 5, 5), cv2.FILLED)
    return picture


def write_pan(path, frames=61, speed=2, tires=((150, 60), (260, 120), (360, 90)), seed=0):
    """The camera moves right by `speed` pixels a frame."""
    picture = ground(WIDTH + frames * speed, tires, seed)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with write_video(path, WIDTH, HEIGHT, 30, preset="ultrafast") as writer:
        for frame in range(frames):
            writer.write(np.ascontiguousarray(picture[:, frame * speed :][:, :WIDTH]))
    return Path(path)


def write_srt(path, frames=61, speed=2, latitude=-22.9):
    """The pan as seen from 20 m, flying east, in the subtitle dialect of a DJI Mini 4."""
    metres_per_frame = speed * 2 * 20 * np.tan(np.radians(35)) / WIDTH
    clock = [f"00:00:{frame / 30:06.3f}".replace(".", ",") for frame in range(frames + 1)]
    cues = (
        f"{frame + 1}\n{clock[frame]} --> {clock[frame + 1]}\n[focal_len: 24.00] [latitude: {latitude:.6f}] "
        f"[longitude: {-43.2 + frame * metres_per_frame / 102_600:.6f}] [rel_alt: 20.000 abs_alt: 30.000]\n\n"
        for frame in range(frames)
    )
    Path(path).write_text("".join(cues))


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def outputs(folder):
    """Every file that the user sees in a results folder, with its content."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {
        name.as_posix(): (folder / name).read_bytes() for name in names if "/." not in f"/{name.as_posix()}"
    }

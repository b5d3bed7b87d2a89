"""A folder of extracted frames, and the file in it that ties them to their video."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tiretrack.runs import storage
from tiretrack.scans import Footage
from tiretrack.telemetry import Telemetry

MANIFEST = "source.tiretrack"


def frame_file(frame: int, suffix: str) -> str:
    return f"frame_{frame:04d}.{suffix}"


def frame_number(path: Path) -> int | None:
    match = re.fullmatch(r"frame_([0-9]+)\.(?:jpg|png)", path.name)
    return int(match[1]) if match else None


@dataclass(frozen=True)
class Manifest:
    """All that `detect` needs of the video, which may be on a card that has been taken out."""

    footage: Footage
    times_s: list[float]
    """Of every frame."""
    telemetry: Telemetry | None
    notes: tuple[str, ...]

    def write(self, folder: Path) -> None:
        content = {
            "footage": storage.pack_footage(self.footage, folder),
            "notes": self.notes,
            "times_s": self.times_s,
            "telemetry": storage.pack_telemetry(self.telemetry),
        }
        storage.save(folder / MANIFEST, content)

    @classmethod
    def read(cls, folder: Path) -> Self:
        with storage.loaded(folder / MANIFEST, "Delete its folder and extract the frames again.") as content:
            return cls(
                storage.unpack_footage(content["footage"], folder),
                [float(time) for time in content["times_s"]],
                storage.unpack_telemetry(content["telemetry"]),
                tuple(content["notes"]),
            )

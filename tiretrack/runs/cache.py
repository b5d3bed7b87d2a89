"""The looks of one input under one model and settings, saved a few at a time as they are made."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from tiretrack.boxes import Detections
from tiretrack.files import write_bytes
from tiretrack.scans import Look


@dataclass(frozen=True)
class Saved:
    looks: list[Look]
    notes: tuple[str, ...]
    finished: bool


@dataclass(frozen=True)
class Entry:
    """A chain of files. Each is named after the first frame that it may hold, which the one before gives."""

    folder: Path

    def append(self, start: int, looks: Sequence[Look], notes: Sequence[str], finished: bool) -> None:
        arrays: dict[str, NDArray[Any]] = {}
        for look in looks:
            arrays |= {f"{look.frame}/found/{name}": column for name, column in vars(look.detections).items()}
            arrays |= {f"{look.frame}/sketch/{name}": array for name, array in look.sketch.items()}
            arrays |= {
                f"{look.frame}/chip/{row}": np.frombuffer(jpg, np.uint8) for row, jpg in look.chips.items()
            }
        listing = [(look.frame, look.time_s, list(look.sketch), [*map(int, look.chips)]) for look in looks]
        header = json.dumps({"looks": sorted(listing), "notes": notes, "finished": finished})
        arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
        write_bytes(self._file(start), safetensors.numpy.save(arrays, {"header": header}))

    def read(self) -> Saved:
        """As much as is there. Sketches and chips stay on disk until they are asked for."""
        looks: list[Look] = []
        notes: list[str] = []
        finished = False
        with suppress(OSError, SafetensorError, ValueError, LookupError):  # The rest is simply made again.
            while not finished:
                path = self._file(looks[-1].frame + 1 if looks else 0)
                with safe_open(path, "np") as file:
                    header = json.loads(file.metadata()["header"])
                    looks += [_look(file, path, *listed) for listed in header["looks"]]
                notes += header["notes"]
                finished = header["finished"]
        return Saved(looks, tuple(dict.fromkeys(notes)), finished)

    def _file(self, start: int) -> Path:
        return self.folder / f"{start:07d}.safetensors"


def _look(
    file: Any, path: Path, frame: int, time_s: float | None, sketch: list[str], chips: list[int]
) -> Look:
    found = Detections(*(file.get_tensor(f"{frame}/found/{name}") for name in ("boxes", "scores", "labels")))
    return Look(
        frame, time_s, found, _OnDisk(path, f"{frame}/sketch", sketch), _Chips(path, f"{frame}/chip", chips)
    )


@dataclass(frozen=True, eq=False)
class _OnDisk(Mapping[Any, Any]):
    path: Path
    prefix: str
    names: Sequence[str | int]

    def __getitem__(self, name: str | int) -> Any:
        if name not in self.names:
            raise KeyError(name)
        with safe_open(self.path, "np") as file:
            return file.get_tensor(f"{self.prefix}/{name}")

    def __iter__(self) -> Iterator[str | int]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class _Chips(_OnDisk):
    def __getitem__(self, name: str | int) -> bytes:
        return bytes(super().__getitem__(name))

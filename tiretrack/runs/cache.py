"""The looks of one input under one model and settings, saved a few at a time as they are made."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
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

    @property
    def next_frame(self) -> int:
        return self.looks[-1].frame + 1 if self.looks else 0


@dataclass(frozen=True)
class Entry:
    """A chain of files. Each is named after the first frame that it may hold, which the one before gives."""

    folder: Path

    def append(self, start: int, looks: Sequence[Look], notes: Sequence[str], finished: bool) -> None:
        arrays = {f"{look.frame}/{name}": array for look in looks for name, array in _arrays(look)}
        listing = sorted((look.frame, look.time_s, list(look.sketch)) for look in looks)
        header = json.dumps({"looks": listing, "notes": notes, "finished": finished})
        write_bytes(self._file(start), safetensors.numpy.save(arrays, {"header": header}))

    def read(self) -> Saved:
        """As much as is there. Sketches and chips stay on disk until they are asked for."""
        saved = Saved([], (), finished=False)
        with suppress(OSError, SafetensorError, ValueError, LookupError):  # The rest is simply made again.
            while not saved.finished:
                path = self._file(saved.next_frame)
                with safe_open(path, "np") as file:
                    header = json.loads(file.metadata()["header"])
                    saved.looks.extend([_look(file, path, *listed) for listed in header["looks"]])
                saved = Saved(
                    saved.looks, (*dict.fromkeys([*saved.notes, *header["notes"]]),), header["finished"]
                )
        return saved

    def _file(self, start: int) -> Path:
        return self.folder / f"{start:07d}.safetensors"


def _arrays(look: Look) -> Iterator[tuple[str, NDArray[Any]]]:
    named = {**vars(look.detections), **{f"sketch/{name}": array for name, array in look.sketch.items()}}
    yield from ((name, np.require(array, requirements="C")) for name, array in named.items())
    yield "chips", np.frombuffer(b"".join(look.chips.values()), np.uint8)
    yield "chip_rows", np.array(list(look.chips), np.int64)
    yield "chip_bounds", np.cumsum([0, *map(len, look.chips.values())])


def _look(file: Any, path: Path, frame: int, time_s: float | None, sketch: list[str]) -> Look:
    names = "boxes", "scores", "labels", "chip_rows", "chip_bounds"
    *columns, rows, bounds = (file.get_tensor(f"{frame}/{name}") for name in names)
    chips = _Chips(path, frame, dict(zip(rows.tolist(), pairwise(bounds.tolist()), strict=True)))
    return Look(frame, time_s, Detections(*columns), _Sketch(path, frame, dict.fromkeys(sketch)), chips)


@dataclass(frozen=True, eq=False)
class _OnDisk(Mapping[Any, Any]):
    path: Path
    frame: int
    places: dict[Any, Any]

    def __contains__(self, key: object) -> bool:
        return key in self.places

    def __iter__(self) -> Iterator[Any]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


class _Sketch(_OnDisk):
    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(name)
        with safe_open(self.path, "np") as file:
            return file.get_tensor(f"{self.frame}/sketch/{name}")


class _Chips(_OnDisk):
    def __getitem__(self, row: int) -> bytes:
        start, end = self.places[row]
        with safe_open(self.path, "np") as file:
            return file.get_slice(f"{self.frame}/chips")[start:end].tobytes()

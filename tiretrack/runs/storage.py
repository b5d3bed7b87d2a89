"""The program's own small JSON files, and the shared types inside them."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.files import explained, write_text
from tiretrack.media.inputs import absolute
from tiretrack.scans import Footage
from tiretrack.telemetry import Telemetry

FORMAT = 1
Json = dict[str, Any]


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def save(path: Path, content: Json) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}))


@contextmanager
def loaded(path: Path, remedy: str) -> Iterator[Json]:
    """What `save` wrote. If the block finds that it has another shape, the user is told the remedy."""
    with explained(path, "read"):
        data = path.read_bytes()
    try:
        content = json.loads(data)
        if content["format"] != FORMAT:
            raise TiretrackError(f"{path}: written by another version of tiretrack. {remedy}")
        yield content
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise TiretrackError(f"{path}: damaged. {remedy}") from error


def relative(path: Path, folder: Path) -> str:
    """A path that still holds when the folder and the footage move together."""
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return absolute(path).as_posix()


def pack_footage(footage: Footage, folder: Path) -> Json:
    return {**asdict(footage), "path": relative(footage.path, folder)}


def unpack_footage(packed: Json, folder: Path) -> Footage:
    return Footage(**{**packed, "path": absolute(folder.resolve() / packed["path"])})


def pack_telemetry(telemetry: Telemetry | None) -> Json | None:
    if telemetry is None:
        return None
    return {name: np.asarray(value).tolist() for name, value in vars(telemetry).items()}


def unpack_telemetry(packed: Json | None) -> Telemetry | None:
    if packed is None:
        return None
    columns = {name: np.array(value, float) for name, value in packed.items() if isinstance(value, list)}
    return Telemetry(**{**packed, **columns})

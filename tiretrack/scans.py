"""What one pass of a detector over one input leaves behind. Every output is derived from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from tiretrack.boxes import Detections
from tiretrack.telemetry import Telemetry

Sketch = Mapping[str, NDArray[Any]]
"""The few plain arrays that tracking keeps of a picture, to register it against others."""


@dataclass(frozen=True)
class Footage:
    """One video or photo."""

    name: str
    """The `source` of every table: the file's name, with as much path as tells it from the others."""
    path: Path
    kind: Literal["video", "photo"]
    digest: str
    """Identifies the content, whatever the file is called."""
    width: int
    height: int
    frame_count: int
    fps: float | None


@dataclass(frozen=True)
class Look:
    """One examined frame."""

    frame: int
    time_s: float | None
    detections: Detections
    sketch: Sketch
    chips: Mapping[int, bytes]
    """A JPEG of each likely detection and its surroundings, by the detection's row."""


@dataclass(frozen=True)
class Scan:
    footage: Footage
    looks: Sequence[Look]
    """In order of frame, those with no detection too."""
    telemetry: Telemetry | None
    notes: tuple[str, ...] = ()
    """What the user must know about this input, such as that it is cut off."""

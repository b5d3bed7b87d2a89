"""One picture to learn from, wherever its labels came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Image, as_boxes
from tiretrack.media.photo import read_photo

IN_MEMORY = 64


@lru_cache(maxsize=IN_MEMORY)
def _pixels(path: Path) -> Image:
    return read_photo(path)


def _none() -> Boxes:
    return as_boxes([])


@dataclass(frozen=True)
class Picture:
    source: str
    """The video or photo that it belongs to."""
    frame: int
    path: Path
    boxes: Boxes = field(default_factory=_none)
    labels: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    ignore: Boxes = field(default_factory=_none)
    """Regions that are neither object nor background."""
    false_alarms: Boxes = field(default_factory=_none)
    """Background that fooled a detector, mined or rejected in a review."""

    @property
    def image(self) -> Image:
        return _pixels(self.path)

    @property
    def occupied(self) -> Boxes:
        return np.concatenate([self.boxes, self.ignore])


def nearby(rng: Generator, pictures: Sequence[Picture], index: int) -> Picture:
    """A picture for sample `index`, from a window that slides slowly so that each is decoded seldom."""
    return pictures[(index // 8 + int(rng.integers(min(len(pictures), IN_MEMORY // 2)))) % len(pictures)]

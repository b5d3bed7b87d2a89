"""What the rest of the program knows about a detector."""

from collections.abc import Sequence
from typing import Protocol

from tiretrack.boxes import Detections, Image


class Detector(Protocol):
    @property
    def device(self) -> str:
        """In words, for the user."""

    @property
    def batch_size(self) -> int:
        """How many pictures are best handed over at once."""

    @property
    def lanes(self) -> int:
        """How many calls it works on side by side. Calls from further threads wait their turn."""

    def __call__(self, images: Sequence[Image], cm_per_px: Sequence[float | None]) -> list[Detections]:
        """Find the objects in full-size pictures, best first. A known ground scale narrows the search."""

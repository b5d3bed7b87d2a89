"""What a weights file says about itself. Reading it needs no torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open

from tiretrack.errors import TiretrackError
from tiretrack.models.architectures import Architecture

FORMAT = 3
"""Earlier ones take the defaults of what their architecture lacks: format 2 has no `close_up_share`, and
format 1 no `looks`, `look_ceiling` or `look_again` either."""
KEY = "tiretrack"
SHIPPED = Path(__file__).with_name("shipped")


@dataclass(frozen=True)
class Card:
    model: str
    """The name of the model that this is a set of weights for."""
    classes: tuple[str, ...]
    architecture: Architecture | None
    """None for a localizer."""
    threshold: float = 0.5
    largest_px: float = 320
    """The pyramid goes on until objects of this size fit."""
    second_look: bool = False
    """Whether each candidate gets a second look: by this file's own weights, else by those of `mobile`."""
    whole_images: bool = False
    """A localizer that was trained on whole images, and not on windows round candidates."""
    pretrained_digest: str | None = None
    """Of the pretrained file that a frozen trunk is read from."""
    provenance: dict[str, Any] = field(default_factory=dict)
    format: int = FORMAT


_CARD = TypeAdapter(Card)


def to_metadata(card: Card) -> dict[str, str]:
    return {KEY: _CARD.dump_json(card).decode()}


def read_card(path: Path) -> Card:
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {})[KEY]
        if (version := json.loads(text)["format"]) > FORMAT:
            raise TiretrackError(f"{path}: written by a newer tiretrack (weights format {version}). Upgrade.")
        return _CARD.validate_json(text)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, ValidationError) as error:
        raise TiretrackError(
            f"{path}: not a tiretrack weights file. Give a .safetensors file that `tiretrack train` wrote."
        ) from error

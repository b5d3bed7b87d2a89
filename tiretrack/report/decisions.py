"""The review file that the page saves."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from tiretrack.errors import TiretrackError
from tiretrack.report.anchors import Anchor
from tiretrack.tables import parse_json, read_text

FORMAT = 1
MAX_BYTES = 32 * 2**20
"""About 150,000 decisions."""

Status = Literal["unreviewed", "confirmed", "rejected", "collected"]
Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
ADVICE = "Give the file that the Save button in report.html makes."


class Decision(BaseModel, frozen=True):
    source: str = ""
    """For people and messages. The digest identifies the footage."""
    digest: str
    frame: int = Field(ge=0, le=2**53)
    box: tuple[Pixel, Pixel, Pixel, Pixel]
    status: Annotated[
        Status, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
    ]
    """`unreviewed` takes an earlier decision back."""
    at: int = Field(0, ge=0, le=2**53)
    """When it was made, in milliseconds since 1970. Of two decisions on one tire the later holds."""

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.digest, self.frame, self.box)


def read_decisions(path: Path) -> list[Decision]:
    return parse_decisions(read_text(path, MAX_BYTES), path)


def parse_decisions(text: str, path: Path) -> list[Decision]:
    try:
        review = parse_json(text, path)
    except TiretrackError as error:
        raise TiretrackError(f"{error} {ADVICE}") from error
    if not isinstance(review, dict) or not isinstance(review.get("decisions"), list):
        raise TiretrackError(f"{path}: this is not a review, as it has no list of decisions. {ADVICE}")
    if review.get("format") not in (FORMAT, str(FORMAT)):
        raise TiretrackError(
            f"{path}: this review has format {str(review.get('format'))[:20]!r}, and this version reads "
            f"format {FORMAT}. Upgrade tiretrack, or save the review again."
        )
    decisions = []
    for position, fields in enumerate(review["decisions"], 1):
        try:
            decisions.append(Decision.model_validate(fields))
        except ValidationError as error:
            first = error.errors()[0]
            field = "".join(f", {name}" for name in first["loc"][:1])
            raise TiretrackError(f"{path}: decision {position}{field}: {first['msg']}. {ADVICE}") from error
    return decisions

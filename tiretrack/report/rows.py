"""The row of a tire, which every table and map file shares."""

import re
from typing import Any

from tiretrack.report.anchors import rounded
from tiretrack.report.results import Entry

COLUMNS = (
    *("tire_id", "label", "score", "views", "source", "frame", "time_s", "x1", "y1", "x2", "y2"),
    *("latitude", "longitude", "error_m", "status"),
)
Row = dict[str, Any]


def row(entry: Entry) -> Row:
    tire, best, position = entry.tire, entry.tire.best, entry.tire.position
    place = (position.latitude, position.longitude, position.error_m) if position else (None, None, None)
    values = (
        *(entry.number, tire.label, _round(tire.score, 4), len(tire.views)),
        *(best.source, int(best.frame), _round(best.time_s, 3), *rounded(best.box)),
        *(_round(value, digits) for value, digits in zip(place, (7, 7, 1), strict=True)),
        entry.status,
    )
    return dict(zip(COLUMNS, values, strict=True))


def navigation_link(tire: Row) -> str:
    """Opens the phone's maps app, or a browser, with walking directions."""
    return f"https://www.google.com/maps/dir/?api=1&destination={tire['latitude']:.7f},{tire['longitude']:.7f}&travelmode=walking"


def printable(text: str) -> str:
    """File names can hold characters that XML and UTF-8 forbid."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def _round(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)

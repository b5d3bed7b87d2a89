"""The result of a survey: each physical tire once."""

from collections.abc import Mapping
from dataclasses import dataclass

LatLon = tuple[float, float]

CANDIDATE_SHARE = 0.5
"""Finds that reach this share of the threshold are offered for review, though not reported."""


@dataclass(frozen=True)
class View:
    """One detection of a tire."""

    source: str
    frame: int
    time_s: float | None
    row: int
    """Its row in that frame's detections."""
    box: tuple[float, float, float, float]
    score: float


@dataclass(frozen=True)
class Position:
    latitude: float
    longitude: float
    error_m: float
    """A radius that holds the tire nine times in ten."""


@dataclass(frozen=True)
class Tire:
    label: str
    score: float
    """Judged on all the frames that cover it. The tire is reported when this reaches the threshold."""
    views: tuple[View, ...]
    best: View
    position: Position | None


@dataclass(frozen=True)
class Flight:
    """The ground that one input covered."""

    path: tuple[LatLon, ...]
    footprints: tuple[tuple[LatLon, ...], ...]
    """The outline of each examined frame that could be placed."""
    notes: tuple[str, ...]
    """Why positions are missing, or why the footage cannot be surveyed."""


@dataclass(frozen=True)
class Survey:
    tires: tuple[Tire, ...]
    """In order of first sighting: those reported, and the candidates under the threshold."""
    flights: Mapping[str, Flight]
    """By source."""

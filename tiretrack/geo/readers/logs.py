"""Flight logs in CSV: Litchi's, Airdata's, and DJI's own records once converted."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.geo.readers.fixes import MAX_BYTES, MAX_TIME_S, NoPosition, clean
from tiretrack.tables import MissingColumns, Table, parse_table, plain, read_text
from tiretrack.telemetry import Column, Telemetry

FOOT_M = 0.3048
Units = dict[str, float]
"""The names that a column can have, each with the factor to seconds, metres or degrees."""

LATITUDE: Units = {"latitude": 1, "OSD.latitude": 1}
LONGITUDE: Units = {"longitude": 1, "OSD.longitude": 1}
TIME: Units = {"time(millisecond)": 0.001, "OSD.flyTime [s]": 1, "OSD.flyTime": 1}
YAW: Units = {"gimbalYawRaw": 0.1, "gimbal_heading(degrees)": 1, "GIMBAL.yaw": 1}
PITCH: Units = {"gimbalPitchRaw": 0.1, "gimbal_pitch(degrees)": 1, "GIMBAL.pitch": 1}
RECORDING = ("isTakingVideo", "isVideo", "CAMERA.isVideo", "CUSTOM.isVideo")
YES = {"1", "1.0", "1,0", "1.00", "1,00", "true", "verdadeiro", "recording"}
CLOCK = "datetime(utc)"


@dataclass(frozen=True)
class Dialect:
    name: str
    signs: tuple[str, ...]
    """Any of these columns marks it."""
    height: Units
    """Above take-off. Airdata has Litchi's `altitude` too, and means above the sea by it."""
    delay_s: float = 0
    """How long after the first frame the log says that the camera records."""


DIALECTS = (
    Dialect(
        "Airdata log",
        ("isVideo", "height_above_takeoff(feet)", "height_above_takeoff(meters)"),
        {"height_above_takeoff(meters)": 1, "height_above_takeoff(feet)": FOOT_M},
        delay_s=0.35,
    ),
    Dialect(
        "DJI flight record",
        ("OSD.latitude",),
        {"OSD.height [m]": 1, "OSD.height [ft]": FOOT_M, "OSD.height": 1},
    ),
    Dialect("Litchi log", ("latitude",), {"altitude(m)": 1, "altitude(feet)": FOOT_M}),
)


@dataclass(frozen=True)
class Recording:
    """A stretch of a log in which the camera recorded."""

    start_s: float
    duration_s: float
    clock: datetime | None


@dataclass(frozen=True)
class Log:
    telemetry: Telemetry
    """On the log's own clock."""
    whole: Recording
    recordings: tuple[Recording, ...]
    """Empty when the log does not mark them, or has been cut to one video."""


def looks_like_log(path: Path, timed: bool = True) -> bool:
    """A quick look, to pass by the other CSV files in a folder. A mission plan is not `timed`."""
    try:
        with path.open("rb") as file:
            head = file.read(16_384).replace(b"\0", b"").lower()
    except OSError:
        return False
    return b"latitude" in head and (not timed or b"millisecond" in head or b"flytime" in head)


def read_log(path: Path) -> Log:
    return parse_log(read_text(path, MAX_BYTES), path)


def parse_log(text: str, path: Path) -> Log:
    try:
        table = parse_table(text, path, tuple(LATITUDE), tuple(LONGITUDE), tuple(TIME))
    except MissingColumns as error:
        raise TiretrackError(
            f"{path}: is not a flight log: it needs the columns latitude, longitude and time(millisecond). "
            "Export the log of the flight, not its mission plan, as CSV from Litchi or Airdata."
        ) from error
    dialect = next(dialect for dialect in DIALECTS if any(sign in table for sign in dialect.signs))
    time = _column(table, TIME)
    time[np.abs(time) > MAX_TIME_S] = np.nan
    if len(table) and np.isnan(time).all():
        raise table.error(0, "the time is not a number of milliseconds or seconds since the log began")
    latitude, longitude = _column(table, LATITUDE), _column(table, LONGITUDE)
    height = _column(table, dialect.height)
    finer = _column(table, {"altitudeRaw": 0.1})
    height = np.where(np.abs(finer - height) < FOOT_M, finer, height)
    origin = f"{path.name} ({dialect.name})"
    telemetry = clean(origin, time, latitude, longitude, height, _column(table, YAW), _column(table, PITCH))
    if (np.abs(latitude) > 90).sum() > len(table) / 2:
        raise table.error(
            int(np.argmax(np.abs(latitude) > 90)),
            "the latitude is beyond 90 degrees, as when a spreadsheet has dropped its decimal point. "
            "Use the log as the app exported it",
        )
    if telemetry is None:
        raise NoPosition(f"{path}: this log holds no GPS position. Give another with --telemetry.")
    rows = np.flatnonzero(np.isfinite(time))
    backwards = np.flatnonzero(np.diff(time[rows]) < -2)
    if len(backwards):
        raise table.error(
            int(rows[backwards[0] + 1]), "time runs backwards. Keep one flight in each log, in order"
        )
    whole = Recording(float(time[rows[0]]), float(time[rows[-1]] - time[rows[0]]), None)
    return Log(telemetry, whole, _recordings(table, rows, time, dialect))


def _column(table: Table, units: Units) -> Column:
    """Logs put advertisements and blanks in numeric columns; those cells are unknown."""
    name = next((name for name in units if name in table), None)
    if name is None:
        return np.full(len(table), np.nan)
    return np.asarray(table.numbers(name, blank=np.nan, lenient=True) * units[name])


def _recordings(table: Table, rows: np.ndarray, time: Column, dialect: Dialect) -> tuple[Recording, ...]:
    flag = next((name for name in RECORDING if name in table), None)
    if flag is None:
        return ()
    cells = table.text(flag)
    rows = rows[[bool(cells[row]) for row in rows]]
    recording = np.array([plain(cells[row]) in YES for row in rows], bool)
    if recording.all():
        return ()
    clocks = table.text(CLOCK) if CLOCK in table else [""] * len(table)
    edges = np.flatnonzero(np.diff(np.concatenate([[False], recording, [False]])))
    return tuple(
        Recording(
            float(time[first]) - dialect.delay_s, float(time[last] - time[first]), parse_clock(clocks[first])
        )
        for first, last in zip(rows[edges[::2]], rows[edges[1::2] - 1], strict=True)
    )


def parse_clock(text: str) -> datetime | None:
    """The date and time as written. The zone is set aside, because cameras get it wrong."""
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    except ValueError:
        return None

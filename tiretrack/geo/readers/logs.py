"""Flight logs in CSV: Litchi's, Airdata's, and DJI's own records once converted."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.geo.readers.fixes import MAX_BYTES, MAX_TIME_S, NoPosition, clean
from tiretrack.tables import MissingColumns, Table, parse_table, read_text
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
YES = re.compile(r"1([.,]0*)?|true|verdadeiro|recording")
CLOCK = "datetime(utc)"
SHORTEST_PAUSE_S = 1.0
"""No camera stops and starts again this quickly, but a log can hold a row of zeros."""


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
        {
            "height_above_takeoff(meters)": 1,
            "height_above_takeoff(feet)": FOOT_M,
            "ascent(meters)": 1,
            "ascent(feet)": FOOT_M,
        },
        delay_s=0.35,
    ),
    Dialect(
        "DJI flight record",
        ("OSD.latitude",),
        {"OSD.height [m]": 1, "OSD.height [ft]": FOOT_M, "OSD.height": 1},
    ),
)
LITCHI = Dialect("Litchi log", (), {"altitude(m)": 1, "altitude(feet)": FOOT_M})
"""Any other log is read as Litchi's."""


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
        table = parse_table(_whole_rows(text), path, tuple(LATITUDE), tuple(LONGITUDE), tuple(TIME))
    except MissingColumns as error:
        raise TiretrackError(
            f"{path}: is not a flight log: it needs the columns latitude, longitude and time(millisecond). "
            "Export the log of the flight, not its mission plan, as CSV from Litchi or Airdata."
        ) from error
    dialect = next((dialect for dialect in DIALECTS if dialect.signs in table), LITCHI)
    time, latitude, longitude, height = (
        _essential(table, units) for units in (TIME, LATITUDE, LONGITUDE, dialect.height)
    )
    time[np.abs(time) > MAX_TIME_S] = np.nan
    if len(table) and np.isnan(time).all():
        raise table.error(0, "the time is not a number of milliseconds or seconds since the log began.")
    finer = _column(table, {"altitudeRaw": 0.1})
    height = np.where(np.abs(finer - height) < FOOT_M, finer, height)
    origin = f"{path.name} ({dialect.name})"
    telemetry = clean(origin, time, latitude, longitude, height, _column(table, YAW), _column(table, PITCH))
    if (np.abs(latitude) > 90).sum() > len(table) / 2:
        raise table.error(
            int(np.argmax(np.abs(latitude) > 90)),
            "the latitude is beyond 90 degrees, as when a spreadsheet has dropped its decimal point. "
            "Use the log as the app exported it.",
        )
    if telemetry is None:
        raise NoPosition(f"{path}: this log holds no GPS position. Give another with --telemetry.")
    rows = np.flatnonzero(np.isfinite(time))
    backwards = np.flatnonzero(np.diff(time[rows]) < -2)
    if len(backwards):
        raise table.error(
            int(rows[backwards[0] + 1]), "time runs backwards. Keep one flight in each log, in order."
        )
    whole = Recording(float(time[rows[0]]), float(time[rows[-1]] - time[rows[0]]), None)
    return Log(telemetry, whole, _recordings(table, rows, time, dialect))


def _whole_rows(text: str) -> str:
    """An app that crashes leaves half a row, in which -43.2 may have become -4."""
    *_, before, last = ["", *text.rsplit("\n", 2)]
    cut = any(last.count(separator) < before.count(separator) for separator in ",;\t")
    return text.removesuffix(last) if cut else text


def _column(table: Table, units: Units) -> Column:
    """Logs put advertisements and blanks in numeric columns; those cells are unknown."""
    name = next((name for name in units if name in table), None)
    if name is None:
        return np.full(len(table), np.nan)
    return np.asarray(table.numbers(name, blank=np.nan, lenient=True) * units[name])


def _essential(table: Table, units: Units) -> Column:
    """A column that is mostly text has been retyped, and reading on would lose positions unannounced."""
    values = _column(table, units)
    if np.isnan(values).sum() > len(table) / 2 and (name := table.find(tuple(units))):
        cells = table.text(name)
        unread = [row for row in np.flatnonzero(np.isnan(values)).tolist() if cells[row]]
        if len(unread) > len(table) / 2:
            cause = f"{name} is {cells[unread[0]][:40]!r}, which is not a number"
            raise table.error(unread[0], f"{cause}. Use the log as the app exported it.")
    return values


def _recordings(table: Table, rows: np.ndarray, time: Column, dialect: Dialect) -> tuple[Recording, ...]:
    flag = next((name for name in RECORDING if name in table), None)
    if flag is None:
        return ()
    cells = table.text(flag)
    rows = rows[[bool(cells[row]) for row in rows]]
    recording = np.array([bool(YES.fullmatch(cells[row].casefold())) for row in rows], bool)
    if recording.all():
        return ()
    clocks = table.text(CLOCK) if CLOCK in table else [""] * len(table)
    edges = np.flatnonzero(np.diff(np.concatenate([[False], recording, [False]])))
    firsts, lasts = rows[edges[::2]], rows[edges[1::2] - 1]
    glitches = np.flatnonzero(time[firsts[1:]] - time[lasts[:-1]] <= SHORTEST_PAUSE_S)
    return tuple(
        Recording(
            float(time[first]) - dialect.delay_s, float(time[last] - time[first]), parse_clock(clocks[first])
        )
        for first, last in zip(np.delete(firsts, glitches + 1), np.delete(lasts, glitches), strict=True)
    )


def parse_clock(text: str) -> datetime | None:
    """The date and time as written. The zone is set aside, because cameras get it wrong."""
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    except ValueError:
        return None

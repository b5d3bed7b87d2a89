"""CSV files as people really save them, and CSV files that a spreadsheet cannot mistake for formulas."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from tiretrack.errors import TiretrackError

MAX_BYTES = 256 * 2**20
TITLE_ROWS = 100
"""How far down the header may be."""

Column = str | tuple[str, ...]
"""A column's name, or the names that it may go by."""

# A spreadsheet set to another language also starts a cell after a semicolon or a tab.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?=['"\s]*[-=+@])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)
_GROUPED = re.compile(r"^ *[-+]?[1-9]\d{0,2}[.,]\d{3} *$", re.MULTILINE)
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


class MissingColumns(TiretrackError):
    """No row of the file is the header that was looked for."""


def plain(name: str) -> str:
    """A name without what people vary when they type it: case, accents, spaces, dashes and underscores."""
    return re.sub(r"[\s_\-\u0300-\u036f\ufeff]", "", unicodedata.normalize("NFKD", name.casefold()))


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise TiretrackError(f"{path}: no such file.")
    size = path.stat().st_size
    if size == 0:
        raise TiretrackError(f"{path}: the file is empty.")
    if size > limit:
        raise TiretrackError(
            f"{path}: {size >> 20} MiB is over the limit of {limit >> 20} MiB. Split the file."
        )


def decode(data: bytes, path: Path) -> str:
    """By its byte-order mark, or else in the first of these encodings that fits."""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise TiretrackError(f"{path}: this is not a text file. From a spreadsheet, save it as CSV UTF-8.")
    return text


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    check_size(path, limit)
    return decode(path.read_bytes(), path)


def parse_json(text: str, path: Path) -> Any:
    """JSON nested at most 200 deep."""
    try:
        return pydantic_core.from_json(text)
    except ValueError as error:
        cause = str(error).replace("recursion limit exceeded", "nested too deeply")
        raise TiretrackError(f"{path}: not valid JSON ({cause}).") from None


class Table:
    """The rows under a header. Columns are found by their `plain` names."""

    def __init__(self, path: Path, header: list[str], rows: list[Any], lines: list[int], separator: str):
        self.path = path
        self.header = [name.strip() for name in header]
        self._names = [plain(name) for name in header]
        self._rows = rows
        self._lines = lines
        self._separator = separator

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, column: Column) -> bool:
        return _position(self._names, column) is not None

    def find(self, column: Column) -> str | None:
        position = _position(self._names, column)
        return None if position is None else self.header[position]

    def error(self, row: int, cause: str) -> TiretrackError:
        return TiretrackError(f"{self.path}, line {self._lines[row]}: {cause}")

    def text(self, column: Column) -> list[str]:
        cells = self._cells(column)
        cleaned = {cell: _GUARDED.sub(r"\1", cell.strip()) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def numbers(
        self, column: Column, blank: float | None = None, lenient: bool = False
    ) -> NDArray[np.float64]:
        """Empty cells are an error unless `blank` stands in. `lenient` makes NaN of all that is no number."""
        cells = self._cells(column)
        values = _floats(cells) if self._separator == "," else None
        if values is None and not _GROUPED.search("\n".join(cells)):
            values = _floats([cell.replace(",", ".") for cell in cells])
        if values is None:
            known = {cell: self._number(cell.strip(), blank, lenient) for cell in set(cells)}
            for row, cell in enumerate(cells):
                if isinstance(known[cell], str):
                    raise self.error(row, f"{self.find(column)} is {cell[:40]!r}, {known[cell]}.")
            values = np.array([known[cell] for cell in cells], np.float64)
        return values

    def integers(self, column: Column, blank: int | None = None) -> NDArray[np.int64]:
        values = self.numbers(column, blank)
        for row in np.flatnonzero((values % 1 != 0) | (abs(values) > 2**53))[:1]:
            raise self.error(
                int(row), f"{self.find(column)} is {values[row]:g}, which is not a whole number."
            )
        return values.astype(np.int64)

    def _cells(self, column: Column) -> list[str]:
        position = _position(self._names, column)
        if position is None:
            raise MissingColumns(f"{self.path}: there is no column {_alternatives(column)[0]}.")
        if self._names.count(self._names[position]) > 1:
            raise TiretrackError(f"{self.path}: two columns are named {self.header[position]}. Remove one.")
        return [row[position] if position < len(row) else "" for row in self._rows]

    def _number(self, cell: str, blank: float | None, lenient: bool) -> float | str:
        """The value, or why there is none."""
        if not cell and blank is not None:
            return blank
        marks = _marks(cell) or ".,"
        if _GROUPED.fullmatch(cell):
            marks = self._decimal_mark
            if not marks:
                return "where the mark could set off thousands or decimals. Save it without thousands marks"
        if marks[0] in _marks(cell):
            digits = re.sub(rf"[^-+\deE{marks[0]}]", "", _unspaced(cell)).replace(",", ".")
            if (value := _floats([digits])) is not None:
                return float(value[0])
        return np.nan if lenient else "which is not a number"

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark that all the file's unambiguous numbers use, if they agree."""
        cells = {cell.strip() for row in self._rows for cell in row}
        seen = {marks for cell in cells if len(marks := _marks(cell)) == 1}
        if not seen:
            return {",": ".", ";": ""}.get(self._separator, "")
        return seen.pop() if len(seen) == 1 else ""


def _unspaced(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def _marks(cell: str) -> str:
    """The decimal marks under which a cell reads as a number."""
    cell = _unspaced(cell)
    return "".join(mark for mark, number in _NUMBER.items() if number.fullmatch(cell))


def _floats(cells: list[str]) -> NDArray[np.float64] | None:
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _alternatives(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _position(names: list[str], column: Column) -> int | None:
    return next((names.index(name) for name in map(plain, _alternatives(column)) if name in names), None)


def _find_header(text: str, needed: Sequence[Column]) -> tuple[int, str] | None:
    """How many lines stand above the header, and its separator."""
    for above, line in enumerate(islice(io.StringIO(text[: 2**20], newline=None), TITLE_ROWS)):
        for separator in ",;\t|":
            names = [plain(name.strip().strip('"')) for name in line.split(separator)]
            if all(_position(names, column) is not None for column in needed):
                return above, separator
    return None


def parse_table(text: str, path: Path, *needed: Column) -> Table:
    found = _find_header(text, needed)
    if found is None:
        names = ", ".join(_alternatives(column)[0] for column in needed)
        raise MissingColumns(f"{path}: found no header row with the columns {names}.")
    above, separator = found
    reader = csv.reader(
        islice(io.StringIO(text, newline=None), above, None), delimiter=separator, skipinitialspace=True
    )
    rows, lines = [], []
    try:
        # Excel keeps a row of another language's CSV in one cell, and quotes it whole on saving.
        cells = (row if len(row) != 1 else next(csv.reader(row, delimiter=separator)) for row in reader)
        header = next(cells)
        for row in cells:
            if len(row) > len(header):
                if any(cell.strip(" ;") for cell in row[len(header) :]):
                    raise csv.Error(f"{len(row)} cells under {len(header)} headings")
                del row[len(header) :]
            if "".join(row).strip() and row != header:
                rows.append(tuple(row))
                lines.append(above + reader.line_num)
        if rows and "\n" in rows[-1][-1] and text.count('"') % 2:
            raise csv.Error("the file ends inside a quoted cell. Close its quotation mark")
    except csv.Error as error:
        raise TiretrackError(f"{path}, line {above + reader.line_num}: {error}.") from None
    return Table(path, header, rows, lines, separator)


def read_table(path: Path, *needed: Column, limit: int = MAX_BYTES) -> Table:
    """The table whose header is the first row that has all the `needed` columns."""
    return parse_table(read_text(path, limit), path, *needed)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text that could pass for a formula gets an apostrophe, which `Table.text` takes off again."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_UNGUARDED.sub(r"\1'", c) if isinstance(c, str) else c for c in row] for row in rows)
    return out.getvalue()

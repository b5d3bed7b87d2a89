"""The tires as a workbook, whose numbers stay numbers in Excel of any language."""

import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from tiretrack.report.results import Results
from tiretrack.report.rows import COLUMNS, Row, navigation_link, printable

MAX_LINKS = 65_530
"""Excel's limit for a sheet. Later rows get their address as text."""
WIDTHS = {
    "source": 28,
    "latitude": 13,
    "longitude": 13,
    "status": 12,
    "navigate": 12,
    "notes": 120,
    "frames_examined": 19,
}


def workbook(tires: Sequence[Row], results: Results) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties(
            {"created": datetime(2000, 1, 1)}
        )  # So that the same results give the same bytes.
        sheet = _sheet(book, "tires", (*COLUMNS, "navigate"), [tire.values() for tire in tires])
        degrees = book.add_format({"num_format": "0.0000000"})
        sheet.set_column(COLUMNS.index("latitude"), COLUMNS.index("longitude"), WIDTHS["latitude"], degrees)
        for line, tire in enumerate(tires, 1):
            if tire["latitude"] is not None and line <= MAX_LINKS:
                sheet.write_url(line, len(COLUMNS), navigation_link(tire), string="Navigate")
            elif tire["latitude"] is not None:
                sheet.write_string(line, len(COLUMNS), navigation_link(tire))
        inputs: list[tuple[str, int, str]] = [
            (scan.footage.name, len(scan.looks), " ".join(results.notes_on(scan))) for scan in results.scans
        ]
        inputs += [(source, 0, f"Failed: {error}") for source, error in results.failures.items()]
        _sheet(book, "inputs", ("source", "frames_examined", "notes"), inputs)
    return file.getvalue()


def _sheet(book: Any, name: str, header: Sequence[str], rows: Sequence[Iterable[Any]]) -> Any:
    sheet = book.add_worksheet(name)
    sheet.write_row(0, 0, header, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)
    for column, heading in enumerate(header):
        sheet.set_column(column, column, WIDTHS.get(heading, 10))
    for line, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                sheet.write_string(line, column, printable(cell))  # `write` would make formulas of some.
            elif cell is not None:
                sheet.write_number(line, column, cell)
    return sheet

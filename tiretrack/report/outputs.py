"""Every file that lists tires."""

from tiretrack.report.maps import geojson, gpx, kml
from tiretrack.report.page import page
from tiretrack.report.results import Results
from tiretrack.report.rows import COLUMNS, row
from tiretrack.report.workbook import workbook
from tiretrack.tables import csv_text


def render(results: Results) -> dict[str, bytes]:
    """The content of each file, by name. The same results always give the same bytes."""
    tires = [row(entry) for entry in results.listed]
    placed = [tire for tire in tires if tire["latitude"] is not None]
    return {
        "tires.csv": csv_text(COLUMNS, [tire.values() for tire in tires]).encode(errors="replace"),
        "tires.xlsx": workbook(tires, results),
        "tires.geojson": geojson(placed),
        "tires.kml": kml(placed),
        "tires.gpx": gpx(placed),
        "report.html": page(results),
    }

"""The tire table, the workbook and the map files, as other programs read them."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import fakes
import openpyxl
import pytest
from footage import HEIGHT, WIDTH, rows
from results import HOSTILE, TIRES, Graded, detect, fly

from tiretrack.report.coverage import coverage
from tiretrack.tires import Flight

MAPS = ("tires.geojson", "tires.kml", "tires.gpx")
needs_any_name = pytest.mark.skipif(os.name == "nt", reason="Windows forbids such file names")


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    fakes.install(Graded(), monkeypatch.setattr)


def ogr_points(file):
    if not shutil.which("ogrinfo"):
        pytest.skip("needs GDAL's ogrinfo")
    read = subprocess.run(["ogrinfo", "-ro", "-al", file], capture_output=True, encoding="utf-8", check=True)
    assert read.stderr == ""
    return [(float(lat), float(lon)) for lon, lat in re.findall(r"POINT \((\S+) (\S+)\)", read.stdout)]


def places(out):
    return [(float(row["latitude"]), float(row["longitude"])) for row in rows(out / "tires.csv")]


def test_the_table_and_the_workbook_agree(cli):
    out = detect(cli, fly())
    table = rows(out / "tires.csv")
    columns = "tire_id,label,score,views,source,frame,time_s,x1,y1,x2,y2,latitude,longitude,error_m,status"
    assert ",".join(table[0]) == columns
    assert [row["tire_id"] for row in table] == ["1", "2", "3"]
    header, *lines = openpyxl.load_workbook(out / "tires.xlsx")["tires"]
    assert [cell.value for cell in header] == [*table[0], "navigate"]
    for row, (*cells, link) in zip(table, lines, strict=True):
        texts = ("label", "source", "status")
        assert [cell.value for cell in cells] == [v if key in texts else float(v) for key, v in row.items()]
        assert f"{float(row['latitude']):.7f},{float(row['longitude']):.7f}" in link.hyperlink.target


@pytest.mark.parametrize("name", MAPS)
def test_gdal_reads_the_map_files(cli, name):
    out = detect(cli, fly())
    points = ogr_points(out / name)
    assert points == places(out) and len(points) == len(TIRES)
    assert all(point == pytest.approx((-22.9, -43.2), abs=3e-4) for point in points)


@pytest.mark.parametrize("name", MAPS)
def test_without_telemetry_positions_are_empty(cli, name):
    out = detect(cli, fly(gps=False))
    assert [row["latitude"] + row["longitude"] + row["error_m"] for row in rows(out / "tires.csv")] == [
        ""
    ] * 3
    assert openpyxl.load_workbook(out / "tires.xlsx")["tires"]["L2"].value is None
    assert ogr_points(out / name) == []


def test_the_workbook_names_what_was_not_searched(cli):
    Path("broken.mp4").write_text("text")
    out = detect(cli, fly(), "broken.mp4", "--altitude", 100, code=1)
    notes = {row[0]: row[2] for row in openpyxl.load_workbook(out / "tires.xlsx")["inputs"].values}
    assert "cannot be surveyed" in notes["video.mp4"] and "not a video" in notes["broken.mp4"]


@needs_any_name
def test_a_hostile_file_name_stays_text(cli):
    out = detect(cli, fly(HOSTILE))
    for name in ("tires.csv", "preds.csv"):
        assert {row["source"] for row in rows(out / name)} == {"'" + HOSTILE.replace(";@", ";'@")}
    assert rows(out / "tires.csv")[0]["latitude"].startswith("-22.")
    book = openpyxl.load_workbook(out / "tires.xlsx")
    for cell in (book["tires"]["E2"], book["inputs"]["A2"]):
        assert (cell.value, cell.data_type) == (HOSTILE, "s")
    assert json.loads((out / "tires.geojson").read_bytes())["features"][0]["properties"]["source"] == HOSTILE
    for name, tag in (("tires.kml", "description"), ("tires.gpx", "desc")):
        markup = ElementTree.parse(out / name).find(f".//{{*}}{tag}").text
        assert "<img" not in markup and HOSTILE in html.unescape(markup)
    assert all(ogr_points(out / name) == places(out) for name in MAPS)


@needs_any_name
def test_a_hostile_file_name_is_still_paired_with_its_labels(cli):
    out = detect(cli, fly(HOSTILE, tires=TIRES))
    image = {"id": 1, "file_name": f"{Path(HOSTILE).stem}/frame_0000.jpg", "width": WIDTH, "height": HEIGHT}
    boxes = [
        {"id": number, "image_id": 1, "category_id": 1, "bbox": [x - 8, y - 8, 17, 17]}
        for number, (x, y) in enumerate(TIRES, 1)
    ]
    labels = {"images": [image], "annotations": boxes, "categories": [{"id": 1, "name": "tire"}]}
    Path("gt.json").write_text(json.dumps(labels))
    assert json.loads(cli("score", out / "preds.csv", "gt.json", "--json").out)[0]["AP50"] == 1


@needs_any_name
def test_control_characters_in_a_name_break_no_file(cli):
    out = detect(cli, fly("a\x01\nb.mp4"))
    assert openpyxl.load_workbook(out / "tires.xlsx")["tires"]["E2"].value == "a\ufffd\nb.mp4"
    assert all(ogr_points(out / name) == places(out) for name in MAPS)


def test_ground_seen_twice_is_counted_once():
    def square(east):
        return tuple(
            (north / 110_574, (east + x) / 111_320) for north, x in [(0, 0), (0, 20), (20, 20), (20, 0)]
        )

    flights = [Flight((), (square(0), square(10)), ()), Flight((), (square(10), square(100)), ())]
    covered = coverage(flights)
    assert covered.area_m2 == pytest.approx(30 * 20 + 20 * 20, rel=0.01) and len(covered.ground) == 2

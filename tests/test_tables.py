"""CSV files as people save them give the clean file's result, or a message that names the cause."""

import csv
import io
from pathlib import Path

import pytest
from datasets import write
from hypothesis import given, settings
from hypothesis import strategies as st
from scored import refusal, score_json, write_preds

from tiretrack.errors import TiretrackError
from tiretrack.tables import csv_text, decode, parse_table

NAME = "São João.mp4"
LABELS = (
    f"source,frame,label,x1,y1,x2,y2\n{NAME},0,tire,1010.5,20.25,1050.5,60\n{NAME},1500,tire,10,20,50.75,60\n"
)
ROWS = [
    (NAME, 0, 0.912, (1012.25, 20, 1050, 61.5)),
    (NAME, 0, 0.8, (1, 1, 9, 9)),
    (NAME, 1500, 0.75, (12, 20, 50.5, 60)),
]
seeded = settings(derandomize=True, deadline=None, database=None)


def brazilian(text):
    return text.replace(",", ";").replace(".", ",").replace(",mp4", ".mp4")


def header_and_rows(change):
    return lambda text: change(*text.split("\n", 1))


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": brazilian,
    "thousands": lambda text: (
        brazilian(text).replace(";10", ";1.0", 2).replace(";1500", ";1.500").replace(";1.0;", ";10;")
    ),
    "sep line": lambda text: "sep=;\n" + brazilian(text),
    "whole rows quoted": lambda text: "".join(f'"{line}"\n' for line in text.splitlines()),
    "spaces": lambda text: text.replace(",", " , "),
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "capitals": str.upper,
    "title and empty rows": lambda text: "Voo de terça,,\n\n" + text.replace("\n", "\n,,,\n\n"),
    "header again": header_and_rows(lambda header, rows: f"{header}\n" + rows.replace("\n", f"\n{header}\n")),
    "no last line end": str.strip,
}


@pytest.mark.parametrize(
    ("way", "encoding"),
    [
        *((way, "utf-8") for way in SAVED),
        *(("decimal commas", one) for one in ("cp1252", "utf-8-sig", "utf-16")),
    ],
)
def test_a_saved_file_scores_as_the_clean_one(cli, way, encoding):
    files = [Path(write_preds(ROWS)), write("boxes.csv", LABELS)]
    clean = score_json(cli, *files)
    assert 0.5 < clean["AP"] < 1
    for file in files:
        text = file.read_text("utf-8")
        write(file, SAVED[way](text), encoding)
        saved = score_json(cli, *files)
        assert [saved[key] for key in ("AP", "images", "best")] == [
            clean[key] for key in ("AP", "images", "best")
        ]
        write(file, text)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,912,10,10,50,50,", "decimal point lost"),
        ("a.jpg,0,9,10,10,50,50,", "Decimal commas need semicolons"),
        ("a.jpg,0,9,10,5,10,50,50,", "9 cells under 7 headings"),
        ("a.jpg,0.9,10,10,50,#VALOR!,", "y2 is '#VALOR!'"),
        ("a.jpg,0.9,10,10,50,nan,", "y2 is 'nan'"),
        ("a.jpg,0.9,10,10", "x2 is ''"),
        (",0.9,10,10,50,50,", "source is empty"),
        ('a.jpg,0.9,10,10,50,50,"7\na.jpg,0.9,10,10,50,50,8', "inside a quoted cell"),
    ],
)
def test_a_damaged_row_is_named(cli, rows, cause):
    write("preds.csv", f"source,score,x1,y1,x2,y2,tire_id\n{rows}\n")
    error = refusal(cli, "preds.csv", write("boxes.csv", LABELS))
    assert "preds.csv, line" in error
    assert cause in error


def test_a_mark_that_may_set_off_thousands_is_not_guessed():
    with pytest.raises(TiretrackError, match=r"line 2: x is '1\.234'.*thousands"):
        parse_table("x;y\n1.234;5\n", Path("a.csv"), "x", "y").numbers("x")


def test_a_workbook_is_refused_with_advice(cli):
    Path("preds.csv").write_bytes(b"PK\3\4\x14\0\0\0\x08\0" * 9)
    assert "save it as CSV" in refusal(cli, "preds.csv", write("boxes.csv", LABELS))


@seeded
@given(st.text("aeoSJ ãçéõÍº_1", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_portuguese_names_survive_every_encoding(name, encoding):
    for text in (LABELS.replace(NAME, name), f"{name}\n{LABELS}"):
        assert decode(text.encode(encoding), Path("a.csv")) == text


@seeded
@given(st.text("=+-@'\";,\t\n a1", min_size=1).map(str.strip).filter(bool))
def test_text_is_never_a_formula_and_reads_back(cell):
    text = csv_text(["n", "name"], [[1, cell]])
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert parse_table(text, Path("a.csv"), "n", "name").text("name") == [cell]

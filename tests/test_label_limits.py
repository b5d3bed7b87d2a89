"""Hostile and damaged label files get a one-line error, soon, and reach nothing outside their folder."""

import json
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from datasets import write
from scored import every_format, moving, refusal, score_json, write_coco, write_preds

import tiretrack
from tiretrack.errors import TiretrackError
from tiretrack.labels import read_labels

BOX = '<box frame="{}" xtl="1" ytl="1" xbr="9" ybr="9"/>'
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
BOMBS = {
    "laughs.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotations>&e9;</annotations>', "entities"),
    "file.xml": ('<!DOCTYPE a [<!ENTITY e SYSTEM "preds.csv">]><annotation>&e;</annotation>', "entities"),
    "deep.xml": ("<annotations>" + "<a>" * 10**5, "nested more than 32"),
    "wide.xml": ("<annotations><meta>" + "<a/>" * 300_000, "more than 200,000"),
    "tag.xml": ('<annotations><a b="' + "x" * 2**24, "limit of 8 MiB"),
    "gaps.xml": (
        f"<annotations>{f'<track>{BOX.format(0)}{BOX.format(9e6)}</track>' * 99}</annotations>",
        "boxes",
    ),
    "long.xml": (
        "<annotations><meta><task><size>9999999999</size></task></meta></annotations>",
        "10,000,000",
    ),
    "deep.json": ('{"images":' + "[" * 10**6, "nested too deeply"),
    "far.txt": ("RECT: 1e15, 1, 1, 9, 9", "10,000,000"),
    "wide.csv": (
        "source,x1,y1,x2,y2" + ",a" * 10**5 + "\n" + "a.jpg\n" * 10**5 + "a.jpg,x\n",
        "not a number",
    ),
    "huge.json": (None, "limit of 256 MiB"),
    "huge.xml": (None, "limit of 1024 MiB"),
}
CAPPED = """
import resource, sys, tiretrack
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name in sys.argv[1:]:
    try:
        tiretrack.score("preds.csv", name)
    except tiretrack.TiretrackError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_files_past_a_limit_are_refused_in_half_a_gibibyte(cli, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write_preds([])
    for name, (text, _) in BOMBS.items():
        with write(name, text or "{").open("r+") as file:
            file.truncate(len(text) if text else 2 ** (29 if name == "huge.json" else 31))
    output = subprocess.run([sys.executable, "-c", CAPPED, *BOMBS], capture_output=True, text=True)
    assert not output.stderr
    for line, (name, (_, cause)) in zip(output.stdout.splitlines(), BOMBS.items(), strict=True):
        assert line.startswith(name)
        assert cause in line


def test_too_many_pairs_in_one_picture_are_refused(cli):
    pile = [(1, 1, 9, 9)] * 5001
    write_preds([("a.jpg", 0, 0.9, box) for box in pile])
    assert "25,000,000 pairs" in refusal(cli, "preds.csv", write_coco({"a.jpg": pile}))


def test_an_outside_dtd_is_not_read(cli):
    write("names.dtd", '<!ENTITY name "secret">')
    text = '<!DOCTYPE a SYSTEM "names.dtd"><annotation><filename>&name;</filename></annotation>'
    with pytest.raises(TiretrackError, match="undefined entity"):
        read_labels(write("a.xml", text))


def test_yaml_runs_no_code(cli):
    write("data.yaml", "names: !!python/object/apply:os.mkdir [made]\n")
    write("labels/a.txt", "0 .5 .5 .1 .1")
    assert read_labels(".", sizes={"a.jpg": (99, 99)}).classes == ("made",)
    assert not Path("made").exists()


def test_names_in_labels_are_never_opened_or_written_to(cli, tmp_path):
    secret = write("private/secret.jpg", "not for the gallery")
    names = ["../../private/secret.jpg", f"{secret.absolute().with_stem('b')}", "file:../private/c.jpg"]
    labels = write_coco({name: [(1, 1, 9, 9)] for name in names}, "set/own/gt.json", categories=["../../x"])
    assert not any(clip.images or clip.video for clip in read_labels(labels).clips)
    write_preds([])
    before = set(tmp_path.rglob("*"))
    score_json(cli, "preds.csv", labels, "--plots", "plots")
    assert {path.relative_to(tmp_path).parts[0] for path in set(tmp_path.rglob("*")) - before} == {"plots"}


def test_a_link_back_up_a_dataset_is_followed_once(cli):
    write_coco({"a.jpg": [(1, 1, 9, 9)]}, "set/gt.json")
    with suppress(OSError):  # Windows lets few users make links.
        Path("set/again").symlink_to(Path("set").absolute())
    assert read_labels("set").summary()["boxes"] == 1


TOKEN = re.compile(rb"[\w.]+|[^\w.]")
ODD = [
    *(
        b"",
        b"-1",
        b"0",
        b"7",
        b"0.5",
        b"1e999",
        b"1e308",
        b"-1e308",
        b"NaN",
        b"inf",
        b"9" * 30,
        b"null",
        b"true",
    ),
    *(b"[]", b"{}", b"[[1]]", b'"', b'""', b"\n", b",", b";", b"/", b"\0", b"\xff", "²".encode(), b"\\ud800"),
]


def mutated(data, rng):
    tokens = TOKEN.findall(data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        words = [n for n, token in enumerate(tokens) if token[:1].isalnum()]
        at = rng.choice(words) if rng.random() < 0.8 else rng.randrange(len(tokens))
        tokens[at] = rng.choice(ODD if rng.random() < 0.7 else tokens)
    return b"".join(tokens[: rng.randrange(len(tokens))] if rng.random() < 0.05 else tokens)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "kind",
    [
        "COCO",
        "CVAT video",
        "CVAT images",
        "Zframer",
        "Pascal VOC",
        "YOLO",
        "CSV",
        "preds",
        "record",
        "results",
    ],
)
def test_a_damaged_file_gives_a_score_or_a_one_line_error(cli, kind, rounds=150):
    formats = every_format(".", [moving([0, 2]), moving([1], y=100)], 3)
    rows = [("take.mp4", frame, 0.9, box, 1) for frame, *box in moving(range(3))]
    predictions = Path(write_preds(rows, {"take.mp4": range(3)}, width=640, height=360, frame_count=3))
    if kind == "results":
        results = [
            {"image_id": n, "category_id": 0, "bbox": [9, 9, 40, 40], "score": 0.5, "track_id": 1}
            for n in (0, 1)
        ]
        predictions = write("results.json", json.dumps(results))
    labels = formats.get(kind, formats["COCO" if kind == "results" else "CVAT video"])
    file = {"preds": predictions, "results": predictions, "record": Path("preds.run.json")}.get(kind, labels)
    if file.is_dir():
        file = min(file.rglob("frame_0000.[tx][xm][tl]"))
    clean, rng = file.read_bytes(), random.Random(kind)
    for _ in range(rounds):
        file.write_bytes(mutated(clean, rng))
        try:
            (result,) = tiretrack.score(predictions, labels)
        except TiretrackError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert 0 <= (result.metrics.AP or 0) <= 1
            json.dumps(result.as_json(), allow_nan=False)

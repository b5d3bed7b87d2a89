"""`report --review`, its undo, and what training takes from a reviewed folder."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import fakes
import pytest
from footage import outputs, rows
from results import Graded, decision, detect, fly, listed, review

from tiretrack.errors import TiretrackError
from tiretrack.models import registry
from tiretrack.report.reviews import is_reviewed, reviewed_views, unreviewed_views

UNREVIEWED = dict.fromkeys((1, 2, 3), "unreviewed")
REVIEWED = {1: "collected", 3: "unreviewed", 4: "confirmed"}


@pytest.fixture
def out(cli, monkeypatch):
    fakes.install(Graded(), monkeypatch.setattr)
    return detect(cli, fly("monday.mp4"))


@pytest.fixture
def saved(out):
    """Tire 1 is collected, tire 2 is not one, and the candidate is."""
    first, second, _ = rows(out / "tires.csv")
    faint = next(row for row in rows(out / "preds.csv") if not row["tire_id"])
    verdicts = (first, "collected"), (second, "rejected"), (faint, "confirmed")
    return review("review.json", *(decision(out, row, status, at=1000) for row, status in verdicts))


def apply(cli, file):
    result = cli("report", "out", "--review", file)
    assert result.code == 0, result.err
    return result


def test_a_review_reaches_every_list_and_changes_no_detection(cli, out, saved):
    before = rows(out / "preds.csv")
    assert "1 confirmed, 1 collected, 1 rejected; 1 added" in apply(cli, saved).err
    assert listed(out) == REVIEWED
    features = json.loads((out / "tires.geojson").read_text())["features"]
    assert {item["properties"]["tire_id"]: item["properties"]["status"] for item in features} == REVIEWED
    for name in ("tires.kml", "tires.gpx"):
        text = (out / name).read_text()
        assert "tire 1 (collected)" in text and "tire 4" in text and "tire 2" not in text
    after = rows(out / "preds.csv")
    assert {row.pop("tire_id") for row in after} == {"1", "", "3", "4"}
    assert after == [{key: row[key] for key in after[0]} for row in before]


def test_undo_restores_the_tables_and_keeps_the_file(cli, out, saved):
    before = outputs(out)
    apply(cli, saved), apply(cli, saved)
    assert "review.json" in cli("report", "out", "--undo-review").err
    after = outputs(out)
    assert all(after[name] == before[name] for name in before if name != "report.html")
    assert (out / "reviews/undone/0001-review.json").read_text() == Path(saved).read_text()
    assert not is_reviewed(out)
    again = cli("report", "out", "--undo-review")
    assert again.code == 1 and "none to undo" in again.err


def test_mondays_review_and_numbers_hold_on_tuesday(cli, out, saved):
    apply(cli, saved)
    monday = rows(out / "tires.csv")
    renamed = Path("monday.mp4").rename("z.mp4")
    Path("monday.SRT").rename("z.SRT")
    detect(cli, fly("a tuesday.mp4", tires=[(180, 90)], gps=False, seed=1), renamed)
    assert listed(out) == REVIEWED | {5: "unreviewed"}
    assert rows(out / "tires.csv")[:3] == [row | {"source": "z.mp4"} for row in monday]


@pytest.mark.parametrize("first_release", [False, True])
def test_numbers_hold_when_an_upgrade_brings_new_weights(cli, out, saved, monkeypatch, first_release):
    apply(cli, saved)
    if first_release:
        state = out / ".tiretrack-state/run.json"
        record = json.loads(state.read_text())
        del record["series"]
        state.write_text(json.dumps(record))
    upgraded = replace(registry.describe("mobile"), digest="new weights")
    monkeypatch.setattr(registry, "describe", lambda _: upgraded)
    detect(cli, fly("a.mp4", tires=[(180, 90)], gps=False, seed=1), "monday.mp4")
    assert listed(out) == REVIEWED | {5: "unreviewed"}
    assert cli("report", "out").code == 0 and listed(out) == REVIEWED | {5: "unreviewed"}


def test_a_review_saved_on_monday_applies_after_tuesday(cli, out, saved):
    detect(cli, fly("a.mp4", tires=[(180, 90)], gps=False, seed=1), "monday.mp4")
    apply(cli, saved)
    assert listed(out) == {1: "collected", 3: "unreviewed", 4: "unreviewed", 5: "confirmed"}


def test_a_review_holds_under_another_model(cli, out, saved):
    apply(cli, saved)
    detect(cli, "monday.mp4", "--model", "r50")
    assert sorted(listed(out).values()) == sorted(REVIEWED.values())


def test_the_later_decision_holds_whichever_file_comes_first(cli, out):
    first = rows(out / "tires.csv")[0]
    apply(cli, review("field.json", decision(out, first, "collected", at=2000)))
    apply(cli, review("office.json", decision(out, first, "confirmed", at=1000)))
    assert listed(out)[1] == "collected"
    apply(cli, review("script.json", decision(out, first, "unreviewed")))
    assert listed(out) == UNREVIEWED


def test_decisions_that_match_nothing_are_reported(cli, out):
    good = decision(out, rows(out / "tires.csv")[0], "confirmed")
    strays = good | {"digest": "0" * 32, "source": "gone.mp4"}, good | {"box": [1, 1, 9, 9]}
    said = apply(cli, review("review.json", good, *strays)).err
    assert "2 decisions match no tire" in said and "gone.mp4" in said
    assert listed(out) == UNREVIEWED | {1: "confirmed"}
    assert "2 decisions match no tire" in (out / "report.html").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_review_saved_again_by_notepad(cli, out, saved, encoding):
    text = json.dumps(json.loads(Path(saved).read_text()), indent=2).replace("rejected", "Rejected")
    Path("revisão (1).txt").write_text(text, encoding, newline="\r\n")
    apply(cli, "revisão (1).txt")
    assert listed(out) == REVIEWED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("<!doctype html>", "not valid JSON"),
        ('{"images": []}', "not a review"),
        ('{"format": 2, "decisions": []}', "format '2'"),
        ('{"format": 1, "decisions": [{"digest": "a", "frame": 0, "box": [1, 2]}]}', "decision 1, box"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_review_changes_nothing(cli, out, text, cause):
    before = outputs(out)
    Path("bad.json").write_text(text)
    result = cli("report", "out", "--review", "bad.json")
    assert result.code == 1 and "bad.json" in result.err and cause in result.err
    assert outputs(out) == before


def test_training_gets_every_view_with_its_verdict(cli, out, saved, tmp_path):
    with pytest.raises(TiretrackError, match="no review"):
        reviewed_views(out)
    before = [row["tire_id"] for row in rows(out / "preds.csv")]
    apply(cli, saved)
    Path("moved").mkdir()
    for name in ("out", "monday.mp4"):
        shutil.move(name, "moved")
    judged, rest = reviewed_views(Path("moved/out")), unreviewed_views(Path("moved/out"))
    assert sum(view.confirmed for view in judged) == before.count("1") + before.count("")
    assert sum(not view.confirmed for view in judged) == before.count("2") > 1
    assert len(rest) == before.count("3")
    assert {view.path for view in judged + rest} == {(tmp_path / "moved/monday.mp4").resolve()}

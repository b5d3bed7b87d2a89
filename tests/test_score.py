"""The figures that `score` gives, and the frames and classes on which it gives them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from datasets import cvat_text, write
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scored import SIZE, coco, every_format, moving, refusal, score_json, write_coco, write_cvat, write_preds

import tiretrack
from tiretrack.boxes import Detections, as_boxes
from tiretrack.scoring.metrics import coco_metrics

SIX = "AP", "AP50", "AP75", "APs", "APm", "APl"
BOX = 10, 10, 50, 50
ELSEWHERE = 300, 200, 340, 240


def perfect(track, source="take.mp4", tire=None):
    return [(source, frame, 0.9, box, tire) for frame, *box in track]


def random_case(seed):
    """Overlapping boxes of all sizes, crowds, tied scores, empty pictures, and ids in no order."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(60)[:12].tolist()
    kinds = [3, 7, 8][: seed % 3 + 1]
    annotations, results = [], []
    for image in ids:
        for _ in range(rng.integers(9)):
            box = np.r_[
                rng.uniform(-10, 200, 2), rng.choice([14, 32, 60, 96, 150]) * rng.uniform(1, 1 + seed % 2, 2)
            ]
            box, kind = box.round(2 * (seed % 2)), int(rng.choice(kinds))
            place = {"image_id": image, "category_id": kind}
            crowd, area = int(rng.random() < 0.15), box[2] * box[3] * rng.choice([1, 0.8])
            annotations.append(
                {"id": len(annotations) + 1, **place, "bbox": box.tolist(), "area": area, "iscrowd": crowd}
            )
            for _ in range(rng.integers(4)):
                guess = box + rng.normal(0, 0.08 * box[2], 4).round(2 * (seed % 2))
                results.append({**place, "bbox": guess.tolist(), "score": round(rng.random(), 1 + seed % 4)})
        results += [
            {"image_id": image, "category_id": kind, "bbox": rng.uniform(5, 150, 4).tolist(), "score": 0.5}
            for kind in kinds
        ]
    names = [f"take{n % 2}/frame_{99 - n:04d}.png" if seed % 5 else f"{99 - n}.jpg" for n in ids]
    images = [
        {"id": n, "file_name": name, "width": 300, "height": 300} for n, name in zip(ids, names, strict=True)
    ]
    categories = [{"id": kind, "name": f"kind {kind}"} for kind in kinds]
    return {"images": images, "annotations": annotations, "categories": categories}, results


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_pycocotools(cli, seed):
    labels, results = random_case(seed)
    write("gt.json", json.dumps(labels))
    write("results.json", json.dumps(results))
    truth = COCO("gt.json")
    referee = COCOeval(truth, truth.loadRes("results.json"), "bbox")
    referee.evaluate(), referee.accumulate(), referee.summarize()
    expected = [None if value < 0 else value for value in referee.stats[[0, 1, 2, 3, 4, 5, 8]]]

    files = {image["id"]: image["file_name"] for image in labels["images"]}
    rows = [
        (files[one["image_id"]], 0, one["score"], (x, y, x + w, y + h), None, f"kind {one['category_id']}")
        for one in results
        for x, y, w, h in [one["bbox"]]
    ]
    for predictions in ("results.json", write_preds(rows)):
        ours = score_json(cli, predictions, "gt.json")
        assert [ours[name] for name in (*SIX, "AR")] == pytest.approx(expected, abs=1e-6)
    for position, category in enumerate(labels["categories"]):
        expected = referee.eval["precision"][:, :, position, 0, -1].mean()
        assert ours["classes"][category["name"]]["AP"] == pytest.approx(expected, abs=1e-6)


@pytest.fixture
def worked_example(cli):
    objects = [(100 * n, 0, 100 * n + 50, 50) for n in range(5)]
    scores = 0.99, 0.95, 0.82, 0.81, 0.79, 0.78, 0.74, 0.73, 0.63, 0.62
    boxes = dict(zip((0, 1, 4, 6, 9), objects, strict=True))
    write_coco({"a.jpg": objects})
    write_preds([("a.jpg", 0, score, boxes.get(rank, ELSEWHERE)) for rank, score in enumerate(scores)])


def test_the_thesis_worked_example(cli, worked_example):
    assert round(score_json(cli, "preds.csv", "gt.json", "--voc")["AP50"], 4) == 0.7584
    assert round(score_json(cli, "preds.csv", "gt.json")["AP50"], 4) == 0.7369


def test_rates_at_a_threshold_and_at_the_best(cli, worked_example):
    result = score_json(cli, "preds.csv", "gt.json", "--threshold", 0.79)
    counts = {"found": 3, "false_alarms": 2, "missed": 2}
    assert result["at_threshold"] == {"threshold": 0.79, "precision": 0.6, "recall": 0.6, "f1": 0.6, **counts}
    assert (result["best"]["threshold"], result["best"]["f1"]) == (0.74, pytest.approx(2 / 3))


def test_the_table_shows_six_metrics_in_points(cli, worked_example):
    rows = [line.split() for line in cli("score", "preds.csv", "gt.json").out.splitlines()]
    figures = {row[0]: row[1] for row in rows if len(row) == 2}
    assert [figures[name] for name in SIX] == ["73.69", "73.69", "73.69", "-", "73.69", "-"]
    assert ["Frames", "judged", "1"] in rows
    assert ["Classes", "tire"] in rows


def test_a_pile_of_150_scores_one(cli):
    pile = [(30 * (n % 15), 30 * (n // 15), 30 * (n % 15) + 20, 30 * (n // 15) + 20) for n in range(150)]
    result = score_json(
        cli, write_preds([("a.jpg", 0, 0.9, box) for box in pile]), write_coco({"a.jpg": pile})
    )
    assert [result[name] for name in SIX] == [1, 1, 1, 1, None, None]


def test_the_authors_labels_score_one_against_themselves(cli, shared):
    labels = shared / "data/labels/mbg_author_gt.json"
    result = score_json(cli, labels, labels)
    assert (result["AP"], result["images"], result["boxes"]) == (1, 667, 118)


def test_every_format_gives_one_score(cli):
    tracks = [moving(range(5)), moving(range(2, 4), y=100, side=20), moving(range(7, 12), y=200, side=120)]
    rng = np.random.default_rng(0)
    rows = [
        ("take.mp4", frame, rng.random(), box + rng.normal(0, 2, 4))
        for track in tracks
        for frame, *box in track
    ]
    write_preds([*rows, ("take.mp4", 5, 0.95, ELSEWHERE)], {"take.mp4": range(12)})
    results = [score_json(cli, "preds.csv", path) for path in every_format(".", tracks, 12).values()]
    assert 0.2 < results[0]["AP"] < 0.8
    for result in results:
        assert [result[name] for name in (*SIX, "images")] == [results[0][name] for name in SIX] + [12]


@pytest.mark.parametrize("predictions", ["preds.csv", "results.json"])
def test_no_predictions_score_zero(cli, predictions):
    write_preds([])
    write("results.json", "[]")
    result = score_json(cli, predictions, write_coco({"a.jpg": [BOX]}))
    assert (result["AP"], result["APs"], result["images"]) == (0, None, 1)


def test_labels_with_no_object_give_no_ap_but_count_false_alarms(cli):
    result = score_json(cli, write_preds([("a.jpg", 0, 0.9, BOX)]), write_coco({"a.jpg": []}), "--plots", "p")
    assert (result["AP"], result["at_threshold"]["false_alarms"]) == (None, 1)


@pytest.mark.parametrize(("theirs", "ours"), [("DJI_1", "DJI_1"), ("1", 1), (1, "1"), (1, 1.0)])
def test_ids_may_be_text_and_area_may_be_zero(cli, theirs, ours):
    large = {"image_id": theirs, "category_id": "1", "bbox": [0, 0, 200, 200], "area": 0}
    labels = {"images": [{"id": theirs}], "categories": [{"id": 1, "name": "Tire"}]}
    write("gt.json", json.dumps({**labels, "annotations": [{**large, "id": 0}]}))
    write("results.json", json.dumps([{**large, "image_id": ours, "category_id": 1, "score": 0.9}]))
    result = score_json(cli, "results.json", "gt.json")
    assert (result["AP"], result["APs"], result["APl"]) == (1, None, 1)


class TestJudgedFrames:
    @pytest.fixture(autouse=True)
    def take(self, cli):
        write_cvat([moving(range(61))])

    def test_are_those_in_the_record(self, cli):
        write_preds(perfect(moving([0, 30, 60])), {"take.mp4": [0, 30, 60]})
        result = score_json(cli, "preds.csv", "take.xml")
        assert (result["AP"], result["images"], result["at_threshold"]["threshold"]) == (1, 3, 0.6)

    @pytest.mark.parametrize("examined", [{"take.mp4": [0, 30, 60], "other.mp4": [0]}, None])
    def test_deleting_rows_lowers_recall(self, cli, examined):
        write("labels/take.xml", Path("take.xml").read_text())
        write_cvat([moving([0])], "labels/other.xml", frames=1)
        rows = perfect(moving([0, 30, 60])) + perfect(moving([0]), "other.mp4")
        recalls = [
            score_json(cli, write_preds(rows[:kept], examined), "labels", "--every", 30)["recall"]
            for kept in range(5)
        ]
        assert recalls == [0, 0.25, 0.5, 0.75, 1]

    def test_with_no_record_are_all_and_it_says_so(self, cli):
        result = cli("score", write_preds(perfect(moving([0, 30, 60]))), "take.xml", "--json")
        assert json.loads(result.out)[0]["images"] == 61
        assert "every labelled frame is judged" in result.err
        assert "add --every 30" in result.err
        assert score_json(cli, "preds.csv", "take.xml", "--every", 30, "--every", 50)["recall"] == 0.75

    def test_ignore_a_record_of_other_rows(self, cli):
        result = score_json(cli, write_preds(perfect(moving([7])), {"take.mp4": [0, 30]}), "take.xml")
        assert result["images"] == 61
        assert "does not list frame 7" in result["notes"][0]

    def test_leave_out_unlabelled_ones(self, cli):
        write_preds([("take.mp4", 0, 0.5, BOX), ("take.mp4", 1, 0.9, BOX)], {"take.mp4": [0, 1]})
        result = score_json(cli, "preds.csv", write_coco({"take/frame_0000.png": [BOX]}))
        assert (result["AP"], result["images"]) == (1, 1)

    def test_must_be_some(self, cli):
        write_preds([], {"take.mp4": [0, 30]})
        assert "no examined frame is labelled" in refusal(
            cli, "preds.csv", write_coco({"take/frame_7.png": []})
        )

    @pytest.mark.parametrize(
        ("about", "cause"),
        [
            ({"width": 1280, "height": 720}, "labelled at 640x360"),
            ({"frame_count": 31}, "another frame rate"),
        ],
    )
    def test_must_be_of_the_labelled_footage(self, cli, about, cause):
        assert cause in refusal(cli, write_preds([], {"take.mp4": [0]}, **about), "take.xml")

    def test_of_a_much_longer_video_come_with_a_question(self, cli):
        result = score_json(cli, write_preds([], {"take.mp4": [0]}, frame_count=122), "take.xml")
        assert "another frame rate" in result["notes"][0]

    def test_a_record_of_another_version_is_refused(self, cli):
        write_preds([])
        write("preds.run.json", '{"format": 99}')
        assert "another version" in refusal(cli, "preds.csv", "take.xml")


class TestPairing:
    def test_names_videos_that_were_left_out(self, cli):
        write_coco({"a/frame_0000.png": [BOX], "b/frame_0000.png": [BOX]})
        result = score_json(
            cli, write_preds([("A.MP4", 0, 0.9, BOX)], {"A.MP4": [0], "c.mp4": [0]}), "gt.json"
        )
        assert (result["AP"], result["left_out"]) == (1, ["b"])
        assert "no labels: c.mp4" in result["notes"][0]

    def test_with_no_label_shows_a_name_from_each_side(self, cli):
        error = refusal(
            cli, write_preds([("DJI_7.mp4", 0, 0.9, BOX)]), write_coco({"take/frame_0000.png": []})
        )
        assert "DJI_7.mp4" in error
        assert "take" in error

    def test_with_two_labels_shows_both(self, cli):
        write_coco({"card1/DJI_1/frame_0000.png": [BOX], "card2/DJI_1/frame_0000.png": []})
        error = refusal(cli, write_preds([("DJI_1.mp4", 0, 0.9, BOX)]), "gt.json")
        assert "card1/DJI_1 and card2/DJI_1" in error
        write_preds([("card1/DJI_1.mp4", 0, 0.9, BOX), ("card2/DJI_1.mp4", 0, 0.5, BOX)])
        assert score_json(cli, "preds.csv", "gt.json")["videos"]["card1/DJI_1"]["AP"] == 1

    def test_of_two_videos_with_one_label_shows_both(self, cli):
        write_preds([("card1/DJI_1.mp4", 0, 0.9, BOX), ("card2/DJI_1.mp4", 0, 0.9, BOX)])
        error = refusal(cli, "preds.csv", write_coco({"DJI_1/frame_0000.png": [BOX]}))
        assert "card1/DJI_1.mp4 and card2/DJI_1.mp4" in error

    def test_by_an_unknown_image_id_is_refused(self, cli):
        write("results.json", json.dumps([{"image_id": 5, "category_id": 0, "bbox": BOX, "score": 1}]))
        assert "image_id 5" in refusal(cli, "results.json", write_coco({"a.jpg": [BOX]}))

    def test_holds_for_accents_however_they_are_stored(self, cli):
        write_preds([("Sa\u0303o Joa\u0303o.MP4", 0, 0.9, BOX)])
        assert score_json(cli, "preds.csv", write_coco({"são joão\\frame_0000.png": [BOX]}))["AP"] == 1


def test_judges_only_the_classes_that_the_model_knows(cli):
    write("take.xml", cvat_text([("tire", moving([0])), ("watertank", moving([0], y=200))], 1, SIZE))
    result = score_json(cli, write_preds(perfect(moving([0])), {"take.mp4": [0]}), "take.xml")
    assert (result["AP"], list(result["classes"])) == (1, ["tire"])
    write_preds(perfect(moving([0])), {"take.mp4": [0]}, classes=["Tyre", "watertank"])
    result = score_json(cli, "preds.csv", "take.xml")
    assert (result["AP"], result["classes"]["watertank"]["AP"]) == (0.5, 0)
    assert score_json(cli, "preds.csv", "take.xml", "--classes", "pneu")["AP"] == 1
    assert "none of its classes (cat)" in refusal(cli, "preds.csv", "take.xml", "--classes", "cat")


def test_several_files_give_one_table_with_intervals(cli):
    write_coco({f"{n}.jpg": [BOX] for n in range(100)})
    for folder, found in (("all", range(100)), ("half", range(50))):
        write_preds([(f"{n}.jpg", 0, 0.9, BOX) for n in found], path=f"{folder}/preds.csv")
    files = "all/preds.csv", "half/preds.csv", "gt.json"
    whole, half = score_json(cli, *files)
    assert whole["interval"] == [1, 1]
    assert half["interval"] == pytest.approx([0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05], abs=0.02)
    assert half["interval"] == score_json(cli, *files[1:], "--interval")["interval"]
    table = [line.split() for line in cli("score", *files).out.splitlines()]
    assert ["all/preds.csv", "half/preds.csv"] in table
    assert ["AP", "100.00", "50.50"] in table


def test_the_interval_draws_neighbouring_frames_together(cli):
    """Thirty runs of 300 like frames say no more than thirty pictures."""
    write_cvat([[(frame, *BOX) for frame in range(9000)]], frames=9000)
    write_preds([("take.mp4", frame, 0.9, BOX) for frame in range(0, 4500, 30)])
    low, high = score_json(cli, "preds.csv", "take.xml", "--every", 30, "--interval")["interval"]
    assert (low, high) == pytest.approx([0.33, 0.67], abs=0.04)


def test_wrong_calls_say_what_to_do(cli, worked_example):
    assert cli("score", "preds.csv").code == 2
    assert "Give the labels last" in refusal(cli, "gt.json", "preds.csv")
    assert "missing.csv: no such file" in refusal(cli, "missing.csv", "gt.json")
    assert "footage, not labels" in refusal(cli, "preds.csv", write("take.mp4", "x"))


def test_the_python_function_and_metrics_in_memory_agree(cli, worked_example):
    (result,) = tiretrack.score("preds.csv", "gt.json")
    table = np.loadtxt("preds.csv", delimiter=",", skiprows=1, usecols=range(4, 9), dtype=np.float32)
    found = Detections(table[:, 1:], table[:, 0], np.zeros(10, np.int64))
    truth = as_boxes([(100 * n, 0, 100 * n + 50, 50) for n in range(5)])
    assert coco_metrics([truth, as_boxes([])], [found, Detections.empty()]).AP == result.metrics.AP


def test_score_loads_no_heavy_library(tmp_path):
    write(tmp_path / "gt.json", json.dumps(coco({"a.jpg": [BOX]})))
    write_preds([("a.jpg", 0, 0.9, BOX)], path=tmp_path / "preds.csv")
    command = [sys.executable, "-X", "importtime", "-m", "tiretrack", "score", "preds.csv", "gt.json"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "hotcoco" in loaded
    assert not loaded & {"torch", "cv2", "pandas", "matplotlib", "av", "scipy"}

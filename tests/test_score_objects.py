"""The score for whole tires, by tube IoU."""

import pytest
from scored import moving, score_json, write_coco, write_cvat, write_preds

FIRST, SECOND = range(30), range(100, 130)


def counts(cli, tracks, tires, examined=range(400)):
    """Found, missed, counted twice and false alarms, for tires given as rows of frame and corners."""
    rows = [
        ("take.mp4", frame, 0.9, box, tire)
        for tire, track in enumerate(tires, 1)
        for frame, *box in track
        if frame in examined
    ]
    result = score_json(cli, write_preds(rows, {"take.mp4": examined}), write_cvat(tracks, frames=400))
    return tuple(result["objects"][key] for key in ("found", "missed", "counted_twice", "false_alarms"))


def test_found_missed_and_false(cli):
    tracks = [moving(FIRST), moving(FIRST, y=100), moving(FIRST, y=200)]
    assert counts(cli, tracks, [moving(FIRST), moving(FIRST, y=300)]) == (1, 2, 0, 1)
    objects = score_json(cli, "preds.csv", "take.xml")["objects"]
    assert [objects[key] for key in ("precision", "recall", "f1")] == pytest.approx([1 / 2, 1 / 3, 2 / 5])
    assert ["Counted", "twice", "0"] in map(str.split, cli("score", "preds.csv", "take.xml").out.splitlines())


@pytest.mark.parametrize(("seen", "expected"), [(15, (1, 0, 0, 0)), (14, (0, 1, 0, 1))])
def test_a_tube_needs_half_of_the_union(cli, seen, expected):
    assert counts(cli, [moving(FIRST)], [moving(range(seen))]) == expected


def test_a_broken_track_counts_twice(cli):
    assert counts(cli, [moving(FIRST)], [moving(range(20)), moving(range(20, 30))]) == (1, 0, 1, 0)


@pytest.mark.parametrize("examined", [range(400), range(0, 400, 10), [*FIRST, *SECOND]])
def test_one_tire_on_two_passes_is_two_label_tracks(cli, examined):
    assert counts(cli, [moving(FIRST), moving(SECOND)], [moving([*FIRST, *SECOND])], examined) == (2, 0, 0, 0)


def test_a_pass_may_begin_before_its_label_does(cli):
    tire = moving([*FIRST, *range(38, 70)])
    assert counts(cli, [moving(FIRST), moving(range(40, 70))], [tire]) == (2, 0, 0, 0)


def test_a_pass_with_no_label_is_a_false_alarm_and_spoils_no_other(cli):
    assert counts(cli, [moving(range(10))], [moving([*range(10), *range(50, 80)])]) == (1, 0, 0, 1)


def test_missed_frames_split_nothing(cli):
    assert counts(cli, [moving(range(400))], [moving([*range(110), *range(290, 400)])]) == (1, 0, 0, 0)


def test_both_sides_keep_to_the_examined_frames(cli):
    tracks = [moving(range(100)), moving(range(31, 59), y=100)]
    assert counts(cli, tracks, tracks, range(0, 400, 30)) == (1, 0, 0, 0)


def test_no_reported_tire_finds_nothing(cli):
    assert counts(cli, [moving(FIRST)], []) == (0, 1, 0, 0)


def test_a_tire_in_a_crowd_is_no_false_alarm(cli):
    tire, crowd = {"bbox": [0, 0, 40, 40], "track_id": 0}, {"bbox": [100, 0, 200, 200], "iscrowd": 1}
    write_preds([("take.mp4", 0, 0.9, (0, 0, 40, 40), 1), ("take.mp4", 0, 0.9, (120, 0, 160, 40), 2)])
    assert (
        score_json(cli, "preds.csv", write_coco({"take/frame_0000.png": [tire, crowd]}))["objects"]["f1"] == 1
    )


def test_labels_with_no_tracks_give_no_such_score(cli):
    write_preds([("a.jpg", 0, 0.9, (0, 0, 40, 40), 1)])
    assert "objects" not in score_json(cli, "preds.csv", write_coco({"a.jpg": [(0, 0, 40, 40)]}))

from dataclasses import replace

import cv2
import numpy as np
import pytest
from flying import (
    CAMERA,
    LINE,
    TWO_LINES,
    assert_each_once,
    flight,
    found,
    identity,
    mottle,
    photo,
    reported,
    scan,
)
from footage import rows
from hypothesis import given, settings
from hypothesis import strategies as st

from tiretrack.boxes import Detections, as_boxes, centres
from tiretrack.geo.survey import survey
from tiretrack.scans import Look
from tiretrack.tracking.carry import Carrier
from tiretrack.tracking.marks import Marks
from tiretrack.tracking.merging import Merger
from tiretrack.tracking.motion import Motion
from tiretrack.tracking.register import register
from tiretrack.tracking.sketch import Corners, sketch
from tiretrack.tracking.tracks import Shot, Track

PILE = [(28 + 0.7 * x + 0.35 * (y % 2), 32 + 0.62 * y) for x in range(13) for y in range(12)]
ROW = [(34, 30 + 0.7 * y) for y in range(9)]
BLANK = np.full_like(mottle(0), 128)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-180, 180), st.floats(0.75, 1.3), st.floats(-200, 200), st.floats(-60, 60))
def test_shift_turn_and_zoom_are_recovered(degrees, zoom, x, y):
    ground = mottle(0)
    matrix = cv2.getRotationMatrix2D((639.5, 639.5), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]])
    moved = cv2.warpAffine(ground, matrix, ground.shape[:2])
    motion = register(*(Corners.of(sketch(image[505:775, 400:880])) for image in (ground, moved)))
    turn, shift = motion.similarity
    assert turn == pytest.approx(zoom * np.exp(-1j * np.radians(degrees)), abs=0.01)
    assert shift == pytest.approx(complex(x, y) / 480, abs=0.005)


def test_a_sketch_is_the_same_ground_at_any_size():
    image = mottle(0)[:360, :640]
    motion = register(Corners.of(sketch(image)), Corners.of(sketch(cv2.resize(image, (3840, 2160)))))
    assert motion.similarity == pytest.approx((1, 0), abs=0.002)


@pytest.mark.parametrize(
    ("flown", "every"),
    [
        pytest.param({"speed_m_s": 7.8}, 30, id="half overlap"),
        pytest.param({"waypoints": [(32, 40), (32, 36)]}, 1, id="every frame"),
        pytest.param({"tires": PILE, "speed_m_s": 6}, 30, id="pile of 156"),
        pytest.param({"tires": PILE, "roofs": [(26, 30, 39, 41, 5)]}, 30, id="pile on a roof"),
        pytest.param({"tires": ROW, "roofs": [(33, 29, 35, 37, 4)]}, 30, id="row on a narrow roof"),
        pytest.param({"roofs": [(20, 22, 24, 26, 6), (37, 31, 43, 35, 4)]}, 30, id="roofs"),
        pytest.param({"waypoints": [(32, 40), (32, 30)], "hover_s": 8}, 30, id="hover"),
        pytest.param({"waypoints": [(32, 35), (32, 34), (32, 35), (32, 34)]}, 30, id="turns on the spot"),
        pytest.param({"camera": replace(CAMERA, barrel=0.12), "speed_m_s": 7}, 30, id="barrel"),
        pytest.param({"camera": replace(CAMERA, pitch_deg=-55)}, 30, id="tilted"),
        pytest.param({"camera": replace(CAMERA, width=270, height=480, fov_deg=43)}, 30, id="upright"),
        pytest.param({"waypoints": TWO_LINES}, 30, id="two lines"),
        pytest.param({"ground": BLANK}, 30, id="no texture"),
    ],
)
def test_each_tire_counts_once_without_telemetry(flown, every):
    flown = flight(**flown)
    one = scan(flown, every, gps=False)
    assert_each_once(flown, one, reported(one))


@pytest.mark.parametrize("tires", [PILE, ROW])
def test_missed_detections_do_not_shift_a_pile(tires):
    flown = flight(tires, roofs=[(26, 28, 39, 41, 4)], speed_m_s=2)
    one = scan(flown, gps=False, missed=0.2)
    counted = survey([one], ["tire"], 0.1).tires
    assert len(counted) == len(tires)
    assert np.mean([len({identity(flown, view) for view in tire.views}) > 1 for tire in counted]) < 0.03


def test_a_pile_on_a_high_roof_is_known_again_by_its_pattern():
    corners = np.add([(0, 0), (0, 100), (2, 52), (24, 42), (20, 58)], (1800, 400))
    shots = []
    for number, boxes in enumerate(
        as_boxes(np.hstack([each, each + 40])) for each in (corners, corners - (1400, 0))
    ):
        seen = Marks.seen(Detections(boxes, np.full(5, 0.9), np.zeros(5, int)), 1920, 1080, 5 * number)
        shots.append(
            Shot(None, Look(0, 0, Detections(boxes, seen.score, seen.label), {}, {}), seen, seen[:0])
        )
    merger = Merger(shots, {5 * shot + row: Track({shot: row}) for shot in (0, 1) for row in range(5)})
    merger.vote(0, 1, Motion.similar(1, -1130 / 1920))
    assert [track.views for track in merger.objects(0.5)] == [{0: row, 1: row} for row in range(5)]


def test_tires_that_a_turn_takes_out_of_view_and_brings_back_count_once():
    tires = [(x, y) for x in range(20, 62, 3) for y in range(8, 34, 3)]
    flown = flight(np.random.default_rng(0).uniform(-1, 1, (len(tires), 2)) + tires, TWO_LINES, speed_m_s=7)
    one = scan(flown)
    assert_each_once(flown, one, reported(one))


def test_two_boxes_in_one_frame_are_never_one_tire():
    one = scan(flight([(39, 40)], TWO_LINES))
    looks = list(one.looks)
    only = looks[3].detections
    looks[3] = replace(looks[3], detections=Detections.joined([only, found(only.boxes + 2)]))
    tires = survey([replace(one, looks=looks)], ["tire"], 0.05).tires
    assert len(only) == 1
    assert [[view.frame for view in tire.views].count(90) for tire in tires] == [1, 1]


def test_a_caption_does_not_pin_the_picture():
    def caption(_, image):
        for line in range(3):
            cv2.putText(
                image, f"ISO 100 F2.8 H 20.{line}m D 9.1m GPS 17", (8, 25 + 28 * line), 0, 0.7, (255,) * 3, 2
            )
        return image

    flown = flight(ground=mottle(0) // 4 + 90)
    one = scan(flown, gps=False, retouch=caption)
    assert_each_once(flown, one, reported(one))


def test_one_spoiled_frame_does_not_double_the_count():
    flown = flight(speed_m_s=3)
    one = scan(
        flown, gps=False, retouch=lambda frame, image: mottle(5)[:270, :480] if frame == 210 else image
    )
    looks = [replace(look, detections=found([])) if look.frame == 210 else look for look in one.looks]
    assert_each_once(flown, one, reported(replace(one, looks=looks)))


def test_a_cut_keeps_apart_tires_at_the_same_pixels():
    first, second = (scan(flight([(32, 52)], seed=seed), frames=[0, 30], gps=False) for seed in (0, 1))
    later = [replace(look, frame=60 + 30 * n, time_s=2 + n) for n, look in enumerate(second.looks[::-1])]
    tires = reported(replace(first, looks=[*first.looks, *later]))
    assert [[view.frame for view in tire.views] for tire in tires] == [[0, 30], [60, 90]]


@pytest.mark.parametrize("seen_in", [0, 3, 6])
def test_one_view_in_seven_is_a_false_alarm(seen_in):
    one = scan(flight([(30, 49)], speed_m_s=2), frames=range(0, 210, 30), gps=False)
    assert all(len(look.detections) == 1 for look in one.looks)
    looks = [
        look if n == seen_in else replace(look, detections=found([])) for n, look in enumerate(one.looks)
    ]
    assert survey([replace(one, looks=looks)], ["tire"], 0.5).tires == ()


def test_the_only_frame_that_covers_a_tire_keeps_its_score():
    one = scan(flight([(30, 61)], speed_m_s=7), gps=False)
    [tire] = reported(one)
    assert (len(tire.views), tire.score) == (1, pytest.approx(0.9))


def test_unrelated_and_blank_photos_give_their_tires_on_their_scores():
    images = [
        mottle(0)[:270, :480],
        mottle(1)[:270, :480],
        BLANK[:270, :480],
        BLANK[:270, :480],
        BLANK[:9, :9],
    ]
    scans = [photo(f"{n}.jpg", image, found([2, 2, 7, 7], 0.6 + n / 20)) for n, image in enumerate(images)]
    assert [tire.score for tire in reported(*scans)] == pytest.approx([0.6, 0.65, 0.7, 0.75, 0.8])


def test_classes_are_tracked_apart():
    one = scan(flight([(30, 40)]), gps=False)
    both = [
        Detections.joined([look.detections, replace(look.detections, labels=look.detections.labels + 1)])
        for look in one.looks
    ]
    looks = [replace(look, detections=detections) for look, detections in zip(one.looks, both, strict=True)]
    tires = survey([replace(one, looks=looks)], ["tire", "bucket"], 0.5).tires
    assert [tire.label for tire in tires] == ["tire", "bucket"]


@pytest.mark.parametrize("waypoints", [LINE, [(32, 35), (32, 34.9), (32, 35)]], ids=["line", "turn"])
def test_boxes_follow_their_tires_between_examined_frames(waypoints):
    flown = flight(waypoints=waypoints)
    one = scan(flown, gps=False, missed=0.15)
    tires = survey([one], ["tire"], 0.1).tires
    carrier, distances, shown = Carrier(one, tires), [], 0
    for frame in range(0, flown.frame_count, 7):
        truth, drawn = flown.truth(frame)[1], as_boxes([box for _, box in carrier.at(frame)])
        shown += len(truth)
        distances += [np.hypot(*(centres(truth) - centre).T).min(initial=99) for centre in centres(drawn)]
    assert np.quantile(distances, 0.9) < 4
    assert len(distances) == pytest.approx(shown, rel=0.15)


def test_boxes_follow_the_picture_when_the_drone_stops_and_turns_between_examined_frames():
    flown = flight(waypoints=[(32, 40), (32, 30), (42, 30)], roofs=[(37, 31, 43, 35, 4)], speed_m_s=6)
    one = scan(flown, gps=False)
    tires = reported(one)
    carrier, distances = Carrier(one, tires), []
    for frame in range(flown.frame_count):
        truth = dict(zip(*flown.truth(frame), strict=True))
        for index, box in carrier.at(frame, flown.frame(frame)):
            if (true := truth.get(identity(flown, tires[index].best))) is not None:
                distances.append(np.hypot(*np.diff(centres(as_boxes([box, true])), axis=0)[0]))
    assert np.quantile(distances, 0.95) < 5


@pytest.mark.parametrize("every", [1, 6, 29])
def test_a_box_that_moves_more_than_its_width_is_one_tire(cli, ffmpeg, fake_detector, every):
    ffmpeg(
        *("-f", "lavfi", "-i"),
        "color=gray:s=1280x360:r=30,format=yuv420p,noise=alls=60,"
        "drawbox=x=600:y=170:w=20:h=20:c=black:t=5,crop=640:360:x=n*4:y=0",
        *("-frames:v", 60, "-preset", "ultrafast", "pan.mp4"),
    )
    assert cli("detect", "pan.mp4", "--every", every, "--no-video").code == 0
    assert len(rows("tires.csv")) == 1


@pytest.mark.parametrize("gps", [True, False])
def test_a_low_fast_flight_gets_more_frames_and_skips_no_tire(cli, fake_detector, tmp_path, gps):
    tires = [(32 + x % 3, 4 + 4 * x) for x in range(17)]
    flown = flight(tires, [(33, 72), (33, 2)], height_m=12, speed_m_s=18)
    flown.write(tmp_path / "low.mp4", preset="ultrafast")
    if not gps:
        (tmp_path / "low.SRT").unlink()
    assert cli("detect", "low.mp4", "--no-video", "--every", 30, "--out", "sparse").code == 0
    assert cli("detect", "low.mp4", "--no-video").code == 0
    assert len(rows("sparse/tires.csv")) < len(rows("tires.csv")) == len(tires)

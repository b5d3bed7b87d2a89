from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flying import (
    CAMERA,
    LINE,
    SCATTERED,
    TWO_LINES,
    assert_each_once,
    errors,
    flight,
    found,
    mottle,
    notes,
    photo,
    reported,
    scan,
)
from footage import rows
from hypothesis import given, settings
from hypothesis import strategies as st

from tiretrack.geo.camera import Optics
from tiretrack.geo.earth import Site
from tiretrack.geo.guide import Guide
from tiretrack.geo.survey import survey
from tiretrack.telemetry import Telemetry

HOVER = {"waypoints": [(32, 35), (32, 34.9)], "hover_s": 3}
CLOSE = [(39 + 0.75 * x, 30 + 0.8 * y) for x in range(2) for y in range(3)] + SCATTERED


def assert_placed(flown, tires, within_m):
    distances, radii = errors(flown, tires)
    assert np.median(distances) < within_m
    assert (distances <= radii).mean() >= 0.9


def coarse(fixes):
    return replace(
        fixes, latitude=fixes.latitude.round(4), longitude=fixes.longitude.round(4), resolution_m=11
    )


@settings(max_examples=50, derandomize=True)
@given(st.floats(-80, 80), st.floats(-180, 180), st.complex_numbers(max_magnitude=50_000))
def test_metres_and_degrees_agree_anywhere(latitude, longitude, place):
    site = Site(latitude, longitude)
    assert site.metres(*site.degrees(place)[0])[0] == pytest.approx(place, abs=1e-3)


def test_the_map_has_east_right_and_south_down():
    assert Site(0, 0).metres([0, -0.001], [0.001, 0]) == pytest.approx([111.32, 110.57j], abs=0.01)


@pytest.mark.parametrize(
    ("flown", "telemetry"),
    [
        pytest.param({}, {}, id="no heading"),
        pytest.param({}, {"height_m": np.nan}, id="no height"),
        pytest.param({}, {"height_m": 8}, id="took off from a hill"),
        pytest.param({}, {"yaw_deg": 180}, id="yaw tag the wrong way round"),
        pytest.param({}, {"pitch_deg": 0}, id="pitch tag never set"),
        pytest.param({"camera": replace(CAMERA, fov_deg=58)}, {}, id="narrow lens"),
        pytest.param({"camera": replace(CAMERA, pitch_deg=-60)}, {}, id="tilted, untagged"),
        pytest.param({"camera": replace(CAMERA, pitch_deg=-60)}, {"pitch_deg": -60}, id="tilted, tagged"),
        pytest.param({"waypoints": [(20, 20), (50, 50)]}, {}, id="south-east"),
        pytest.param({"tires": [(24, 33), (25, 36)], "roofs": [(22, 30, 27, 38, 6)]}, {}, id="on a roof"),
    ],
)
def test_heading_and_scale_come_from_the_track(flown, telemetry):
    flown = flight(**flown, gps_drift_m=0.3)
    one = scan(flown, **telemetry)
    tires = reported(one)
    assert_each_once(flown, one, tires)
    assert_placed(flown, tires, 0.9)
    assert max(tire.position.error_m for tire in tires) < 7


@pytest.mark.parametrize(
    ("column", "change"), [("sway_deg", [45, 45, 0, 0]), ("height_m", [-9, 0, 0, 6])], ids=["gimbal", "climb"]
)
def test_a_take_off_with_no_tags_moves_no_tire(column, change):
    flown = flight(waypoints=[(32, 58), (32, 14)], hover_s=6, speed_m_s=4, gps_drift_m=0.3)
    changed = getattr(flown.route, column) + np.interp(range(flown.frame_count), [0, 60, 180, 500], change)
    flown = replace(flown, route=replace(flown.route, **{column: changed}))
    one = scan(flown)
    tires = reported(one)
    assert_each_once(flown, one, tires)
    assert_placed(flown, tires, 0.9)


def test_fixes_in_steps_of_eleven_metres():
    flown = flight(waypoints=TWO_LINES)
    one = scan(flown)
    tires = reported(replace(one, telemetry=coarse(one.telemetry)))
    assert_each_once(flown, one, tires)
    assert_placed(flown, tires, 5)


def test_lines_merge_though_the_gps_drifts_more_than_the_gap_between_tires():
    flown = flight(CLOSE, TWO_LINES, roofs=[(37.5, 28, 42, 35, 4)], gps_drift_m=2, seed=3)
    one = scan(flown)
    tires = reported(one)
    assert_each_once(flown, one, tires)
    assert_placed(flown, tires, 2.5)


@pytest.mark.parametrize("other_ground", [0, 1], ids=["by pictures", "by the pattern of tires"])
def test_videos_merge(other_ground):
    first = flight(CLOSE, gps_drift_m=1.5)
    second = flight(CLOSE, [(44, 18), (44, 55)], ground=mottle(other_ground), gps_drift_m=1.5, seed=7)
    tires = reported(scan(first, name="a.mp4"), scan(second, name="b.mp4"))
    assert len(tires) == len(CLOSE)
    assert sum(len({view.source for view in tire.views}) == 2 for tire in tires) == 15


@pytest.mark.parametrize(("apart_m", "count"), [(0, 1), (5.5, 2)])
def test_a_lone_tire_in_pictures_that_do_not_match_merges_only_within_the_gps_error(apart_m, count):
    first = flight([(36, 35)], gps_drift_m=0.5)
    second = flight([(36 + apart_m, 35)], [(44, 18), (44, 55)], gps_drift_m=0.5, seed=1)
    assert len(reported(scan(first, name="a.mp4"), scan(second, name="b.mp4"))) == count


@pytest.mark.parametrize("origin", [(-22.91, -43.2), (4.7, -74.1), (-16.8, 179.9997)])
def test_the_same_picture_elsewhere_holds_other_tires(origin):
    here = flight(**HOVER)
    there = replace(here, ground=replace(here.ground, origin=origin))
    assert len(reported(scan(here, name="a.mp4"), scan(there, name="b.mp4"))) == 2 * len(reported(scan(here)))


def test_a_hover_uses_the_yaw_tag_but_allows_for_a_wrong_one():
    flown = flight(**HOVER, gps_drift_m=0.3)
    assert_placed(flown, reported(scan(flown, yaw_deg=0)), 1)
    assert_placed(flown, reported(scan(flown, yaw_deg=180)), 30)
    assert "confirms the heading tag" in notes(scan(flown, yaw_deg=0))


def test_a_hover_with_no_heading_gives_the_drones_place_and_a_wide_radius():
    flown = flight(**HOVER)
    assert_placed(flown, reported(scan(flown)), 12)
    assert "no heading" in notes(scan(flown))


def test_missing_positions_are_explained():
    no_height, no_gps = scan(flight(**HOVER), height_m=np.nan), scan(flight(), gps=False)
    assert {tire.position for one in (no_height, no_gps) for tire in reported(one)} == {None}
    assert "--altitude" in notes(no_height)
    assert "no GPS" in notes(no_gps)
    assert all(tire.position for tire in reported(no_height, optics=Optics(altitude_m=20)))


def test_pictures_carry_the_position_through_a_gap_in_the_gps():
    flown = flight(gps_drift_m=0.3)
    one = scan(flown)
    columns = {name: column[:60] for name, column in vars(one.telemetry).items() if np.ndim(column)}
    assert_placed(flown, reported(replace(one, telemetry=replace(one.telemetry, **columns))), 3)


def test_one_wild_fix_moves_nothing():
    flown = flight(gps_drift_m=0.3)
    latitude = flown.telemetry().latitude + 0.01 * (np.arange(flown.frame_count) == 90)
    assert_placed(flown, reported(scan(flown, latitude=latitude)), 1)


def test_a_tire_three_metres_across_is_doubted_when_the_scale_is_known():
    flown = flight([(28, 30), (36, 40), (33, 25)], size_m=[3, 0.7, 1.2])
    assert len(reported(scan(flown))) == 2
    assert len(reported(scan(flown, gps=False), optics=Optics(altitude_m=20))) == 2
    assert len(reported(scan(flown, gps=False))) == 3


def test_footprints_cover_the_flown_ground():
    flown = flight(gps_drift_m=0.1)
    result = survey([scan(flown)], ["tire"], 0.5).flights["video.mp4"]
    corners = Site(*flown.ground.origin).metres(*np.transpose(result.footprints[0]))
    assert corners == pytest.approx(
        complex(*LINE[0]) + np.array([-14 - 8j, 14 - 8j, 14 + 8j, -14 + 8j]), abs=0.7
    )
    assert len(result.path) == len(result.footprints) == 8


def test_the_ground_scale_is_given_only_when_it_can_be_believed():
    def scale(optics=None, **telemetry):
        one = scan(flight(), frames=[0, 30], **telemetry)
        return Guide(one.footage, one.telemetry, optics or Optics()).cm_per_px(one.looks[1], one.looks[0])

    assert scale() == pytest.approx(2800 / 480, rel=0.02)
    assert scale(Optics(10, 90), gps=False) == pytest.approx(2000 / 480)
    assert scale(height_m=6) is scale(height_m=np.nan) is scale(pitch_deg=-20) is scale(gps=False) is None


@pytest.mark.parametrize(
    ("step", "written"), [(1, replace), (30, coarse)], ids=["small steps", "coarse fixes"]
)
def test_a_height_from_a_hilltop_is_not_believed_with(step, written):
    def scale(height_m):
        one = scan(flight(waypoints=[(32, 70), (32, 10)]), frames=[150, 150 + step], height_m=height_m)
        return Guide(one.footage, written(one.telemetry), Optics()).cm_per_px(one.looks[1], one.looks[0])

    assert scale(20) == pytest.approx(2800 / 480, rel=0.02)
    assert scale(6) is None


@pytest.mark.parametrize(
    ("height_m", "pitch_deg", "cause"), [(200, -90, "too high"), (40, -10, "horizon"), (40, -90, None)]
)
def test_footage_that_cannot_be_surveyed_is_named_before_and_after(height_m, pitch_deg, cause):
    row = np.array([[0, -22.9, -43.2, height_m, 0, pitch_deg, 70]], float).T
    one = photo("a.jpg", mottle(0)[:270, :480], found([]), Telemetry("a.jpg", *row, 0.1))
    one = replace(one, footage=replace(one.footage, width=3840, height=2160))
    for said in (" ".join(Guide(one.footage, one.telemetry, Optics()).notes), notes(one)):
        assert ("cannot be surveyed" in said and cause in said) if cause else "cannot" not in said


def test_the_pictures_show_that_an_untagged_camera_looks_at_the_horizon():
    flown = flight([], [(40, 78), (40, 60)], replace(CAMERA, pitch_deg=-22), height_m=6, speed_m_s=2)
    assert "horizon" in notes(scan(flown, 15, gps=False))


@pytest.mark.parametrize("option", [("--altitude", -3), ("--fov", 200), ("--fov", "nan")])
def test_an_impossible_camera_is_a_wrong_call(cli, fake_detector, option):
    result = cli("detect", "video.mp4", *option)
    assert result.code == 2
    assert option[0] in result.err


def test_a_written_flight_gives_its_tires_from_the_video_and_from_its_frames(cli, fake_detector, tmp_path):
    flown = flight(waypoints=[(32, 40), (32, 28), (46, 28), (46, 40)], speed_m_s=7, turn_deg_s=90)
    flown.write(tmp_path / "video.mp4", preset="ultrafast")
    assert cli("detect", "video.mp4", "--every", 30, "--no-video", "--out", "direct").code == 0
    assert cli("extract", "video.mp4", "--every", 30, "--format", "png").code == 0
    assert cli("detect", "frames", "--no-video", "--out", "extracted").code == 0
    tires = rows("direct/tires.csv")
    assert tires == rows("extracted/tires.csv")
    site = Site(*flown.ground.origin)
    places = site.metres(*([float(tire[key]) for tire in tires] for key in ("latitude", "longitude")))
    assert len(tires) == len(
        {tire for frame in range(0, flown.frame_count, 30) for tire in flown.truth(frame)[0]}
    )
    assert abs(places[:, None] - np.array(SCATTERED) @ [1, 1j]).min(axis=1).max() < 2.5


def test_real_photos_with_wrong_yaw_tags_give_each_tire_once(shared, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import photo_survey as benchmark

    photos = benchmark.pasted(shared / "data")
    tires = benchmark.with_true_boxes(photos, shared / "data")
    shown = sorted(sorted(benchmark.identities(photos, tire)) for tire in tires)
    assert shown == [[tire] for tire in range(len(benchmark.SPOTS))]
    assert max(tire.position.error_m for tire in tires) < 6

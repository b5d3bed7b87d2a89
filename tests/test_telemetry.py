"""Subtitles, flight logs and photo tags, as `info` shows them."""

import csv

import numpy as np
import pytest
from pyproj import Geod
from recordings import (
    AIRDATA,
    CUES,
    HEIGHT_M,
    LATITUDE,
    LITCHI,
    LONGITUDE,
    described,
    log,
    place,
    subtitles,
    tagged_photo,
    write,
)

from tiretrack.geo.readers import read_telemetry
from tiretrack.geo.readers.fixes import MAX_BYTES
from tiretrack.geo.readers.logs import read_log


@pytest.mark.parametrize("drone", CUES)
def test_every_subtitle_dialect(cli, tmp_path, drone):
    facts = described(cli, write(tmp_path / "a.SRT", subtitles(*[CUES[drone]] * 3)))
    assert place(facts["first_fix"]) == (LATITUDE, LONGITUDE, None if drone == "Mavic 2" else HEIGHT_M)
    assert (facts["fixes"], facts["last_fix"]["time_s"]) == (3, 2)
    gimbal = (10, -90) if "RTK" in drone else (None, None)
    assert (facts["first_fix"]["yaw_deg"], facts["first_fix"]["pitch_deg"]) == gimbal


@pytest.mark.parametrize(
    ("encoding", "newline", "tail"),
    [("utf-8-sig", "\r\n", ""), ("utf-16", "\r\n", ""), ("cp1252", "\r", ""), ("utf-8", "\n", "\0" * 4096)],
)
def test_subtitles_as_editors_and_power_cuts_leave_them(cli, tmp_path, encoding, newline, tail):
    text = subtitles(*[CUES["Phantom 4 RTK"]] * 3)
    clean = described(cli, write(tmp_path / "a.srt", text))
    assert described(cli, write(tmp_path / "a.srt", text.replace("\n", newline) + tail, encoding)) == clean


def test_cues_without_a_fix_are_passed_over(cli, tmp_path):
    text = subtitles(
        "[latitude: 0.000000] [longitude: 0.000000] [rel_alt: 1.0]",
        "GPS (n/a, n/a, n/a), H 1.0m",
        "GPS(-43.2001,-22.9002,17) BAROMETER:",
        "HOME(-43.1000,-22.8000)",
        "[latitude: -22.900200] [longitude: -43.2",
    )
    facts = described(cli, write(tmp_path / "a.srt", text.rstrip()))
    assert (facts["fixes"], facts["first_fix"]["time_s"]) == (1, 2)
    assert place(facts["first_fix"]) == (LATITUDE, LONGITUDE, None)


def test_the_order_of_coordinates_is_never_guessed(cli, tmp_path):
    file = write(tmp_path / "a.srt", subtitles("GPS(-122.5,48.1,12.5) BAROMETER:40.1"))
    refused = cli("info", file)
    assert refused.code == 1 and "--gps-order" in refused.err
    assert place(described(cli, file, "--gps-order", "lon-lat")["first_fix"]) == (48.1, -122.5, 40.1)
    assert "beyond 90" in cli("info", file, "--gps-order", "lat-lon").err


@pytest.mark.parametrize(
    ("lens", "fov"),
    [
        ("[focal_len : 240]", 70),
        ("[focal_len: 24.00] [dzoom: 1.00]", 70),
        ("[focal_len : 480]", 38.6),
        ("[focal_len : 240] [dzoom_ratio: 20000, delta:0]", 38.6),
        ("[focal_len: 48.00] [dzoom_ratio: 2.00]", 38.6),
        ("DZOOM 2.000,", 38.6),
    ],
)
def test_zoom_narrows_the_view(cli, tmp_path, lens, fov):
    file = write(tmp_path / "a.srt", subtitles(f"{lens} [latitude: -22.9] [longitude: -43.2]"))
    assert described(cli, file)["median_fov_deg"] == pytest.approx(fov, abs=0.1)


@pytest.mark.parametrize("header", [LITCHI, AIRDATA])
@pytest.mark.parametrize("feet", [False, True])
def test_flight_logs(cli, tmp_path, header, feet):
    text = log(header=header, filming=[(1, 4), (6, 11)])
    if feet:
        text = text.replace("(m)", "(feet)").replace("(meters)", "(feet)")
    facts = described(cli, write(tmp_path / "log.csv", text))
    assert place(facts["last_fix"]) == pytest.approx(
        (-22.9012, LONGITUDE, HEIGHT_M * (0.3048 if feet else 1))
    )
    assert (facts["last_fix"]["yaw_deg"], facts["last_fix"]["pitch_deg"]) == (93.5, -89.9)
    assert [run["duration_s"] for run in facts["recordings"]] == [3, 5]


def test_one_zeroed_row_does_not_split_a_recording(cli, tmp_path):
    facts = described(cli, write(tmp_path / "log.csv", log(filming=[(1, 4), (5, 11)])))
    assert [run["duration_s"] for run in facts["recordings"]] == [10]


def test_airdatas_altitude_is_not_taken_for_a_height(cli, tmp_path):
    text = log(header=AIRDATA.replace("height_above_takeoff(meters)", "altitude(feet)"))
    assert described(cli, write(tmp_path / "log.csv", text))["median_height_m"] is None


def test_a_converted_dji_record(cli, tmp_path):
    header = "OSD.latitude,OSD.longitude,OSD.height [m],OSD.flyTime [s],CAMERA.isVideo,GIMBAL.pitch"
    text = f"sep=,\n{header}\n-22.9,-43.2,40.1,0.1,False,-90\n-22.9,-43.2,40.1,0.2,True,-90\n"
    facts = described(cli, write(tmp_path / "log.csv", text))
    assert place(facts["last_fix"]) == (-22.9, -43.2, 40.1) and len(facts["recordings"]) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_log_saved_from_brazilian_excel(cli, tmp_path, encoding):
    text = log(filming=[(2, 9)])
    clean = described(cli, write(tmp_path / "log.csv", text))
    saved = "Voo em São João\n\n" + text.upper().replace(",", ";").replace(".", ",") + ";;;;;;;\n"
    assert described(cli, write(tmp_path / "log.csv", saved.replace("\n", "\r\n"), encoding)) == clean


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "", "empty"),
        ("a.srt", "1\n", "no subtitles"),
        ("a.srt", subtitles("[iso : 100] [shutter : 1/240.0]"), "no GPS position"),
        ("a.srt", "-->" * 500_001, "the limit"),
        ("a.csv", "latitude,longitude,altitude(m),heading(deg)\n-22.9,-43.2,40,0\n", "mission plan"),
        ("a.csv", LITCHI + "\n", "no GPS position"),
        ("a.csv", log() + log().split("\n", 1)[1], "line 27: time runs backwards"),
        ("a.csv", log().replace("-22.", "-22"), "dropped its decimal point"),
        ("a.csv", log().replace("40.1,", "40.1 m,"), "line 2: altitude(m) is '40.1 m'"),
        ("a.csv", log().replace("-43.2001", "(43.2001)"), "line 2: longitude is"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_telemetry_is_explained(cli, tmp_path, name, text, cause):
    result = cli("info", write(tmp_path / name, text))
    assert result.code == 1 and name in result.err and cause in result.err
    assert len(result.err.splitlines()) == 1


def test_telemetry_past_the_size_limit_is_refused(cli, tmp_path):
    with (tmp_path / "a.srt").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "limit of 128 MiB" in cli("info", "a.srt").err


@pytest.mark.parametrize("form", ['drone-dji:{0}="{1}"', "<drone-dji:{0}>{1}</drone-dji:{0}>"])
def test_photo_tags(cli, tmp_path, form):
    tags = {"RelativeAltitude": "+40.10", "GimbalYawDegree": "-132.0", "GimbalPitchDegree": "-89.90"}
    facts = described(
        cli, tagged_photo(tmp_path / "a.JPG", " ".join(form.format(*tag) for tag in tags.items()))
    )
    assert place(facts["first_fix"]) == (LATITUDE, LONGITUDE, HEIGHT_M)
    assert (facts["first_fix"]["yaw_deg"], facts["first_fix"]["pitch_deg"]) == (-132, -89.9)
    assert facts["median_fov_deg"] == pytest.approx(71.6, abs=0.1)


def test_a_turned_photo_has_its_heading_and_view_turned(cli, tmp_path):
    facts = described(cli, tagged_photo(tmp_path / "a.jpg", 'dji:GimbalYawDegree="+90"', orientation=6))
    assert facts["first_fix"]["yaw_deg"] == 0
    assert facts["median_fov_deg"] == pytest.approx(56.8, abs=0.1)


def test_photos_with_tags_missing(cli, tmp_path):
    fix = described(cli, tagged_photo(tmp_path / "a.jpg", sides="NE"))["first_fix"]
    assert place(fix) == (-LATITUDE, -LONGITUDE, None)
    for sides in ("", "  "):
        assert not described(cli, tagged_photo(tmp_path / "a.jpg", sides=sides))["has_gps"]


def test_real_subtitles_give_their_fixes(cli, shared):
    folder = shared / "data" / "telemetry"
    with (folder / "expected_fixes.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(expected) > 20
    for row in expected:
        if not row["first_lat"]:
            result = cli("info", folder / row["file"])
            assert result.code == 1 and row["file"].split("/")[1] in result.err
            continue
        facts = described(cli, folder / row["file"])
        for end in ("first", "last"):
            cells = (row[f"{end}_{column}"] for column in ("t_s", "lat", "lon", "height_m"))
            fix = facts[f"{end}_fix"]
            assert [fix["time_s"], *place(fix)] == [float(cell) if cell else None for cell in cells], row[
                "file"
            ]


def test_a_real_log_agrees_with_its_subtitles(shared):
    folder = shared / "data" / "telemetry" / "logs"
    flight, filmed = read_log(folder / "airdata.csv"), read_telemetry(folder / "airdata_same_flight.SRT")
    (recording,) = flight.recordings
    latitude, longitude, height = (
        np.interp(filmed.time_s + recording.start_s, flight.telemetry.time_s, getattr(flight.telemetry, name))
        for name in ("latitude", "longitude", "height_m")
    )
    apart = Geod(ellps="WGS84").inv(longitude, latitude, filmed.longitude, filmed.latitude)[2]
    assert apart.max() < 2 and abs(height - filmed.height_m).max() < 2


def test_a_real_litchi_log_and_photo(cli, shared):
    runs = described(cli, shared / "data/telemetry/logs/litchi_imperial.csv")["recordings"]
    ends = [time for run in runs for time in (run["start_s"], run["start_s"] + run["duration_s"])]
    assert ends == pytest.approx([0.3, 182, 233, 412], abs=1)
    fix = described(cli, shared / "data/photo_survey/DJI_0020.JPG")["first_fix"]
    assert place(fix) == pytest.approx((46.84, -91.99, 40), abs=0.3) and abs(fix["yaw_deg"] - 45) < 2

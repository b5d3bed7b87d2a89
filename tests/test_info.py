"""`info` on footage and folders, and how a video finds its own telemetry and no other."""

import json
from datetime import datetime

import pytest
from recordings import (
    AIRDATA,
    CUES,
    HEIGHT_M,
    LATITUDE,
    LONGITUDE,
    blank_video,
    described,
    log,
    log_time,
    place,
    subtitles,
    tagged_photo,
    write,
)

from tiretrack.geo.readers import pairing

SRT = subtitles(*[CUES["Mini 4"]] * 4)


@pytest.mark.parametrize("name", ["São João.SRT", "são joão.srt", "São João.mp4.srt", "log/São João.srt"])
def test_subtitles_beside_a_video(cli, tmp_path, name):
    write(tmp_path / name, SRT)
    facts = described(cli, blank_video(tmp_path / "São João.mp4", 4))
    assert place(facts["first_fix"]) == (LATITUDE, LONGITUDE, HEIGHT_M)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mov_text"), ("a.mkv", "srt")])
def test_subtitles_inside_a_video(cli, tmp_path, ffmpeg, name, codec):
    text = write(tmp_path / "text.srt", subtitles(*[CUES["Mini 2"]] * 4))
    ffmpeg("-i", blank_video(tmp_path / "plain.mp4", 4), "-i", text, "-c:v", "copy", "-c:s", codec, name)
    facts = described(cli, name)
    assert place(facts["last_fix"]) == (LATITUDE, LONGITUDE, HEIGHT_M)
    assert (facts["fixes"], facts["last_fix"]["time_s"]) == (4, 3)


@pytest.mark.parametrize("seconds", [4, 40])
def test_a_log_cut_to_its_video_in_the_mbg_layout(cli, tmp_path, seconds):
    text = log(seconds, filming=[(0, 20)], first_s=52)
    indexed = "".join(f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(text.splitlines()))
    write(tmp_path / "flight/log/video03.csv", indexed.replace(",1,-899", ",1.0,-899.0"))
    facts = described(cli, blank_video(tmp_path / "flight/avi/video03.mp4", 4))
    assert (facts["first_fix"]["time_s"], log_time(facts["first_fix"]), log_time(facts["last_fix"])) == (
        0,
        0,
        4,
    )
    assert ("taken to start together" in facts["notes"][0]) == (seconds == 40)


def test_a_log_of_the_videos_name_and_length_is_its_own(cli, tmp_path):
    write(tmp_path / "a.csv", log(12, filming=[(0, 3), (8, 12)]))
    assert log_time(described(cli, blank_video(tmp_path / "a.mp4", 12))["last_fix"]) == 12


def test_each_video_finds_its_recording_by_length(cli, tmp_path):
    write(tmp_path / "2019-01-02_10-00-00_v2.csv", log(30, filming=[(2, 6), (15, 25)]))
    videos = [blank_video(tmp_path / f"{seconds}.mp4", seconds) for seconds in (4, 10, 20)]
    first, second, other = (described(cli, video) for video in videos)
    assert (log_time(first["first_fix"]), log_time(second["first_fix"])) == (2, 15)
    assert not other["has_gps"] and "--telemetry" in other["notes"][0]


def test_a_doubtful_recording_is_refused_until_the_user_says(cli, tmp_path):
    file = write(tmp_path / "flight.csv", log(30, filming=[(2, 6), (15, 19)], header=AIRDATA))
    video = blank_video(tmp_path / "a.mp4", 4)
    facts = described(cli, video)
    assert not facts["has_gps"] and "several recordings" in facts["notes"][0]
    assert log_time(described(cli, video, "--telemetry", file, "--telemetry-offset", 15)["first_fix"]) == 15
    assert "none falls in" in cli("info", video, "--telemetry", file, "--telemetry-offset", 500).err


def test_a_recording_that_fits_two_videos_goes_to_neither(cli, tmp_path):
    write(tmp_path / "flight.csv", log(filming=[(2, 6)]))
    blank_video(tmp_path / "b.mp4", 5)
    assert "could be that of b.mp4" in described(cli, blank_video(tmp_path / "a.mp4", 4))["notes"][0]


@pytest.mark.parametrize(("day", "found"), [(2, True), (9, False)])
def test_the_clock_tells_one_days_log_from_anothers(cli, tmp_path, ffmpeg, day, found):
    plain = blank_video(tmp_path / "other/plain.mp4", 4)
    ffmpeg("-i", plain, "-c", "copy", "-metadata", "creation_time=2019-01-02T10:00:02Z", "a.mp4")
    write(tmp_path / "flight.csv", log(filming=[(2, 6)], clock=datetime(2019, 1, day, 13)))
    assert described(cli, "a.mp4")["has_gps"] == found


def test_a_recording_that_the_drone_split_in_two_files(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pairing, "SPLIT_BYTES", 1)
    write(tmp_path / "flight.csv", log(20, filming=[(2, 16)]))
    videos = blank_video(tmp_path / "DJI_0001.mp4", 9), blank_video(tmp_path / "DJI_0002.mp4", 5)
    assert [log_time(described(cli, video)["first_fix"]) for video in videos] == [2, 11]


def test_a_log_is_preferred_to_coarse_subtitles(cli, tmp_path):
    write(tmp_path / "a.SRT", subtitles(*[CUES["Mavic Pro"]] * 4))
    video = blank_video(tmp_path / "a.mp4", 4)
    assert "steps of 11 m" in cli("info", video).out
    write(tmp_path / "a.csv", log(4).replace("-43.2001", "-43.200123"))
    assert "Litchi" in described(cli, video)["telemetry"]


def test_the_subtitles_of_a_trimmed_video_need_an_offset(cli, tmp_path):
    write(tmp_path / "a.SRT", subtitles(*(f"[latitude: {n + 1}.5] [longitude: 1.5]" for n in range(20))))
    facts = described(cli, blank_video(tmp_path / "a.mp4", 4))
    assert not facts["has_gps"] and "--telemetry-offset" in facts["notes"][0]
    assert described(cli, "a.mp4", "--telemetry-offset", 10)["first_fix"]["latitude"] == 11.5


def test_another_videos_subtitles_are_not_used(cli, tmp_path):
    blank_video(tmp_path / "b.mp4", 4)
    facts = described(cli, blank_video(tmp_path / "a.mp4", 4), "--telemetry", write(tmp_path / "b.SRT", SRT))
    assert not facts["has_gps"] and "b.mp4" in facts["notes"][0]


def test_footage_says_how_large_a_tire_will_be(cli, tmp_path):
    video = blank_video(tmp_path / "a.mp4", 1, size=(1920, 1080))
    plain = cli("info", video).out
    assert "1920x1080" in plain and "give --altitude" in plain and "not placed on a map" in plain
    assert described(cli, video, "--altitude", 20)["tire_px"] == pytest.approx(42, abs=4)
    assert "cannot be surveyed" in cli("info", video, "--altitude", 120).out


def test_a_folder_is_described_file_by_file(cli, tmp_path):
    blank_video(tmp_path / "a.mp4", 4), write(tmp_path / "a.SRT", SRT), tagged_photo(tmp_path / "b.jpg")
    assert [item["kind"] for item in described(cli, ".")] == ["telemetry", "video", "photo"]
    write(tmp_path / "broken.mp4", "text"), write(tmp_path / "gt.csv", "image,x1,y1,x2,y2\nb.jpg,1,1,20,20\n")
    result = cli("info", ".", "--json")
    assert result.code == 1 and "broken.mp4" in result.err
    assert [item["kind"] for item in json.loads(result.out)][3:] == ["unreadable", "labels"]
    assert "1 tire" in cli("info", "gt.csv").out


@pytest.mark.parametrize("name", ["missing.mp4", "missing.srt", "missing.csv", "missing", "."])
def test_nothing_to_describe(cli, name):
    result = cli("info", name)
    assert result.code == 1 and len(result.err.splitlines()) == 1 and name in result.err

"""What `detect` and `report` write and say."""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from footage import HEIGHT, WIDTH, ground, outputs, rows, write_pan, write_srt

import tiretrack
from tiretrack.media.photo import read_photo, write_photo
from tiretrack.media.video import Video
from tiretrack.media.writer import write_video
from tiretrack.runs import sampling, scanning, settings

pytestmark = pytest.mark.usefixtures("fake_detector")
TABLES = {
    "preds.csv",
    "preds.run.json",
    "report.html",
    *(f"tires.{kind}" for kind in ("csv", "xlsx", "geojson", "kml", "gpx")),
}


def examined(folder="."):
    sources = json.loads(Path(folder, "preds.run.json").read_text())["sources"]
    return {source["source"]: source["frames"] for source in sources}


def yellow(image):
    red, green, blue = image.astype(int).transpose(2, 0, 1)
    return (red > 190) & (green > 170) & (blue < 100)


def test_a_video_gives_every_file_and_each_tire_once(cli):
    write_srt(write_pan("video.mp4").with_suffix(".SRT"))
    result = cli("detect", "--out", "results")
    assert result.code == 0 and "Found 3 tires (3 with a position)" in result.out
    assert "video.mp4" in result.err and "Model: mobile" in result.err and "Device: CPU" in result.err
    assert set(outputs(Path("results"))) == {*TABLES, "annotated/video.mp4"}
    found = rows("results/preds.csv")
    assert ",".join(found[0]) == "source,frame,time_s,label,score,x1,y1,x2,y2,tire_id"
    first = [row for row in found if row["tire_id"] == "1"]
    assert [(row["frame"], float(row["time_s"])) for row in first] == [("0", 0), ("30", 1), ("60", 2)]
    assert [float(row["x1"]) for row in first] == pytest.approx([142, 82, 22], abs=1)
    assert [tire["views"] for tire in rows("results/tires.csv")] == ["3", "3", "2"]


def test_the_record_lists_frames_with_no_detection(cli):
    result = cli("detect", write_pan("clean.mp4", tires=()), "--every", 30, "--every", 25, "--no-video")
    assert "Found 0 tires" in result.out and rows("preds.csv") == rows("tires.csv") == []
    assert examined() == {"clean.mp4": [0, 25, 30, 50, 60]}
    assert not Path("annotated").exists()


def test_a_fast_flight_gets_more_frames_unless_every_is_given(cli):
    tires = [(x, 90) for x in range(100, 1200, 170)]
    write_pan("fast.mp4", speed=16, tires=tires)
    cli("detect", "--no-video", "--out", "auto")
    cli("detect", "--no-video", "--every", 30)
    assert examined() == {"fast.mp4": [0, 30, 60]}
    assert np.diff(examined("auto")["fast.mp4"]).max() * 16 < WIDTH
    assert len(rows("auto/tires.csv")) == len(tires)


def test_a_fast_flight_is_followed_to_its_last_frame(cli):
    cli("detect", write_pan("fast.mp4", frames=56, speed=16, tires=[(1130, 90)]), "--no-video")
    assert examined()["fast.mp4"][-1] == 55 and len(rows("tires.csv")) == 1


def test_the_annotated_video_carries_boxes_between_examined_frames(cli):
    cli("detect", write_pan("video.mp4", tires=[(150, 120)]), "--every", 30)
    with Video(Path("annotated/video.mp4")) as video:
        assert (video.codec, video.frame_count, video.fps, video.width) == ("h264", 61, 30, WIDTH)
        for frame in video.frames([0, 13, 44, 60]):
            left_edge = np.flatnonzero(yellow(frame.image[60:]).sum(axis=0) > 3)[0]
            assert left_edge == pytest.approx(150 - 2 * frame.index - 9, abs=3)


@pytest.mark.parametrize(
    ("size", "options", "expected"),
    [
        ((4096, 2160), [], (1920, 1012)),
        ((1440, 2560), [], (1080, 1920)),
        ((2560, 1440), ["--video-height", 2160], (2560, 1440)),
    ],
)
def test_the_annotated_video_is_at_most_1080p_unless_asked(cli, size, options, expected):
    with write_video(Path("big.mp4"), *size, 30, preset="ultrafast") as writer:
        writer.write(np.full((9, 16, 3), 150, np.uint8))
    cli("detect", "big.mp4", *options)
    with Video(Path("annotated/big.mp4")) as video:
        assert (video.width, video.height) == expected


def test_a_photo_has_frame_0_and_an_annotated_copy(cli):
    write_photo(Path("yard.png"), ground(WIDTH, [(200, 120)]))
    assert cli("detect", "yard.png").code == 0
    assert [(row["source"], row["frame"], row["time_s"]) for row in rows("preds.csv")] == [
        ("yard.png", "0", "")
    ]
    assert rows("tires.csv")[0]["latitude"] == ""
    annotated = read_photo(Path("annotated/yard.jpg"))
    assert annotated.shape == (HEIGHT, WIDTH, 3) and yellow(annotated[90:135, 185:215]).sum() > 50


def test_a_detection_under_the_threshold_has_no_tire(cli):
    cli("detect", write_pan("video.mp4"), "--threshold", 0.999, "--no-video")
    assert {row["tire_id"] for row in rows("preds.csv")} == {""} and rows("tires.csv") == []


def test_coco_results_and_mot_text_hold_the_same_boxes(cli):
    cli("detect", write_pan("video.mp4"), "--no-video", "--export", "coco", "--export", "mot")
    found, coco = rows("preds.csv"), json.loads(Path("preds.coco.json").read_text())
    mot = [line.split(",") for line in Path("mot/video.txt").read_text().splitlines()]
    assert [one["bbox"][0] for one in coco] == [float(row["x1"]) for row in found]
    assert [(int(line[0]) - 1, line[1]) for line in mot] == [
        (int(row["frame"]), row["tire_id"]) for row in found
    ]


def test_decord_finds_the_same_tires(cli):
    pytest.importorskip("decord")
    assert "Found 3 tires" in cli("detect", write_pan("video.mp4"), "--decoder", "decord", "--no-video").out


def test_decord_is_needed_only_when_asked_for(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "decord", None)
    assert cli("detect", write_pan("video.mp4", frames=1)).code == 0
    result = cli("detect", "--decoder", "decord")
    assert result.code == 2 and "pip install decord" in result.err


def test_decord_is_loaded_after_the_detector(cli, monkeypatch, fake_detector):
    """Loaded before CUDA has started, it crashes torch."""
    order = []
    monkeypatch.setattr(
        scanning, "_loaded", lambda *_: time.sleep(0.1) or order.append("model") or fake_detector
    )
    monkeypatch.setattr(sampling, "DecordVideo", lambda path, memory: order.append("decord") or Video(path))
    monkeypatch.setattr(settings, "find_spec", bool)
    cli("detect", write_pan("video.mp4", frames=1), "--decoder", "decord", "--no-video")
    assert order.index("model") < order.index("decord")


def test_a_cut_off_video_is_examined_and_named(cli):
    data = write_pan("whole.mp4").read_bytes()
    Path("cut.mp4").write_bytes(data[: len(data) * 6 // 10])
    result = cli("detect", "cut.mp4")
    assert result.code == 0 and "cut.mp4: is cut off" in result.err
    assert "cut off" in Path("report.html").read_text(encoding="utf-8")


def test_footage_that_cannot_be_surveyed_is_named_before_and_after(cli):
    before, after = cli("detect", write_pan("high.mp4"), "--altitude", 120, "--no-video").err.split("Model:")
    assert "high.mp4: cannot be surveyed" in before and "high.mp4: cannot be surveyed" in after


@pytest.mark.parametrize("command", ["detect", "extract"])
@pytest.mark.parametrize("content", [None, b"", b"some text"])
def test_a_missing_empty_or_wrong_file_gets_one_line(cli, command, content):
    if content is not None:
        Path("video.mp4").write_bytes(content)
    result = cli(command, "video.mp4")
    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1) and "video.mp4" in result.err
    assert set(outputs(Path())) <= {"video.mp4"}


@pytest.mark.parametrize(
    "options",
    [
        ["--every", 0],
        ["--threshold", 50],
        ["--threshold", "nan"],
        ["--fov", 400],
        ["--export", "yolo"],
        ["--telemetry", "no.srt"],
    ],
)
def test_a_wrong_call_exits_with_2(cli, options):
    assert cli("detect", write_pan("video.mp4", frames=1), *options).code == 2


def test_a_bare_detect_in_an_empty_folder_says_what_to_type(cli):
    result = cli("detect")
    assert result.code == 2 and "tiretrack detect DJI_0001.MP4" in result.err


def test_one_subtitle_file_cannot_place_two_videos(cli):
    write_pan("a.mp4", frames=1), write_pan("b.mp4", frames=1), write_srt("flight.srt")
    assert cli("detect", "--telemetry", "flight.srt").code == 2


def test_report_rebuilds_the_same_files_without_the_footage(cli, fake_detector):
    write_srt(write_pan("card/video.mp4").with_suffix(".SRT"))
    cli("detect", "card", "--out", "results", "--export", "mot")
    before, pictures = outputs(Path("results")), fake_detector.pictures
    shutil.rmtree("card")
    for name in TABLES:
        Path("results", name).unlink()
    assert cli("report", "results").code == 0
    assert outputs(Path("results")) == before and fake_detector.pictures == pictures


def test_report_says_when_there_is_nothing_to_rebuild(cli):
    assert "holds no results" in cli("report").err
    cli("detect", write_pan("video.mp4"), "--no-video")
    Path(".tiretrack-state/run.json").write_text('{"format": 99}')
    result = cli("report")
    assert result.code == 1 and "another version" in result.err


def test_the_functions_take_paths_and_return_types(tmp_path, capsys):
    video = write_pan(tmp_path / "video.mp4")
    frames = tiretrack.extract(str(video), every=20, out=tmp_path / "frames")
    run = tiretrack.detect(frames.videos[0].folder, out=tmp_path / "results", video=False)
    assert [entry.number for entry in run.tires] == [1, 2, 3] and not run.failures
    assert tiretrack.report(tmp_path / "results").tires == run.tires
    assert capsys.readouterr() == ("", "")

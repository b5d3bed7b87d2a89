import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from fakes import COMMAND
from footage import rows, write_pan, write_srt

from tiretrack import files
from tiretrack.media.photo import read_photo
from tiretrack.media.video import Video


def pictures(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("frame_*"))


def test_frames_are_the_multiples_of_any_every(cli):
    write_pan("video.mp4", frames=101)
    result = cli("extract", "video.mp4", "--every", 30, "--every", 50, "--format", "png")
    assert result.code == 0 and "6 frames" in result.out
    assert pictures("frames") == [f"video/frame_{frame:04d}.png" for frame in (0, 30, 50, 60, 90, 100)]
    with Video(Path("video.mp4")) as video:
        assert np.array_equal(read_photo(Path("frames/video/frame_0050.png")), next(video.frames([50])).image)


def test_png_frames_give_the_same_results_as_their_video(cli, fake_detector):
    write_srt(write_pan("video.mp4").with_suffix(".SRT"))
    cli("extract", "video.mp4", "--every", 20, "--format", "png")
    assert (
        cli("detect", "--out", "a").code == cli("detect", "video.mp4", "--every", 20, "--out", "b").code == 0
    )
    for name in ("preds.csv", "tires.csv", "annotated/video.mp4"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()
    assert all(tire["latitude"] for tire in rows("a/tires.csv"))


def test_a_bare_detect_reads_the_frames_and_names_the_video_it_left_out(cli, fake_detector):
    write_pan("video.mp4"), write_pan("other.mp4", seed=1)
    cli("extract", "video.mp4")
    result = cli("detect", "--no-video")
    assert "frames/: video.mp4" in result.err and "Left out" in result.err and "other.mp4" in result.err
    assert {(row["source"], row["frame"]) for row in rows("preds.csv")} == {
        ("video.mp4", n) for n in ("0", "30", "60")
    }


def test_frames_keep_their_telemetry_when_the_card_is_gone(cli, fake_detector):
    write_srt(write_pan("card/video.mp4").with_suffix(".SRT"))
    cli("extract", "card")
    shutil.rmtree("card")
    result = cli("detect")
    assert result.code == 0 and "not annotated" in result.err
    assert [bool(tire["latitude"]) for tire in rows("tires.csv")] == [True] * 3


def test_videos_of_one_name_stay_apart_together_or_one_after_another(cli, fake_detector):
    write_pan("a/DJI_0001.MP4", frames=1), write_pan("b/DJI_0001.MP4", frames=1, seed=1)
    cli("extract", "a", "b", "--out", "both")
    assert pictures("both") == ["a/DJI_0001/frame_0000.jpg", "b/DJI_0001/frame_0000.jpg"]
    for videos in (["a"], ["b"], ["a"], ["a", "b"]):
        cli("extract", *videos)
    assert pictures("frames") == ["DJI_0001/frame_0000.jpg", "b/DJI_0001/frame_0000.jpg"]
    cli("detect", "--no-video")
    assert {row["source"] for row in rows("preds.csv")} == {"a/DJI_0001.MP4", "b/DJI_0001.MP4"}


def test_the_frames_of_a_changed_video_are_moved_aside(cli, fake_detector):
    write_pan("video.mp4")
    cli("extract", "video.mp4")
    write_pan("video.mp4", frames=31, seed=1)
    assert "Moved its earlier frames" in cli("extract", "video.mp4").err
    assert len(pictures("frames/video")) == 2 and len(pictures("frames/earlier")) == 3
    assert "2 frames examined" in cli("detect", "--no-video").out


def test_frames_in_a_folder_that_the_user_made_are_found(cli, fake_detector):
    Path("mine").mkdir()
    cli("extract", write_pan("video.mp4"), "--out", "mine")
    assert "3 frames examined" in cli("detect", "mine", "--no-video").out


def test_labels_of_the_extracted_frames_are_added_to_gt_json(cli):
    for name in "ab":
        write_pan(f"{name}.mp4")
        boxes = "".join(
            f'<box frame="{n}" xtl="{n}" ytl="5" xbr="{n + 20}" ybr="25" outside="0"/>' for n in range(41)
        )
        end = '<box frame="41" xtl="0" ytl="0" xbr="9" ybr="9" outside="1"/>'
        track = f'<track id="0" label="tire">{boxes}{end}</track>'
        Path(f"{name}.xml").write_text(
            f"<annotations><meta><task><size>61</size></task></meta>{track}</annotations>"
        )
        assert cli("extract", f"{name}.mp4", "--labels", f"{name}.xml").code == 0
    labels = json.loads(Path("frames/gt.json").read_text())
    assert [image["file_name"] for image in labels["images"]] == pictures("frames")
    assert [one["bbox"] for one in labels["annotations"]] == [[0, 5, 20, 20], [30, 5, 20, 20]] * 2


def test_extract_waits_for_another_and_clears_away_half_written_frames(cli):
    cli("extract", write_pan("video.mp4"))
    Path("frames/video/frame_0060.jpg").rename(half := Path(f"frames/video/{files.PARTIAL}0.jpg"))
    with files.locked(Path("frames/.tiretrack-lock"), print):
        run = subprocess.Popen([*COMMAND, "extract", "video.mp4"], stderr=subprocess.PIPE)
        assert b"Waiting" in run.stderr.readline() and half.exists()
    run.communicate()
    assert run.returncode == 0 and len(pictures("frames")) == 3 and not half.exists()


def test_a_broken_video_costs_only_itself(cli):
    write_pan("good.mp4"), Path("bad.mp4").write_text("no")
    result = cli("extract", "bad.mp4", "good.mp4")
    assert result.code == 1 and "bad.mp4: not a video" in result.err
    assert len(pictures("frames")) == 3

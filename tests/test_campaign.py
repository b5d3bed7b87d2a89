"""Many videos, interrupted runs and shared folders: nothing is lost, and nothing is done twice."""

import errno
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import fakes
import pytest
from fakes import COMMAND, saves, wait_for
from footage import outputs, rows, write_pan, write_srt

pytestmark = pytest.mark.usefixtures("fake_detector")


def earlier(name):
    return sorted(Path("earlier").glob(f"*/{name}"))


def test_cards_stay_apart_and_a_broken_video_costs_only_itself(cli):
    write_pan("cards/one/DJI_0001.MP4"), write_pan("cards/two/DJI_0001.MP4", seed=1)
    Path("cards/one/DJI_0002.MP4").write_bytes(b"\0" * 999)
    result = cli("detect", "cards")
    assert result.code == 1 and "DJI_0002.MP4: not a video" in result.err
    assert "Failed: DJI_0002.MP4" in result.out
    sources = [tire["source"] for tire in rows("tires.csv")]
    assert sources == ["one/DJI_0001.MP4"] * 3 + ["two/DJI_0001.MP4"] * 3
    assert set(outputs(Path("annotated"))) == {"one/DJI_0001.mp4", "two/DJI_0001.mp4"}
    assert "DJI_0002.MP4" in Path("report.html").read_text(encoding="utf-8")


def test_an_added_video_is_the_only_one_processed(cli, fake_detector):
    cli("detect", write_pan("b.mp4").parent)
    before, written = rows("tires.csv"), Path("annotated/b.mp4").stat().st_mtime_ns
    write_pan("a.mp4", seed=1)
    assert cli("detect", ".").code == 0
    assert fake_detector.pictures == 6 and Path("annotated/b.mp4").stat().st_mtime_ns == written
    assert rows("tires.csv")[:3] == before and len(rows("tires.csv")) == 6
    assert not Path("earlier").exists()


@pytest.mark.parametrize(
    ("options", "examined_again"),
    [(["--model", "r50"], 3), (["--every", 60], 2), (["--localize"], 3), (["--threshold", 0.6], 0)],
)
def test_another_model_or_setting_moves_the_results_aside(cli, fake_detector, options, examined_again):
    cli("detect", write_pan("video.mp4"))
    before = outputs(Path())
    result = cli("detect", "video.mp4", "--no-video", *options)
    (aside,) = Path("earlier").glob("2*")
    assert str(aside) in result.out and fake_detector.pictures == 3 + examined_again
    assert {"video.mp4": before["video.mp4"], **outputs(aside)} == before


def test_a_changed_video_is_noticed_even_at_the_same_size_and_date(cli, fake_detector):
    video = write_pan("video.mp4")
    cli("detect", "--no-video")
    stat = video.stat()
    video.write_bytes(video.read_bytes().replace(b"x264 - core", b"x264 - cure"))
    os.utime(video, ns=(stat.st_atime_ns, stat.st_mtime_ns + (os.name == "nt") * 1000))
    cli("detect", "--no-video")
    assert fake_detector.pictures == 6 and earlier("preds.csv")


def test_telemetry_that_turns_up_later_is_used(cli):
    cli("detect", write_pan("video.mp4"), "--no-video")
    write_srt("video.SRT")
    assert "3 with a position" in cli("detect", "--no-video").out


def test_other_inputs_move_the_results_aside_but_a_failed_run_does_not(cli):
    cli("detect", write_pan("a.mp4"), "--no-video")
    assert cli("detect", "typo.mp4").code == 1 and not earlier("preds.csv")
    cli("detect", write_pan("b.mp4", seed=1), "--no-video")
    assert rows(*earlier("tires.csv"))[0]["source"] == "a.mp4"


def test_edited_and_foreign_files_are_moved_aside(cli):
    Path("report.html").write_text("somebody's own page")
    cli("detect", write_pan("video.mp4"), "--no-video")
    Path("tires.csv").write_text("visited on Monday")
    assert "Moved" in cli("report").out
    assert [path.read_text() for path in earlier("*.*") if path.stem in ("report", "tires")] == [
        "somebody's own page",
        "visited on Monday",
    ]
    assert len(rows("tires.csv")) == 3


def test_an_input_is_never_replaced(cli):
    content = write_pan("annotated/video.mp4").read_bytes()
    assert cli("detect", "annotated").code == 2
    assert Path("annotated/video.mp4").read_bytes() == content


@pytest.mark.parametrize(("speed", "options"), [(2, ["--every", 5]), (16, [])])
def test_ctrl_c_resumes_inside_the_video(cli, fake_detector, monkeypatch, speed, options):
    write_pan("video.mp4", frames=200, speed=speed)
    cli("detect", "--out", "whole", *options)
    total, find = fake_detector.pictures, fake_detector._find

    def interrupt(image):
        if fake_detector.pictures >= total + 14:
            raise KeyboardInterrupt
        return find(image)

    monkeypatch.setattr(fake_detector, "_find", interrupt)
    stopped = cli("detect", "--out", "broken", *options)
    assert stopped.code == 130 and "same command" in stopped.err and not outputs(Path("broken"))
    monkeypatch.setattr(fake_detector, "_find", find)
    before = fake_detector.pictures
    assert before <= total + 14 + 2  # Two more may have been under way.
    assert "Resuming video.mp4" in cli("detect", "--out", "broken", *options).err
    assert fake_detector.pictures - before <= total - 8
    assert outputs(Path("broken")) == outputs(Path("whole"))


def test_a_damaged_cache_is_made_again(cli):
    cli("detect", write_pan("video.mp4"), "--every", 2, "--no-video")
    before = outputs(Path())
    sorted(Path(".tiretrack-state/cache").glob("*/0*"))[1].write_bytes(b"\0" * 100)
    assert cli("detect", "--every", 2, "--no-video").code == 0 and outputs(Path()) == before


def test_kills_end_with_the_files_of_an_unbroken_run(cli):
    for seed in range(2):
        write_srt(write_pan(f"{seed}.mp4", seed=seed).with_suffix(".SRT"))
    cli("detect", "--every", 2, "--out", "whole")
    whole, rng = outputs(Path("whole")), random.Random(0)
    for moment in (
        lambda: saves("killed") >= 2,
        lambda: saves("killed") >= 6,
        Path("killed/preds.csv").exists,
    ):
        with subprocess.Popen([*COMMAND, "detect", "--every", "2", "--out", "killed"]) as run:
            wait_for(moment, run)
            time.sleep(rng.uniform(0, 0.02))
            run.kill()
        assert outputs(Path("killed")).items() <= whole.items()
    cli("detect", "--every", 2, "--out", "killed")
    assert outputs(Path("killed")) == whole


def test_a_second_run_waits_for_the_first(cli):
    write_pan("video.mp4", frames=121)
    with subprocess.Popen([*COMMAND, "detect", "--every", "1", "--no-video"]) as first:
        wait_for(lambda: saves("."), first)
        second = cli("detect", "--every", 30, "--no-video")
    assert first.returncode == second.code == 0 and "Waiting" in second.err
    assert [len({row["frame"] for row in rows(path)}) for path in (*earlier("preds.csv"), "preds.csv")] == [
        121,
        5,
    ]


def test_a_full_disk_leaves_the_last_results_as_they_were(cli, monkeypatch):
    cli("detect", write_pan("video.mp4"), "--out", "results")
    before, write_bytes = outputs(Path("results")), Path.write_bytes

    def fill_up(path, data):
        write_bytes(path, data[:10] if path.suffix == ".html" else data)
        if path.suffix == ".html":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    result = cli("detect", "video.mp4", "--out", "results", "--every", 20)
    assert result.code == 1 and "Free some space" in result.err
    assert outputs(Path("results")) == before


@pytest.mark.skipif(sys.platform != "linux", reason="caps the size of files as Linux does")
def test_a_disk_that_fills_while_a_video_is_encoded_leaves_none_of_it(cli):
    cli("detect", write_pan("video.mp4", frames=900, speed=1), "--every", 450, "--no-video")
    before = outputs(Path())
    blocks = max(len(content) for name, content in before.items() if name != "video.mp4") // 512 + 1
    capped = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *COMMAND, "detect", "--every", "450"]
    result = subprocess.run(capped, capture_output=True, text=True)
    assert result.returncode == 1 and "Free some space" in result.stderr, result.stderr
    assert outputs(Path()) == before and not list(Path().rglob(".partial*"))


@pytest.mark.parametrize("again", [["a.mp4", "b.mp4"], ["b.mp4"]])
def test_a_workbook_that_excel_holds_open_costs_only_itself(cli, monkeypatch, again):
    write_pan("b.mp4", seed=1)
    cli("detect", write_pan("a.mp4"), "--no-video")
    workbook = Path("tires.xlsx").read_bytes()

    def as_on_windows(move):
        def refuse(source, target):
            if Path.cwd() / "tires.xlsx" in (source, target):
                raise PermissionError(errno.EACCES, "Access is denied")
            return move(source, target)

        return refuse

    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", as_on_windows(Path.replace))
        excel.setattr(Path, "rename", as_on_windows(Path.rename))
        result = cli("detect", *again, "--no-video")
    assert result.code == 1 and "tires.xlsx" in result.err and "Excel" in result.err
    assert len(rows("tires.csv")) == 3 * len(again) and Path("tires.xlsx").read_bytes() == workbook
    assert cli("detect", *again, "--no-video").code == 0 and Path("tires.xlsx").read_bytes() != workbook
    assert [path.read_bytes() for path in earlier("tires.xlsx")] == [workbook] * ("a.mp4" not in again)


def test_a_cp1252_console_prints_any_file_name(cli):
    write_pan("São João 東京 [red].mp4")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0", "FORCE_COLOR": "1"}
    result = subprocess.run([*COMMAND, "detect"], capture_output=True, env=environment)
    assert result.returncode == 0 and "São João \\u6771\\u4eac [red].mp4".encode("cp1252") in result.stderr
    assert rows("tires.csv")[0]["source"] == "São João 東京 [red].mp4"


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(cli):
    pytest.importorskip("distributed")
    for seed in range(3):
        write_srt(write_pan(f"{seed}.mp4", seed=seed).with_suffix(".SRT"))
    Path("broken.mp4").touch()
    cli("detect", "--every", 2, "--out", "local")
    with fakes.cluster() as cluster:
        victim = cluster.workers[0].process.process
        options = ["--every", "2", "--out", "spread", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen([*COMMAND, "detect", *options], stderr=subprocess.PIPE, text=True) as run:
            wait_for(lambda: saves("spread") >= 2, run)
            victim.kill()
            messages = run.communicate(timeout=120)[1]
        assert run.returncode == 1 and not victim.is_alive()
    assert "Device: CPU (test), on the workers" in messages
    assert outputs(Path("spread")) == outputs(Path("local"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_is_no_obstacle(cli):
    write_pan("a.mp4").rename(os.fsdecode(b"S\xe3o.mp4"))
    Path(os.fsdecode(b"Jo\xe3o.mp4")).touch()
    assert cli("detect").code == 1
    assert rows("tires.csv")[0]["source"] == "S%e3o.mp4" and Path("annotated/S%e3o.mp4").exists()


def test_a_folder_that_cannot_be_listed_is_a_failure(cli, monkeypatch):
    write_pan("cards/one/a.mp4"), write_pan("cards/locked/b.mp4", frames=1)
    scandir = os.scandir

    def refuse(path):
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    result = cli("detect", "cards", "--no-video")
    assert result.code == 1 and "locked: cannot read it" in result.err and len(rows("tires.csv")) == 3


def test_a_changed_localizer_is_noticed(cli, fake_detector):
    write_pan("video.mp4")
    for content, pictures in (("one", 3), ("one", 3), ("two", 6)):
        Path("mine.safetensors").write_text(content)
        cli("detect", "--no-video", "--localizer", "mine.safetensors")
        assert fake_detector.pictures == pictures
    assert cli("detect", "--localizer", "typo.safetensors").code == 2

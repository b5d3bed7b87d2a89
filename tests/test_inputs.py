"""Finding footage, naming it, and reading photos."""

import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from fakes import COMMAND

from tiretrack.errors import TiretrackError
from tiretrack.files import make_folder
from tiretrack.media.inputs import find_footage, output_stems, source_names
from tiretrack.media.photo import photo_size, read_photo, write_photo


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder, *named):
    return [
        path.relative_to(folder).as_posix() for path in find_footage(folder / name for name in named or ["."])
    ]


def test_a_walk_passes_over_what_cards_and_computers_leave(tmp_path):
    footage = ["card/DCIM/100MEDIA/DJI_0001.MP4", "card/DCIM/100MEDIA/DJI_0002.JPG"]
    beside = [
        f"card/DCIM/100MEDIA/{name}"
        for name in ("DJI_0001.LRF", "DJI_0001.THM", "DJI_0001.SRT", "._DJI_0001.MP4")
    ]
    touch(
        tmp_path,
        *footage,
        *beside,
        "card/MISC/THM/100/DJI_0001.jpg",
        "card/.Trashes/1.mp4",
        "$RECYCLE.BIN/a.mp4",
    )
    assert found(tmp_path) == footage


def test_a_shells_star_takes_a_video_without_its_proxy_and_subtitles(tmp_path):
    touch(tmp_path, *(names := ["DJI_1.LRF", "DJI_1.MP4", "DJI_1.SRT", "other.LRF"]))
    assert found(tmp_path, *names) == ["DJI_1.MP4", "other.LRF"]


def test_a_walk_passes_over_a_datasets_copies_of_its_videos(tmp_path):
    touch(
        tmp_path, "f3/avi/video03.avi", "f3/frames/frame_30.png", "5m/take.mp4", "5m/Test/take/frame_0030.png"
    )
    assert found(tmp_path) == ["5m/take.mp4", "f3/avi/video03.avi"]
    assert found(tmp_path, "f3/frames") == ["f3/frames/frame_30.png"]


def test_marked_folders_are_read_only_when_named(tmp_path):
    for folder in ("made/images", "made/earlier", "results/annotated"):
        touch(make_folder(tmp_path / folder), "a.jpg")
    touch(tmp_path, "results/preds.run.json")
    assert found(tmp_path) == found(tmp_path, "results") == []
    assert found(tmp_path, "made") == ["made/images/a.jpg"]
    assert found(tmp_path, "results/annotated") == ["results/annotated/a.jpg"]


def test_a_file_is_taken_once_however_it_is_reached(tmp_path):
    touch(tmp_path, "a/1.mp4")
    try:
        (tmp_path / "a/loop").symlink_to(tmp_path)
    except OSError:
        pytest.skip("needs the right to make links")
    assert found(tmp_path, ".", "a/1.mp4", "a/loop/a") == ["a/1.mp4"]


def test_names_hold_as_much_path_as_tells_them_apart(tmp_path):
    paths = ["one/DCIM/DJI_1.MP4", "two/DCIM/dji_1.mp4", "two/DCIM/DJI_2.MP4", "two/old/DJI_1.MP4"]
    names = source_names(tmp_path / path for path in paths)
    assert [names[tmp_path / path] for path in paths] == [*paths[:2], "DJI_2.MP4", "old/DJI_1.MP4"]


def test_outputs_never_share_a_name_on_any_file_system():
    names = ["a.mp4", "a.MOV", "a.jpg", "b.mp4", "B.mp4", "a_mp4.mkv", "c.1.mp4"]
    stems = output_stems(names)
    videos = [stems[name].casefold() for name in names if name != "a.jpg"]
    assert len(set(videos)) == len(videos)
    assert (stems["a.jpg"], stems["c.1.mp4"], stems["a_mp4.mkv"]) == ("a", "c.1", "a_mp4")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_photos_are_turned_upright(tmp_path, suffix):
    stored, tags = np.zeros((32, 64, 3), np.uint8), PIL.Image.Exif()
    stored[:, :32], tags[274] = 255, 6
    PIL.Image.fromarray(stored).save(path := tmp_path / f"São João{suffix}", exif=tags)
    photo = read_photo(path)
    assert photo.shape == (64, 32, 3) and photo_size(path) == (32, 64)
    assert photo[:24].min() > 240 and photo[40:].max() < 15


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "I;16"])
def test_every_kind_of_pixel_becomes_rgb(tmp_path, mode):
    PIL.Image.new(mode, (8, 8), {"I;16": 128 * 257, "L": 128}.get(mode, (128, 128, 128))).save(
        tmp_path / "a.png"
    )
    assert np.array_equal(read_photo(tmp_path / "a.png"), np.full((8, 8, 3), 128))


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_pictures_past_the_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path, ffmpeg):
    for side in (13_000, 100_000):
        PIL.Image.new("L", (1, 1)).save(path := tmp_path / f"{side}.png")
        data = bytearray(path.read_bytes())
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        path.write_bytes(data)
    ffmpeg("-f", "lavfi", "-i", "color=s=8208x8208", "-frames:v", 1, "-c:v", "mjpeg", tmp_path / "huge.avi")
    ffmpeg("-i", tmp_path / "huge.avi", "-c", "copy", tmp_path / "huge.mov")
    capped = ["sh", "-c", 'ulimit -d 1000000; ulimit -t 20; exec "$@"', "sh", *COMMAND, "detect", "."]
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}
    result = subprocess.run(capped, cwd=tmp_path, env=one_thread, capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.count("larger than the limit") == 4, result.stderr


def test_broken_photos_say_why(tmp_path):
    write_photo(tmp_path / "a.jpg", np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    (tmp_path / "half.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("text")
    for name, cause in {"half": "damaged", "text": "not a JPEG", "gone": "No such"}.items():
        with pytest.raises(TiretrackError, match=f"{name}.jpg: .*{cause}"):
            read_photo(Path(tmp_path, f"{name}.jpg"))

"""The right frame for every index, or a clear error, on the files that break other readers."""

import random
import socket
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from tiretrack.errors import TiretrackError
from tiretrack.media import decoding
from tiretrack.media import index as packet_index
from tiretrack.media.decord_video import DecordVideo
from tiretrack.media.video import Video
from tiretrack.media.writer import write_video

# A moving test card, whose left edge shows the frame's number in greys: the tens above the units.
DIGITS = "if(lt(X,32),16+20*mod(if(lt(Y,32),floor(N/10),N),10),lum(X,Y))"
CARD = f"testsrc2=s=128x72:r=30,format=yuv420p,geq=lum='{DIGITS}':cb=128:cr=128"
NUMBERED = f"-f lavfi -i {CARD} -frames:v"
X264 = "-c:v libx264 -crf 8 -sc_threshold 0"
X265 = "-c:v libx265 -preset ultrafast -crf 8 -x265-params log-level=none:pools=1:scenecut=0:keyint=24"
GREEN = "-f lavfi -i color=0x28B43C:s=128x72,format=rgb24 -frames:v 3 -vf"
RECIPES = {
    "base.mp4": f"{NUMBERED} 100 {X264} -g 25 -bf 3",
    "fast.mp4": "-i {base.mp4} -c copy -movflags +faststart",
    "fragments.mp4": "-i {base.mp4} -c copy -movflags frag_keyframe+empty_moov",
    "trimmed.mp4": "-ss 0.5 -i {base.mp4} -c copy",
    "gop250.mp4": f"{NUMBERED} 431 {X264} -g 250 -preset veryfast",
    "trimmed131.mp4": "-ss 4.35 -i {gop250.mp4} -c copy",
    "open.mp4": f"{NUMBERED} 100 {X264} -x264-params open-gop=1:keyint=24:b-adapt=0:bframes=4",
    "open.ts": "-i {open.mp4} -c copy",
    "open_trimmed.mkv": "-ss 1 -i {open.mp4} -c copy",
    "refresh.mp4": f"{NUMBERED} 100 {X264} -x264-params intra-refresh=1:keyint=20",
    "hevc10.mp4": f"{NUMBERED} 100 {X265} -pix_fmt yuv420p10le",
    "hevc_trimmed.mp4": "-ss 1 -i {hevc10.mp4} -c copy",
    "vp8.webm": f"{NUMBERED} 100 -c:v libvpx -b:v 2M -qmax 4 -g 25",
    "vfr.mp4": f"-i {{base.mp4}} -vf setpts='(N+2*max(N-50,0))/30/TB' -fps_mode vfr {X264} -g 25",
    "vfr.mkv": "-i {vfr.mp4} -c copy",
    "mjpeg.avi": f"{NUMBERED} 100 -c:v mjpeg -q:v 2 -pix_fmt yuvj420p",
    "h264.avi": f"{NUMBERED} 100 {X264} -g 25 -bf 3",
    "thumbnail_first.mp4": "-f lavfi -i color=blue:s=640x360:d=0.04 -i {base.mp4} "
    "-map 0 -map 1 -c:v:0 mjpeg -c:v:1 copy",
    "bare.h264": "-i {base.mp4} -c copy",
    "bare.h265": "-i {hevc10.mp4} -c copy",
    "base.flv": "-i {base.mp4} -c copy",
    "mpeg2.mpg": "-i {base.mp4} -c:v mpeg2video -q:v 2 -bf 2",
    "mpeg2.mxf": "-i {base.mp4} -r 30000/1001 -c:v mpeg2video -q:v 2 -bf 2",
    "mpeg4.avi": "-i {base.mp4} -c:v mpeg4 -q:v 2 -bf 2",
    "base.wmv": "-i {base.mp4} -c:v wmv2 -q:v 2",
    "São João.MOV": "-i {base.mp4} -c copy",
    "long.mp4": "-f lavfi -i color=gray:s=640x360:r=30 -frames:v 900 -preset ultrafast -pix_fmt yuv420p",
    "709tv.mp4": f"{GREEN} scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709",
    "709pc.mp4": f"{GREEN} scale=out_color_matrix=bt709:out_range=pc,format=yuv420p "
    "-colorspace bt709 -color_range pc",
    "709pc10.mp4": f"{GREEN} scale=out_color_matrix=bt709:out_range=pc,format=yuv420p10le -colorspace bt709 "
    f"-color_range pc {X265}",
    "hlg.mp4": f"{GREEN} scale=out_color_matrix=bt2020,format=yuv420p10le -colorspace bt2020nc "
    f"-color_trc arib-std-b67 {X265}",
    "untagged.mp4": f"{GREEN} scale=out_color_matrix=bt601,format=yuv420p,setparams=colorspace=unknown",
    "709untagged.mp4": f"{GREEN} scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=unknown",
    "odd.mkv": f"{GREEN} scale=131:75,format=yuv444p",
}
SHOWN = {
    **dict.fromkeys(
        ["base.mp4", "fast.mp4", "fragments.mp4", "open.mp4", "open.ts", "refresh.mp4"], range(100)
    ),
    **dict.fromkeys(["hevc10.mp4", "vp8.webm", "vfr.mp4", "vfr.mkv", "mjpeg.avi", "h264.avi"], range(100)),
    **dict.fromkeys(["thumbnail_first.mp4", "São João.MOV"], range(100)),
    **dict.fromkeys(["bare.h264", "bare.h265", "base.flv", "mpeg2.mpg", "mpeg2.mxf"], range(100)),
    **dict.fromkeys(["mpeg4.avi", "base.wmv"], range(100)),
    "trimmed.mp4": range(15, 100),
    "gop250.mp4": range(431),
    "trimmed131.mp4": range(131, 431),
    "open_trimmed.mkv": range(24, 100),
    "hevc_trimmed.mp4": range(30, 100),
}


@pytest.fixture(scope="session")
def clip(ffmpeg, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")

    def make(name):
        if not (folder / name).exists():
            words = (make(word[1:-1]) if word.startswith("{") else word for word in RECIPES[name].split())
            ffmpeg(*words, folder / name)
        return folder / name

    return make


def number(frame):
    tens, units = (round(frame.image[top : top + 16, 4:24].mean() * 219 / 255 / 20) for top in (8, 44))
    return 10 * tens + units


def first_part(source, target, share=0.6):
    data = source.read_bytes()
    target.write_bytes(data[: int(len(data) * share)])
    return target


@pytest.mark.parametrize("name", SHOWN)
@pytest.mark.parametrize("remembered", [False, True])
def test_any_choice_of_frames_gives_what_a_player_shows(clip, tmp_path, name, remembered):
    shown, rng = SHOWN[name], random.Random(0)
    with Video(clip(name), memory=tmp_path) as video:
        whole = list(video.frames())
        assert video.frame_count == len(shown)
        assert [number(frame) for frame in whole] == [original % 100 for original in shown]
    with Video(clip(name), memory=tmp_path if remembered else None) as video:
        for count in (1, 1, 2, 3, 5, 30):
            wanted = rng.sample(range(len(shown)), count)
            frames = list(video.frames([*wanted, len(shown), -1]))
            assert [frame.index for frame in frames] == sorted(wanted)
            assert all(np.array_equal(frame.image, whole[frame.index].image) for frame in frames)
        assert video.notes == ()


@pytest.mark.parametrize("name", SHOWN)
def test_decord_gives_the_same_frames_or_refuses(clip, name):
    pytest.importorskip("decord")
    wanted = [0, 10, 20, 23, 30, 40, 47, 69]
    try:
        with DecordVideo(clip(name)) as video:
            numbers = [number(frame) for frame in video.frames(wanted)]
    except TiretrackError as error:
        assert "Leave out --decoder" in str(error)
        assert name not in ("base.mp4", "vfr.mp4", "vp8.webm", "São João.MOV")
    else:
        assert numbers == [SHOWN[name][index] % 100 for index in wanted]


def test_only_the_packets_that_are_needed_are_decoded(clip, monkeypatch):
    fed, decode_run = [], decoding._decode_run

    def counting(decoder, run, packets):
        packets = list(packets)
        fed.extend(packet.pts for packet in packets)
        return decode_run(decoder, run, packets)

    monkeypatch.setattr(decoding, "_decode_run", counting)
    with Video(clip("base.mp4")) as video:
        assert [number(frame) for frame in video.frames([25, 50, 75])] == [25, 50, 75]
    assert sorted(fed) == [25, 50, 75]


def test_a_remembered_index_spares_reading_the_file_unless_it_is_damaged(clip, tmp_path, monkeypatch):
    Video(clip("base.mp4"), memory=tmp_path).close()
    read, row = [], packet_index._row
    monkeypatch.setattr(packet_index, "_row", lambda packet: read.append(packet) or row(packet))
    Video(clip("base.mp4"), memory=tmp_path).close()
    assert len(read) < 5
    (kept,) = tmp_path.glob("*.npz")
    with Video(clip("base.mp4"), memory=first_part(kept, kept).parent) as video:
        assert len(read) >= video.frame_count == 100


@pytest.mark.parametrize("name", ["vfr.mp4", "vfr.mkv"])
def test_times_follow_a_variable_rate(clip, name):
    with Video(clip(name)) as video:
        assert [frame.time_s for frame in video.frames([0, 30, 60])] == pytest.approx(
            [0, 1, 80 / 30], abs=0.002
        )


def test_a_trimmed_clip_starts_at_time_zero(clip):
    with Video(clip("trimmed.mp4")) as video:
        assert (video.times[0], video.times[30], video.fps) == pytest.approx((0, 1, 30))


def test_recordings_joined_end_to_end_keep_their_order(clip, tmp_path):
    (tmp_path / "twice.ts").write_bytes(clip("open.ts").read_bytes() * 2)
    with Video(tmp_path / "twice.ts") as video:
        assert [number(frame) for frame in video.frames([5, 99, 100, 160])] == [5, 99, 0, 60]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotated_video_comes_out_upright(clip, ffmpeg, tmp_path, degrees):
    with av.open(clip("base.mp4")) as source, av.open(tmp_path / "turned.mp4", "w") as turned:
        stream = turned.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees)
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            turned.mux(packet)
    played = ffmpeg(
        "-i", tmp_path / "turned.mp4", "-frames:v", 31, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    with Video(tmp_path / "turned.mp4") as video:
        assert (video.width, video.height) == ((128, 72) if degrees == 180 else (72, 128))
        expected = np.frombuffer(played, np.uint8).reshape(31, video.height, video.width, 3)[30]
        assert np.abs(next(video.frames([30])).image.astype(int) - expected).mean() < 1


@pytest.mark.parametrize(
    "name", ["709tv.mp4", "709pc.mp4", "709pc10.mp4", "hlg.mp4", "untagged.mp4", "odd.mkv"]
)
def test_colours_follow_the_tags(clip, name):
    with Video(clip(name)) as video:
        for frame in video.frames():
            assert np.abs(frame.image.astype(int) - (40, 180, 60)).max() <= 3


def test_untagged_colour_is_read_as_ffmpeg_reads_it(clip, ffmpeg):
    played = ffmpeg("-i", clip("709untagged.mp4"), "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    with Video(clip("709untagged.mp4")) as video:
        assert next(video.frames()).image[0, 0] == pytest.approx(list(played[:3]), abs=2)


@pytest.mark.parametrize("name", ["fast.mp4", "mjpeg.avi", "vfr.mkv"])
def test_a_cut_off_file_gives_what_it_has_and_says_so(clip, tmp_path, name):
    Video(first_part(clip(name), tmp_path / name), memory=tmp_path).close()
    with Video(tmp_path / name, memory=tmp_path) as video:
        numbers = [number(frame) for frame in video.frames()]
        assert 40 < len(numbers) == video.frame_count < 70
        assert numbers[:40] == list(range(40))
        assert len(video.notes) == 1 and "cut off" in video.notes[0]


def test_damage_in_the_middle_spares_the_other_frames(clip, tmp_path):
    data = bytearray(clip("fast.mp4").read_bytes())
    data[len(data) * 4 // 10 : len(data) * 45 // 100] = bytes(len(data) * 45 // 100 - len(data) * 4 // 10)
    (tmp_path / "holed.mp4").write_bytes(data)
    with Video(tmp_path / "holed.mp4") as video:
        numbers = {frame.index: number(frame) for frame in video.frames()}
        assert all(numbers[index] == index for index in [*range(25), *range(75, 100)])
        assert "damaged" in video.notes[0]


def test_a_file_that_stops_being_readable_is_an_error_and_not_a_shorter_video(clip, tmp_path):
    path = first_part(clip("mjpeg.avi"), tmp_path / "card.avi", share=1)
    with Video(path) as video, pytest.raises(TiretrackError, match=r"card\.avi: .*unplugged"):
        first_part(path, path)
        list(video.frames([10, 90]))


def test_tags_in_a_windows_code_page_are_no_obstacle(clip, ffmpeg, tmp_path):
    ffmpeg("-i", clip("h264.avi"), "-c", "copy", "-metadata", "title=SXo Paulo", tmp_path / "a.avi")
    (tmp_path / "a.avi").write_bytes((tmp_path / "a.avi").read_bytes().replace(b"SXo P", b"S\xe3o P"))
    with Video(tmp_path / "a.avi") as video:
        assert video.frame_count == 100


def test_files_that_cannot_be_read_say_why(clip, tmp_path, ffmpeg):
    first_part(clip("base.mp4"), tmp_path / "no_index.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 50)
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "sound.mp4")
    causes = {
        "no_index": "cut off",
        "empty": "empty",
        "text": "not a video",
        "sound": "no video",
        "gone": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(TiretrackError, match=f"{name}.mp4: .*{cause}"):
            Video(tmp_path / f"{name}.mp4")


def test_mutated_files_give_frames_or_a_message(clip, tmp_path):
    rng, opened = random.Random(1), 0
    for name in ("fast.mp4", "vfr.mkv", "h264.avi") * 15:
        data = bytearray(clip(name).read_bytes())
        for _ in range(6):
            data[rng.randrange(rng.choice([2000, len(data)]))] = rng.randrange(256)
        (tmp_path / name).write_bytes(data)
        try:
            with Video(tmp_path / name) as video:
                assert all(
                    frame.image.shape == (video.height, video.width, 3) for frame in video.frames([0, 30, 60])
                )
                opened += 1
        except TiretrackError as error:
            assert name in str(error)
    assert opened > 15


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8"])
def test_a_playlist_opens_neither_an_address_nor_another_file(clip, tmp_path, suffix):
    (tmp_path / "real.ts").write_bytes(clip("open.ts").read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as server:
        for entry in (f"http://127.0.0.1:{server.getsockname()[1]}/real.ts", "real.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{entry}\n#EXT-X-ENDLIST\n"
            for playlist in (hls, f"ffconcat version 1.0\nfile {entry}\n"):
                (tmp_path / f"list{suffix}").write_text(playlist)
                with pytest.raises(TiretrackError, match="not a video"):
                    Video(tmp_path / f"list{suffix}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("reader", ["video import Video", "decord_video import DecordVideo as Video"])
def test_a_slow_reader_does_not_fill_memory(clip, reader):
    if "decord" in reader:
        pytest.importorskip("decord")
    script = f"""
import re, sys, time
from tiretrack.media.{reader}
for frame in Video(sys.argv[1]).frames(range(0, 900, 150)):
    time.sleep(0.1)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    peak_kb = subprocess.run(
        [sys.executable, "-c", script, clip("long.mp4")], capture_output=True, check=True
    )
    assert int(peak_kb.stdout) < 300_000  # All its frames take 620 MB.


def test_leaving_a_loop_early_does_not_hang_beside_torchvision(clip):
    script = """
import sys, torchvision
from tiretrack.media.video import Video
for wanted in (None, range(0, 900, 100)):
    for frame in Video(sys.argv[1]).frames(wanted):
        if frame.index >= 3:
            break
"""
    assert subprocess.run([sys.executable, "-c", script, clip("long.mp4")], timeout=120).returncode == 0


@pytest.mark.parametrize("gpu", [False, True])
def test_the_writer_makes_tagged_h264_and_a_missing_gpu_is_no_error(tmp_path, gpu):
    with write_video(tmp_path / "out.mp4", 321, 181, 30000 / 1001, gpu=gpu) as writer:
        for _ in range(40):
            writer.write(np.full((181, 321, 3), (40, 180, 60), np.uint8))
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(tmp_path / "out.mp4") as written:
        decoder = written.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt, decoder.colorspace) == ("h264", "yuv420p", 1)
    with Video(tmp_path / "out.mp4", gpu=gpu) as video:
        frames = list(video.frames())
        assert (len(frames), video.fps) == (40, pytest.approx(29.97, abs=0.001))
        assert np.abs(frames[-1].image.astype(int) - (40, 180, 60)).mean() <= 2


def test_a_video_that_is_not_finished_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_video(tmp_path / "out.mp4", 64, 64, 30) as writer:
        writer.write(np.zeros((64, 64, 3), np.uint8))
        raise KeyboardInterrupt
    assert list(Path(tmp_path).iterdir()) == []

"""Times whole processes side by side, and prints the table of docs/speed.md. `make bench` runs it."""

import argparse
import inspect
import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from statistics import median

import speed_inputs

from tiretrack.media.writer import write_video

HERE = Path(__file__).resolve().parent
VIDEO_S = 32
DECODE = """
import sys
from pathlib import Path
from tiretrack.media.photo import read_photo
from tiretrack.media.video import Video
path, every = Path(sys.argv[1]), int(sys.argv[2])
if path.suffix == ".mp4":
    with Video(path) as video:
        for _ in video.frames(range(0, video.frame_count, every)): pass
else:
    for photo in path.glob("*.jpg") if path.is_dir() else [path]: read_photo(photo)
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ground", type=Path, help="a top-down photo to fly over")
parser.add_argument("--peers", type=Path, required=True, help="the Python of the peers' environment")
parser.add_argument("--folder", type=Path, default=Path("build/bench"))
parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
parser.add_argument("--only", nargs="*", default=[""], help="the rows with these words in them")
parser.add_argument("--repeats", type=int, default=1)
args = parser.parse_args()


@cache
def run(*command):
    """Seconds and peak GiB."""
    shutil.rmtree(args.folder / "out", ignore_errors=True)
    with (args.folder / "log.txt").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=args.folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed: see {log.name}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def tiretrack(*words):
    return run(sys.executable, "-m", "tiretrack", *words, "--out", "out")


def detect(name="4k.mp4", *options):
    return tiretrack("detect", name, "--no-video", "--device", args.device, *options)


def from_python():
    call = f"import tiretrack; tiretrack.detect(['4k.mp4'], out='out', video=False, device='{args.device}')"
    return run(sys.executable, "-c", call)


def peer(name, footage="4k.mp4", every=30):
    return run(args.peers.absolute(), HERE / "speed_peers.py", name, footage, every, args.device)[0]


def ffmpeg(*words):
    return run("ffmpeg", "-y", "-i", "4k.mp4", *words)[0]


def annotating_floor():
    usual = inspect.signature(write_video).parameters
    encoder = ("-crf", usual["crf"].default, "-preset", usual["preset"].default)
    return (
        ffmpeg("-vf", "scale=1920:1080:flags=bilinear", "-c:v", "libx264", *encoder, "floor.mp4")
        + detect()[0]
    )


def selecting():
    return ffmpeg("-vf", r"select=not(mod(n\,30))", "-fps_mode", "vfr", "-q:v", 2, "select-%d.jpg")


def other_input(label, name, every=30):
    options = () if every == 30 else ("--every", every)
    return label, "YOLO26n", lambda: detect(name, *options), lambda: peer("yolo", name, every), (name, every)


ROWS = [
    other_input("`detect --no-video`", "4k.mp4"),
    ("The same from Python", "YOLO26n", from_python, lambda: peer("yolo"), None),
    ("`detect --no-video`", "YOLO26n in ONNX", detect, lambda: peer("onnx"), None),
    ("`detect --no-video`", "SAHI, 640 px tiles", detect, lambda: peer("sahi"), None),
    ("`detect --no-video`", "OpenCV and stock R101-C4", detect, lambda: peer("thesis"), None),
    ("`detect --no-video`", "the video's length", detect, lambda: VIDEO_S, None),
    (
        "`detect`, with its video",
        "ffmpeg's transcode plus `--no-video`",
        lambda: tiretrack("detect", "4k.mp4", "--device", args.device),
        annotating_floor,
        None,
    ),
    (
        "`--model r101`",
        "stock R101-FPN",
        lambda: detect("4k.mp4", "--model", "r101"),
        lambda: peer("fpn"),
        None,
    ),
    (
        "`extract`",
        "ffmpeg's `select`",
        lambda: tiretrack("extract", "4k.mp4", "--every", 30),
        selecting,
        None,
    ),
    other_input("Off the keyframes (`--every 31`)", "4k.mp4", 31),
    other_input("1080p", "1080p.mp4"),
    other_input("HEVC", "hevc.mp4"),
    other_input("20 photos of 4K", "photos"),
    other_input("One photo of 640 px", "small.jpg"),
    ("Ten times as long", "the video's length", lambda: detect("long.mp4"), lambda: 10 * VIDEO_S, None),
]

args.folder.mkdir(parents=True, exist_ok=True)
speed_inputs.make(args.folder, args.ground)
if not (args.folder / "yolo26n.onnx").exists():
    peer("export")
# Once each, so that neither side is timed while it fills the disk cache.
detect("small.jpg"), peer("yolo", "small.jpg")
print("| Ours | Against | Ours, s | Theirs, s | Ratio | Decoding alone, s | Peak GiB |\n" + "|---" * 7 + "|")
chosen = {row: [] for row in ROWS if any(word in f"{row[0]} {row[1]}" for word in args.only)}
# The repeats go round the whole table, so that a slow spell does not fall on one side alone.
for _ in range(args.repeats):
    run.cache_clear()
    for (label, against, ours, theirs, decoded), rounds in chosen.items():
        rounds.append((*ours(), theirs(), run(sys.executable, "-c", DECODE, *decoded)[0] if decoded else 0))
        if len(rounds) == args.repeats:
            seconds, peak, other, floor = map(median, zip(*rounds, strict=True))
            alone = f"{floor:.1f}" if decoded else ""
            times = f"{seconds:.1f}", f"{other:.1f}", f"{other / seconds:.1f}x", alone
            print("|", " | ".join((label, against, *times, f"{peak:.2f}")), "|", flush=True)

"""A campaign in miniature: many videos, runs killed at random, and a cluster that loses a worker.

    python benchmarks/campaign.py [scale] [kills] [cluster]

Whole processes run on tiny rendered pans with the tests' detector, so what is measured is everything
around the network. It needs Linux or macOS, and the `dev` extra. The exit status is 1 if a check fails.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import fakes
from footage import outputs, rows, write_pan, write_srt

TIRES_PER_VIDEO = 3
KILLS = 10


class Usage(NamedTuple):
    code: int
    wall_s: float
    cpu_s: float
    peak_mib: float


def write_cards(folder: Path, count: int, broken: int = 0) -> Path:
    """Ten videos to a card, under the same ten names, each over a street of its own."""
    for number in range(count):
        video = write_pan(folder / f"card{number // 10}" / f"DJI_{number % 10:04d}.MP4", seed=number)
        write_srt(video.with_suffix(".SRT"), latitude=-22.9 + number * 0.001)
        if number * broken % count < broken:
            video.write_bytes(video.read_bytes()[:500])
    return folder


def start(cards: Path, out: Path, *options: str) -> subprocess.Popen[bytes]:
    command = [*fakes.COMMAND, "detect", str(cards), "--out", str(out), *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def detect(cards: Path, out: Path, *options: str) -> Usage:
    began = time.monotonic()
    with start(cards, out, *options) as run:
        _, status, used = os.wait4(run.pid, 0)
    peak_mib = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(
        os.waitstatus_to_exitcode(status), time.monotonic() - began, used.ru_utime + used.ru_stime, peak_mib
    )


def scale(folder: Path) -> bool:
    usages, right = [], True
    for count, broken in ((20, 1), (200, 5)):
        out = folder / f"results{count}"
        usages.append(used := detect(write_cards(folder / f"cards{count}", count, broken), out))
        tires, expected = len(rows(out / "tires.csv")), TIRES_PER_VIDEO * (count - broken)
        right &= used.code == 1 and tires == expected
        print(
            f"{count} videos, {broken} broken: {used.wall_s:.1f} s ({used.cpu_s:.1f} s of CPU), "
            f"{used.peak_mib:.0f} MiB, {tires} of {expected} tires, exit status {used.code}"
        )
    cpu, memory = usages[1].cpu_s / usages[0].cpu_s, usages[1].peak_mib / usages[0].peak_mib
    print(f"Ten times the videos: {cpu:.1f} times the CPU time, {memory:.2f} times the memory")
    return right and cpu <= 11 and memory <= 1.25


def kills(folder: Path) -> bool:
    cards, options, rng = write_cards(folder / "cards", 3), ("--every", "3"), random.Random(0)
    length_s = detect(cards, folder / "whole", *options).wall_s
    whole, killed, same = outputs(folder / "whole"), 0, 0
    while killed < KILLS:
        out = Path(tempfile.mkdtemp(dir=folder))
        with start(cards, out, *options) as run:
            time.sleep(rng.uniform(0.2, 1) * length_s)
            run.kill()
        if run.returncode:  # Otherwise it had finished.
            killed += 1
            nothing_half_written = outputs(out).items() <= whole.items()
            same += nothing_half_written and detect(cards, out, *options).code == 0 and outputs(out) == whole
    print(f"{same} of {KILLS} killed runs, run again, end with the {len(whole)} files of an unbroken run")
    return same == KILLS


def cluster(folder: Path) -> bool:
    cards, options = write_cards(folder / "cards", 6), ("--every", "2")
    detect(cards, folder / "local", *options)
    with (
        fakes.cluster() as workers,
        start(cards, folder / "spread", *options, "--scheduler", workers.scheduler_address) as run,
    ):
        fakes.wait_for(lambda: fakes.saves(folder / "spread") >= 3, run)
        workers.workers[0].process.process.kill()
    same = run.returncode == 0 and outputs(folder / "spread") == outputs(folder / "local")
    print(f"Two Dask workers, one killed: {'the same files as' if same else 'DIFFERS from'} a local run")
    return same


if __name__ == "__main__":
    checks = {check.__name__: check for check in (scale, kills, cluster)}
    passed = []
    for name in sys.argv[1:] or checks:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(checks[name](Path(scratch)))
    sys.exit(not all(passed))

"""Whole-process time of `score` against pycocotools, and the memory that a long CVAT file takes.

Run: python benchmarks/scoring.py [--predictions 500000] [--cvat-boxes 1000000]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tiretrack.tables import csv_text

REFEREE = """
import contextlib, sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
with contextlib.redirect_stdout(sys.stderr):
    truth = COCO(sys.argv[2])
    evaluation = COCOeval(truth, truth.loadRes(sys.argv[1]), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
print(evaluation.stats[0])
"""
READER = (
    "import sys, pathlib, tiretrack.labels as l; print(l.read_labels(pathlib.Path(sys.argv[1])).summary())"
)
SCORE = ["-c", "from tiretrack.cli.main import main; main()", "score", "--json"]


def run(title: str, *args: str | Path) -> tuple[float, str]:
    """Print what a Python process took. Returns its CPU seconds and its output."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *args], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{title} failed")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{title:34}{time.perf_counter() - start:7.2f} s wall{cpu:7.2f} s CPU{usage.ru_maxrss >> 10:6} MiB")
    return cpu, output


def write_case(folder: Path, predictions: int) -> None:
    """Pictures with 7 tires and 100 predictions each, two of them near each tire."""
    random = np.random.default_rng(0)
    count = predictions // 100
    boxes = np.concatenate(
        [random.uniform(0, 2000, (count, 100, 2)), random.uniform(20, 150, (count, 100, 2))], 2
    )
    truth = boxes[:, :7].round(2)
    boxes[:, :14] = abs(np.tile(truth, (1, 2, 1)) + random.normal(0, 3, (count, 14, 4)))
    scores = (random.beta(2, 5, (count, 100)) + 0.3 * (np.arange(100) < 7)).clip(0, 1).round(4).tolist()
    labels = {
        "images": [
            {"id": n, "file_name": f"take{n // 500}/frame_{n % 500 * 30:04}.png"} for n in range(count)
        ],
        "categories": [{"id": 1, "name": "tire"}],
        "annotations": [
            {
                "id": 7 * n + k + 1,
                "image_id": n,
                "category_id": 1,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
            }
            for n in range(count)
            for k, box in enumerate(truth[n].tolist())
        ],
    }
    (folder / "gt.json").write_text(json.dumps(labels))
    rows = [(n, box, scores[n][k]) for n in range(count) for k, box in enumerate(boxes[n].round(2).tolist())]
    results = [{"image_id": n, "category_id": 1, "bbox": box, "score": score} for n, box, score in rows]
    (folder / "results.json").write_text(json.dumps(results))
    table = (
        (
            f"take{n // 500}.mp4",
            n % 500 * 30,
            n % 500,
            "tire",
            score,
            x,
            y,
            round(x + w, 2),
            round(y + h, 2),
            None,
        )
        for n, (x, y, w, h), score in rows
    )
    header = ["source", "frame", "time_s", "label", "score", "x1", "y1", "x2", "y2", "tire_id"]
    (folder / "preds.csv").write_text(csv_text(header, table))


def write_cvat(path: Path, boxes: int) -> None:
    with path.open("w") as file:
        file.write("<annotations><meta><task><size>11000</size></task></meta>\n")
        for track in range(boxes // 500):
            file.write(f'<track id="{track}" label="tire">\n')
            file.writelines(
                f'<box frame="{track % 2000 * 5 + n}" xtl="10.50" ytl="{4 * n}.00" xbr="52.25" '
                f'ybr="{4 * n + 40}.00" outside="0" occluded="0" keyframe="1">'
                '<attribute name="semantic_area">street</attribute></box>\n'
                for n in range(500)
            )
            file.write("</track>\n")
        file.write("</annotations>\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=500_000)
    parser.add_argument("--cvat-boxes", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # First, while this process is small: a child's peak memory starts at its parent's.
        write_cvat(folder / "flight.xml", options.cvat_boxes)
        run(f"Read {options.cvat_boxes:,} CVAT boxes", "-c", READER, folder / "flight.xml")
        write_case(folder, 1000)
        run("score, 1,000 predictions", *SCORE, folder / "preds.csv", folder / "gt.json")
        write_case(folder, options.predictions)
        theirs, expected = run("pycocotools", "-c", REFEREE, folder / "results.json", folder / "gt.json")
        for file in ("preds.csv", "results.json"):
            ours, output = run(f"score {file}", *SCORE, folder / file, folder / "gt.json")
            difference = abs(json.loads(output)[0]["AP"] - float(expected))
            print(f"  {theirs / ours:.1f} times as fast in CPU time; AP differs by {difference:.1e}")


if __name__ == "__main__":
    main()

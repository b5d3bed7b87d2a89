"""Small results folders with tires and a candidate, and reviews of them."""

import json
from dataclasses import replace
from pathlib import Path

import fakes
import numpy as np
from footage import rows, write_pan, write_srt

TIRES = ((150, 50), (260, 110), (300, 70))
FAINT = (200, 155)
HOSTILE = """=1+1;@x "q" 'r' <img src=x onerror=alert(1)><!--<script>&amp; ]]> {{7}} São.mp4"""


class Graded(fakes.DarkSpots):
    """Scores fall down the picture, and under the threshold at its foot."""

    def _find(self, image):
        found = super()._find(image)
        top = found.boxes[:, 1]
        return replace(found, scores=np.where(top > 140, 0.4, 1 - top / 400).astype(np.float32))


def fly(name="video.mp4", tires=(*TIRES, FAINT), gps=True, seed=0):
    video = write_pan(name, tires=tires, seed=seed)
    if gps:
        write_srt(video.with_suffix(".SRT"))
    return video


def detect(cli, *args, code=0):
    result = cli("detect", "--no-video", "--out", "out", *args)
    assert result.code == code, result.err
    return Path("out").absolute()


def listed(out):
    return {int(row["tire_id"]): row["status"] for row in rows(out / "tires.csv")}


def decision(out, row, status, **more):
    """On a row of tires.csv or preds.csv."""
    sources = json.loads((out / "preds.run.json").read_text())["sources"]
    digest = next(source["digest"] for source in sources if source["source"] == row["source"])
    box = [float(row[side]) for side in ("x1", "y1", "x2", "y2")]
    where = {"source": row["source"], "digest": digest, "frame": int(row["frame"]), "box": box}
    return {**where, "status": status, **more}


def review(name, *decisions):
    Path(name).write_text(json.dumps({"format": 1, "decisions": decisions}))
    return name

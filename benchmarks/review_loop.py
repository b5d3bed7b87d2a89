"""Does a review of one flight cut the false alarms on the next? review_loop.py DATA

The site is rendered on two validation photos, with tires and with black drain collars round a yellow cap.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tiretrack
from tiretrack.boxes import as_boxes, iou
from tiretrack.media.photo import read_photo
from tiretrack.synth.flight import Camera, Ground, Plan, fly
from tiretrack.synth.render import POINT_SPACING_PX, render
from tiretrack.synth.scenes import paste, paste_tires
from tiretrack.synth.solids import lump, ring

CM_PER_PX, RESOLUTION = 1.5, 60
CORNERS = ["x1", "y1", "x2", "y2"]


def collar(rng):
    step, black = POINT_SPACING_PX / RESOLUTION, np.full(3, rng.uniform(0.02, 0.06))
    cap = lump(rng, [0.13, 0.13, 0.1], (0.7, 0.5, 0.03), step)
    return render(
        rng, [part.moved(by=(0, 0, 0.12)) for part in (ring(0.38, 0.12, black, step), cap)], RESOLUTION
    )


def flight(photo, video, seed):
    rng, image, boxes = np.random.default_rng(seed), read_photo(photo), []
    height, width = image.shape[:2]
    cells = rng.permutation([(x, y) for x in range(300, width - 300, 280) for y in range(-700, 701, 280)])
    for number, centre in enumerate(np.add(cells[:60], (0, height / 2)) + rng.uniform(-70, 70, (60, 2))):
        if number % 2:
            boxes.append(paste_tires(image, centre, rng.uniform(38, 50), rng))
        else:
            paste(rng, image, collar(rng), centre, rng.uniform(38, 50))
    ends = [(x * CM_PER_PX / 100, height * CM_PER_PX / 200) for x in (400, width - 400)]
    ground = Ground(image, CM_PER_PX, as_boxes(np.concatenate(boxes)))
    flown = fly(ground, Plan(ends, 20, 4, seed=seed), Camera(fps=1))
    flown.write(video, crf=20)
    return flown


def listed(video, flown, out, model="mobile"):
    """The tires that `detect` lists, each with the true tire that it is, or -1."""
    tiretrack.detect([video], model=model, every=[1], out=out, video=False)
    rows = pd.read_csv(out / "tires.csv")
    truths = [flown.truth(frame) for frame in rows.frame]
    overlaps = [
        iou(as_boxes(box), boxes)[0] for box, (_, boxes) in zip(rows[CORNERS].to_numpy(), truths, strict=True)
    ]
    return rows.assign(
        truth=[
            ids[each.argmax()] if each.max(initial=0) > 0.3 else -1
            for (ids, _), each in zip(truths, overlaps, strict=True)
        ]
    )


with tempfile.TemporaryDirectory() as name:
    folder, photos = Path(name), sorted(Path(sys.argv[1]).glob("backgrounds/chia/*.jpg"))
    videos = [folder / f"{day}/flight.mp4" for day in ("monday", "tuesday")]
    flights = [flight(photos[index], video, index) for index, video in zip((1, 8), videos, strict=True)]
    first = listed(videos[0], flights[0], results := folder / "results")
    digest = json.loads((results / "preds.run.json").read_bytes())["sources"][0]["digest"]
    decisions = [
        {"digest": digest, "frame": row["frame"], "box": [row[side] for side in CORNERS], "status": status}
        for row in first.to_dict("records")
        for status in ["confirmed" if row["truth"] >= 0 else "rejected"]
    ]
    (folder / "review.json").write_text(json.dumps({"format": 1, "decisions": decisions}))
    tiretrack.report(results, review=folder / "review.json")
    start = time.process_time()
    trained = tiretrack.train(results, out=folder / "new.safetensors")
    print(f"Reviewed {len(first)} finds, rejected {(first.truth < 0).sum()}; {trained.reviews}")
    print(f"Trained for {(time.process_time() - start) / 60:.1f} minutes of processor time")
    for age, model in (("shipped", "mobile"), ("new", trained.weights)):
        rows = listed(videos[1], flights[1], folder / age, model)
        found = rows.truth[rows.truth >= 0].nunique()
        print(
            f"{age}: {found} of {len(flights[1].ground.boxes)} tires, {(rows.truth < 0).sum()} false alarms"
        )

"""Do tires pasted at the same ground points of six real, overlapping photos come out once each?

    python benchmarks/photo_survey.py [--model mobile | --simulated]

The photos keep their own tags, among them three yaw tags that are wrong by 180 degrees. Which pixels show the
same ground is found here with SIFT on the open lawn and road, apart from the tracker's own matching.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from survey_flights import DATA

from tiretrack.boxes import Boxes, Detections, as_boxes, iou
from tiretrack.geo.readers import read_telemetry
from tiretrack.geo.survey import survey
from tiretrack.media.photo import open_photo, read_photo
from tiretrack.pipeline import detect
from tiretrack.scans import Footage, Look, Scan
from tiretrack.synth.scenes import paste_tires
from tiretrack.tires import Tire
from tiretrack.tracking.sketch import sketch

REGISTERED_TO = {26: 27, 28: 27, 20: 27, 21: 26, 22: 21}
TREES_END = {20: 0.78, 21: 0.78, 22: 0.8, 26: 0.3, 27: 0.3, 28: 0.3}
"""The share of each photo's width that is forest."""
SPOTS = [
    *[(1420, y) for y in (-1300, -700, -100, 500, 1100, 1700, 2150)],
    *[(1780, 1500), (1950, 1300), (1990, 1330), (2300, 1150), (2050, 1900), (2600, 1500), (2700, 900)],
    *[(1500, 800), (1500, 845), (2100, -250), (2500, -350), (3000, 50), (2500, 2100), (2300, 2700)],
]
"""Pixels of photo 27, or beyond its edge, on open ground. Two pairs lie under a metre apart."""
DIAMETER_PX = 38


def pasted(data: Path = DATA) -> dict[str, tuple[np.ndarray, np.ndarray, Boxes]]:
    """Each photo with the tires on it, which tires those are, and their boxes."""
    images = {n: read_photo(data / f"photo_survey/DJI_{n:04}.JPG").copy() for n in sorted(TREES_END)}
    features = {}
    for number, image in images.items():
        left = round(TREES_END[number] * image.shape[1])
        grey = cv2.resize(image[:, left:, 1], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        corners, descriptors = cv2.SIFT.create(3000, 3, 0.02).detectAndCompute(grey, None)
        features[number] = 3 * cv2.KeyPoint.convert(corners) + [left + 1, 1], descriptors
    spots = {27: np.array(SPOTS, np.float64)}
    for number, known in REGISTERED_TO.items():
        both = cv2.BFMatcher().knnMatch(features[known][1], features[number][1], k=2)
        ours, theirs = np.array(
            [(a.queryIdx, a.trainIdx) for a, b in both if a.distance < 0.75 * b.distance]
        ).T
        matrix, _ = cv2.estimateAffine2D(
            features[known][0][ours], features[number][0][theirs], None, cv2.RANSAC, 8
        )
        spots[number] = cv2.transform(spots[known][None], matrix)[0]
    photos = {}
    for number, image in images.items():
        margin = np.minimum(spots[number], image.shape[1::-1] - spots[number]).min(axis=1)
        tires = np.flatnonzero(margin > 0)
        boxes = [paste_tires(image, spots[number][t], DIAMETER_PX, np.random.default_rng(t)) for t in tires]
        photos[f"DJI_{number:04}.JPG"] = image, tires, as_boxes(np.concatenate(boxes))
    return photos


def with_true_boxes(photos: dict, data: Path = DATA) -> list[Tire]:
    scans = []
    for name, (image, _, boxes) in photos.items():
        path = data / "photo_survey" / name
        found = Detections(boxes, np.full(len(boxes), 0.9, np.float32), np.zeros(len(boxes), np.int64))
        footage = Footage(name, path, "photo", name, image.shape[1], image.shape[0], 1, None)
        scans.append(Scan(footage, [Look(0, None, found, sketch(image), {})], read_telemetry(path)))
    return [tire for tire in survey(scans, ["tire"], 0.5).tires if tire.score >= 0.5]


def with_detector(photos: dict, model: str) -> list[Tire]:
    from PIL import Image

    with tempfile.TemporaryDirectory() as folder:
        for name, (image, _, _) in photos.items():
            with open_photo(DATA / "photo_survey" / name) as original:
                tags = {key: original.info[key] for key in ("exif", "xmp")}
            Image.fromarray(image).save(Path(folder, name), quality=92, **tags)
        run = detect([folder], model=model, out=Path(folder, "out"), video=False)
    return [entry.tire for entry in run.tires]


def identities(photos: dict, tire: Tire) -> set[int]:
    """The pasted tires that a reported one's views show."""
    overlaps = ((photos[v.source][1], iou(as_boxes(v.box), photos[v.source][2])[0]) for v in tire.views)
    return {int(shown[overlap.argmax()]) for shown, overlap in overlaps if overlap.max() >= 0.5}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mobile")
    parser.add_argument("--simulated", action="store_true", help="the true boxes in place of a detector")
    options = parser.parse_args()
    photos = pasted()
    tires = with_true_boxes(photos) if options.simulated else with_detector(photos, options.model)
    lines = [
        {t for name, p in photos.items() for t in p[1] if (name < "DJI_0025") == first} for first in (0, 1)
    ]
    shown = [identities(photos, tire) for tire in tires]
    times = Counter(true for found in shown for true in found)
    print(f"{len(lines[0] | lines[1])} tires pasted, {len(lines[0] & lines[1])} of them seen from both lines")
    print(f"once {sum(n == 1 for n in times.values())}, more than once {sum(n > 1 for n in times.values())}")
    print(f"not found {sorted(map(int, (lines[0] | lines[1]) - times.keys()))}")
    print(f"mixed up {sum(len(found) > 1 for found in shown)}, false {sum(not found for found in shown)}")
    print(f"median error_m {np.median([tire.position.error_m for tire in tires if tire.position]):.1f}")


if __name__ == "__main__":
    main()

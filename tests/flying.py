"""Small flights over mottled ground, scanned in memory with the true boxes for detections."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from tiretrack.boxes import Detections, as_boxes, iou
from tiretrack.geo.camera import NO_OPTICS
from tiretrack.geo.earth import Site
from tiretrack.geo.survey import survey
from tiretrack.scans import Footage, Look, Scan
from tiretrack.synth.flight import Camera, Ground, Plan, Roof, fly
from tiretrack.tracking.sketch import sketch

PX_PER_M = 16
CAMERA = Camera(480, 270)
"""From 20 m it sees 28 by 16 m."""
SCATTERED = [(x, y) for x in (22, 31, 39, 41, 52) for y in (24, 33, 47)]
LINE = [(32, 55), (32, 18)]
TWO_LINES = [*LINE, (46, 18), (46, 55)]


@cache
def mottle(seed):
    rng = np.random.default_rng(seed)
    layers = (cv2.resize(rng.uniform(90, 240, (n, n, 3)), (80 * PX_PER_M,) * 2) for n in (90, 300))
    return (sum(layers) / 2).astype(np.uint8)


def flight(tires=SCATTERED, waypoints=LINE, camera=CAMERA, roofs=(), size_m=0.7, ground=None, **plan):
    """Places are in metres, and a roof is (x1, y1, x2, y2, height). Tires are black discs."""
    image = (mottle(plan.get("seed", 0)) if ground is None else ground).copy()
    centres = np.reshape(tires, (-1, 2)) * PX_PER_M
    radii = np.broadcast_to(size_m, len(centres))[:, None] * PX_PER_M / 2
    for centre, (radius,) in zip(centres, radii, strict=True):
        cv2.circle(image, centre.round().astype(int), round(radius) - 1, (5, 5, 5), cv2.FILLED)
    roofs = tuple(Roof(tuple(PX_PER_M * side for side in roof[:4]), roof[4]) for roof in roofs)
    boxes = as_boxes(np.hstack([centres - radii, centres + radii]))
    return fly(Ground(image, 100 / PX_PER_M, boxes, roofs=roofs), Plan(waypoints, **plan), camera)


def found(boxes, score=0.9):
    boxes = as_boxes(boxes)
    return Detections(boxes, np.full(len(boxes), score, np.float32), np.zeros(len(boxes), np.int64))


def scan(flown, every=30, name="video.mp4", gps=True, missed=0.0, retouch=None, frames=None, **telemetry):
    """Boxes are jittered by a twentieth of their size. Other keywords replace columns of the telemetry."""
    rng, camera, looks = np.random.default_rng(1), flown.camera, []
    for frame in frames or range(0, flown.frame_count, every):
        boxes = flown.truth(frame)[1]
        boxes = boxes + rng.normal(0, 0.05, boxes.shape) * (boxes[:, 2:3] - boxes[:, :1])
        image = flown.frame(frame)
        image = retouch(frame, image) if retouch else image
        looks.append(
            Look(frame, frame / 30, found(boxes[rng.random(len(boxes)) >= missed]), sketch(image), {})
        )
    footage = Footage(name, Path(name), "video", name, camera.width, camera.height, flown.frame_count, 30)
    columns = {key: np.zeros(flown.frame_count) + value for key, value in telemetry.items()}
    return Scan(footage, looks, replace(flown.telemetry(), **columns) if gps else None)


def photo(name, image, detections, telemetry=None):
    footage = Footage(name, Path(name), "photo", name, image.shape[1], image.shape[0], 1, None)
    return Scan(footage, [Look(0, None, detections, sketch(image), {})], telemetry)


def reported(*scans, optics=NO_OPTICS):
    return [tire for tire in survey(scans, ["tire"], 0.5, optics).tires if tire.score >= 0.5]


def notes(one, optics=NO_OPTICS):
    return " ".join(survey([one], ["tire"], 0.5, optics).flights[one.footage.name].notes)


def identity(flown, view):
    tires, boxes = flown.truth(view.frame)
    return int(tires[iou(as_boxes(view.box), boxes).argmax()])


def assert_each_once(flown, one, tires):
    """Every tire that came into view is reported once, with none of another's views."""
    shown = {int(tire) for look in one.looks for tire in flown.truth(look.frame)[0]}
    assert shown
    assert sorted(sorted({identity(flown, view) for view in tire.views}) for tire in tires) == [
        [tire] for tire in sorted(shown)
    ]


def errors(flown, tires):
    """How far each tire was placed from the truth, and its `error_m`."""
    sites = [Site(*flown.positions[identity(flown, tire.best)]) for tire in tires]
    places = [tire.position for tire in tires]
    distances = [
        abs(site.metres(at.latitude, at.longitude)[0]) for site, at in zip(sites, places, strict=True)
    ]
    return np.array(distances), np.array([at.error_m for at in places])

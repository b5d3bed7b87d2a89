"""Rendered survey flights on real backgrounds, and how a survey of one is scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from tiretrack.boxes import Boxes, Detections, as_boxes, clip, iou, sizes
from tiretrack.geo.earth import Site
from tiretrack.media.photo import read_photo
from tiretrack.synth.flight import Camera, Ground, Plan, RenderedFlight, Roof, fly
from tiretrack.synth.scenes import paste_lookalike, paste_tires
from tiretrack.tires import Tire

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MARGIN_M = 14
"""The photos are mirrored this far outward, before anything is pasted."""
CM_PER_PX = 2.13
"""Of the Bogota photos from 40 m, which are these:"""
PHOTOS = [0, 1, 2, 6, 7, 8, 10, 12, 13, 14, 15, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]


def ground(rng: Generator) -> Ground:
    """Two real photos edge to edge, 85 by 96 m, with single tires, piles, look-alikes and raised roofs."""
    numbers = rng.choice(PHOTOS, 2, replace=False)
    image = np.vstack([read_photo(DATA / f"backgrounds/bogota/bogota_{n:02}.jpg") for n in numbers])
    metre = 100 / CM_PER_PX
    image = cv2.copyMakeBorder(image, *[round(MARGIN_M * metre)] * 4, cv2.BORDER_REFLECT)
    cells = rng.permutation([(x, y) for x in range(10, 80, 8) for y in range(12, 90, 8)]) + MARGIN_M
    boxes, roofs = [], []
    for number, cell in enumerate(cells[:50]):
        centre = (cell + rng.uniform(-1.5, 1.5, 2)) * metre
        diameter = rng.uniform(0.55, 0.8) * metre
        if number % 5 == 0:
            x1, y1, x2, y2 = np.round(np.concatenate([cell - 4, cell + 4]) * metre)
            roofs.append(Roof((x1, y1, x2, y2), rng.uniform(2.5, 6)))
        if number < 6:
            boxes.append(paste_tires(image, centre, diameter, rng, int(rng.integers(3, 8))))
        elif number < 30:
            boxes.append(paste_tires(image, centre, diameter, rng))
        else:
            paste_lookalike(image, centre, diameter, rng)
    return Ground(image, CM_PER_PX, as_boxes(np.concatenate(boxes)), roofs=tuple(roofs))


def survey_flight(seed: int, camera: Camera) -> RenderedFlight:
    """Three lines with about 40% side overlap, on a random bearing, with 1 to 2 m of GPS drift."""
    rng = np.random.default_rng(seed)
    scene = ground(rng)
    turn = np.exp(1j * (rng.integers(4) * np.pi / 2 + rng.uniform(-0.15, 0.15)))
    ends = [21 * line + 30j * end * (-1) ** (line + 1) for line in (-1, 0, 1) for end in (1, -1)]
    plan = Plan(
        [(point.real, point.imag) for point in 42.5 + 48j + (1 + 1j) * MARGIN_M + turn * np.array(ends)],
        height_m=rng.uniform(24, 28),
        speed_m_s=rng.uniform(4.5, 7),
        gps_drift_m=rng.uniform(1, 2),
        seed=seed,
    )
    return fly(scene, plan, camera)


def simulate(truth: Boxes, camera: Camera, rng: Generator, missed: float = 0.15) -> Detections:
    """The true boxes with jitter and misses, two weak false alarms a frame and a strong one in three."""
    boxes = truth[rng.random(len(truth)) >= missed]
    boxes = boxes + rng.normal(0, 0.05, boxes.shape) * np.tile(sizes(boxes), 2)
    false_scores = np.concatenate(
        [rng.uniform(0.05, 0.4, rng.poisson(2)), rng.uniform(0.5, 0.9, rng.poisson(0.33))]
    )
    corners = rng.random((len(false_scores), 2)) * (camera.width, camera.height)
    false = np.hstack([corners, corners + camera.width * rng.uniform(0.012, 0.025, (len(corners), 1))])
    scores = np.concatenate([rng.uniform(0.6, 1, len(boxes)), false_scores]).astype(np.float32)
    boxes = clip(as_boxes(np.vstack([boxes, false])), camera.width, camera.height)
    return Detections(boxes, scores, np.zeros(len(scores), np.int64))[np.argsort(-scores)]


def lines(flight: RenderedFlight) -> list[range]:
    """The frames of each long straight line."""
    moving = np.diff(abs(np.diff(flight.route.place)) * flight.camera.fps > 3, prepend=False, append=False)
    legs = (range(start, end + 1) for start, end in np.flatnonzero(moving).reshape(-1, 2))
    return [leg for leg in legs if abs(flight.route.place[leg[-1]] - flight.route.place[leg[0]]) > 35]


@dataclass
class Tally:
    true: int
    reported: int
    found: int
    twice: int
    errors_m: list[float]
    covered: int
    radii_m: list[float]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            *(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __str__(self) -> str:
        text = (
            f"{self.true:4} tires {self.reported:4} reported ({self.reported / self.true - 1:+6.1%})  "
            f"F1 {2 * self.found / (self.true + self.reported):.3f}  missed {self.true - self.found:2}  "
            f"twice {self.twice:2}  false {self.reported - self.found - self.twice:2}"
        )
        if self.errors_m:
            text += (
                f"  median error {np.median(self.errors_m):.2f} m  error_m {np.median(self.radii_m):.1f} m"
                f" covers {self.covered}/{len(self.errors_m)}"
            )
        return text


def tally(flight: RenderedFlight, frames: Sequence[int], tires: Sequence[Tire]) -> Tally:
    """A reported tire is the true one that most of its views overlap. Each true tire is found only once."""
    truths = {frame: flight.truth(frame) for frame in frames}
    positions = flight.positions
    found: set[int] = set()
    result = Tally(len({tire for shown, _ in truths.values() for tire in shown}), len(tires), 0, 0, [], 0, [])
    for tire in tires:
        votes: Counter[int] = Counter()
        for view in tire.views:
            shown, boxes = truths[view.frame]
            overlaps = iou(as_boxes(view.box), boxes)[0]
            if len(shown) and overlaps.max() >= 0.5:
                votes[shown[overlaps.argmax()]] += 1
        for true, _ in votes.most_common(1):
            result.twice += true in found
            if true not in found and (at := tire.position):
                error = abs(Site(*positions[true]).metres(at.latitude, at.longitude)[0])
                result.errors_m.append(error)
                result.radii_m.append(at.error_m)
                result.covered += error <= at.error_m
            found.add(true)
    result.found = len(found)
    return result

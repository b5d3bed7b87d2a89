"""Gathers the windows that a second look or a localizer learns from: the detector's own hits and mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator

from tiretrack.boxes import Boxes, Image, as_boxes, centres, clip, iou, sizes
from tiretrack.models import windows
from tiretrack.models.inference import TorchDetector
from tiretrack.models.localizer import Window
from tiretrack.synth import camera, cover
from tiretrack.synth.scenes import Scene, Stock, compose
from tiretrack.synth.solids import log_uniform
from tiretrack.training.crops import Patch, ground_of, relit
from tiretrack.training.mining import is_background
from tiretrack.training.pictures import Picture, nearby

ROOM = 1.25
"""A cutting is this much wider than a window, which is later moved about in it."""

CUTTING_PX = 160
DIAMETER_PX = (20, 84)


@dataclass(frozen=True)
class Cutting:
    jpeg: np.ndarray
    present: float
    label: int
    box: Boxes
    """As shares of the cutting's side."""
    misframed: bool = False
    """It lies across or between tires."""

    @classmethod
    def of(
        cls, image: Image, candidate: Boxes, present: float, label: int, truth: Boxes | None = None
    ) -> "Cutting":
        frame = windows.around(candidate[None], windows.CONTEXT * ROOM)
        settings = [
            cv2.IMWRITE_JPEG_QUALITY,
            97,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
        ]
        jpeg = cv2.imencode(".jpg", windows.cut(image, frame[0], CUTTING_PX), settings)[1]
        return cls(jpeg, present, label, windows.into((candidate if truth is None else truth)[None], frame))

    def window(self, side_px: int, rng: Generator | None = None) -> Window:
        """As the detector would hand it over, or with `rng` moved, turned and exposed anew."""
        patch = Patch(
            np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR), np.uint8),
            self.box * CUTTING_PX,
            np.zeros(1, int),
        )
        middle, half = np.full(2, CUTTING_PX / 2), CUTTING_PX / ROOM / 2
        if rng is not None:
            patch = patch.turned_at_random(rng)
            middle, half = middle + rng.normal(0, 0.02 * CUTTING_PX, 2), half * log_uniform(rng, 0.87, 1.13)
        frame = as_boxes([*(middle - half), *(middle + half)])
        image = windows.cut(patch.image, frame[0], side_px)
        image = image if rng is None else camera.exposed(rng, image, 0.4)
        return Window(
            torch.from_numpy(image),
            self.present,
            self.label,
            torch.from_numpy(windows.into(patch.boxes, frame)[0]),
        )


def _jittered(rng: Generator, boxes: Boxes) -> Boxes:
    return as_boxes(boxes + rng.normal(0, 0.06, boxes.shape) * np.tile(sizes(boxes), 2))


def _astray(rng: Generator, boxes: Boxes) -> Boxes:
    """Each box moved well off its object, and often shrunk to a part of it."""
    halves = sizes(boxes) * rng.uniform(0.25, 0.55, (len(boxes), 2))
    middles = centres(boxes) + sizes(boxes) * rng.uniform(-0.5, 0.5, (len(boxes), 2))
    return as_boxes(np.hstack([middles - halves, middles + halves]))


def _hits(
    rng: Generator, image: Image, candidates: Boxes, truth: Boxes, labels: Sequence[int]
) -> Iterator[Cutting]:
    """Each object as the detector framed it, or roughly framed where the detector missed it."""
    for box, label, rough, overlaps in zip(
        truth, labels, _jittered(rng, truth), iou(truth, candidates), strict=True
    ):
        framed = candidates[overlaps.argmax()] if overlaps.max(initial=0) >= 0.55 else rough
        yield Cutting.of(image, framed, 1, int(label), box)


def from_labels(
    rng: Generator, detector: TorchDetector, picture: Picture, classes: Sequence[str]
) -> list[Cutting]:
    """A picture's objects, the detector's worst mistakes in it, and a few windows at random."""
    found = detector.candidates([picture.image], [None])[0]
    size = np.array(picture.image.shape[1::-1])
    middles, halves = rng.random((3, 2)) * size, rng.uniform(0.02, 0.2, (3, 1)) * size.min()
    boxes = np.concatenate([as_boxes(np.hstack([middles - halves, middles + halves])), found.boxes])
    labels = rng.integers(len(classes), size=len(boxes))
    if detector.card.classes == tuple(classes):
        labels[len(middles) :] = found.labels
    wrong = np.zeros(len(boxes), bool)
    for label in np.unique(labels):
        wrong |= (labels == label) & is_background(
            boxes, picture.boxes[picture.labels == label], picture.ignore
        )
    return [
        *_hits(rng, picture.image, found.boxes, picture.boxes, picture.labels.tolist()),
        *(
            Cutting.of(picture.image, boxes[index], 0, int(labels[index]))
            for index in np.flatnonzero(wrong)[:24]
        ),
    ]


def from_false_alarm(rng: Generator, picture: Picture, box: Boxes, label: int) -> Cutting:
    """Real ground, shaded and filmed as the rendered scenes are, so that neither is a clue."""
    side = int(min(log_uniform(rng, *DIAMETER_PX), 1.5 * sizes(box[None]).max()) * 3) + 8
    frame = windows.around(box[None], 3)
    image = relit(rng, windows.cut(picture.image, frame[0], side))
    image = cover.shadow(rng, image, side / 1.5) if rng.random() < 0.3 else image
    image = camera.filmed(rng, image, rng.uniform(0.1, 0.9)) if rng.random() < 0.8 else image
    return Cutting.of(image, windows.into(box[None], frame)[0] * side, 0, label)


def scene_for(rng: Generator, picture: Picture, stock: Stock) -> Scene:
    diameter = log_uniform(rng, *DIAMETER_PX)
    bare = Picture(picture.source, picture.frame, picture.path, ignore=picture.occupied)
    patch = ground_of(rng, bare, 64 * round(diameter * 7.5 / 64), diameter, picture.false_alarms)
    return compose(rng, relit(rng, patch.image), stock, diameter, 5, 6, None, rng.uniform(0.1, 0.9))


def _mostly_inside(rng: Generator, boxes: Boxes, image: Image) -> Boxes:
    """Scenes are small, so without this the edge of the picture would be a clue."""
    frames = windows.around(boxes)
    inside = (clip(frames, image.shape[1], image.shape[0]) == frames).all(axis=1)
    return boxes[inside | (rng.random(len(boxes)) < 0.15)]


def from_rendering(
    detector: TorchDetector, pictures: Sequence[Picture], label: int, seed: int, index: int
) -> list[Cutting]:
    """Tires and look-alikes of one scene. Its ground gives none, as it may hold unlabelled tires."""
    rng = np.random.default_rng([seed, index])
    scene = scene_for(rng, nearby(rng, pictures, index), Stock(seed, index // 3, 300, 72))
    found = detector.candidates([scene.image], [None])[0].boxes
    tires = _mostly_inside(rng, scene.boxes[~scene.ignored], scene.image)
    # A heap must not outweigh the tires that lie alone.
    neighbours = (iou(tires, tires) > 0).sum(axis=1)
    tires = tires[rng.random(len(tires)) < 1.5 / neighbours**0.7]
    pasted = np.concatenate([scene.decoys, scene.boxes])
    near = (np.abs(centres(found)[:, None] - centres(pasted)) < 1.5 * sizes(pasted)).all(axis=2).any(axis=1)
    decoys = _jittered(rng, windows.around(scene.decoys, 0.9))[rng.random(len(scene.decoys)) < 0.25]
    wrong = np.concatenate([found[near], decoys, _astray(rng, tires[:3])])
    wrong = _mostly_inside(rng, wrong[sizes(wrong).max(axis=1) >= 0.8 * DIAMETER_PX[0]], scene.image)
    wrong = wrong[is_background(wrong, scene.boxes, as_boxes([]))]
    across = iou(wrong, scene.boxes).max(axis=1, initial=0) > 0.05
    return [
        *_hits(rng, scene.image, found, tires, [label] * len(tires)),
        *(Cutting.of(scene.image, box, 0, label) for box in wrong[~across][:4]),
        *(replace(Cutting.of(scene.image, box, 0, label), misframed=True) for box in wrong[across][:3]),
    ]

"""The close-up network's training examples. Each is a function of its index, as the detector's are."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from tiretrack.boxes import areas, as_boxes
from tiretrack.models import windows
from tiretrack.models.batching import Batcher
from tiretrack.models.closeup import IGNORED, OBJECT_PX, CloseUp
from tiretrack.models.devices import fastest_dtype
from tiretrack.models.quick import ready
from tiretrack.models.rcnn import Example
from tiretrack.synth import camera
from tiretrack.synth.scenes import Stock, compose
from tiretrack.synth.solids import log_uniform
from tiretrack.training.crops import Patch, ground_of, relit
from tiretrack.training.loop import Session
from tiretrack.training.pictures import Picture, nearby
from tiretrack.training.roughening import roughened

SCENE_PX, CROP_PX = 176, 160
FILMED_PX = (19, 76)
"""The sizes that tires are filmed at, before they are brought to the network's."""
USES, APART = 4, 400
"""A scene is slower to make than to learn from, so it is used this often, this many scenes apart."""


def _cropped(rng: Generator, scene: Patch) -> Patch:
    """Some get grey borders, as a window that reaches out of its picture has."""
    left, top = rng.integers(SCENE_PX - CROP_PX + 1, size=2)
    borders = rng.uniform(0, 0.36 * CROP_PX, 4) * (rng.random(4) < 0.6) * (rng.random() < 0.15)
    (x1, y1), (x2, y2) = borders[:2].astype(int), CROP_PX - borders[2:].astype(int)
    image = np.full((CROP_PX, CROP_PX, 3), 114, np.uint8)
    image[y1:y2, x1:x2] = camera.exposed(rng, scene.image[top:, left:][y1:y2, x1:x2], 0.5)
    inside = as_boxes((scene.boxes - (left, top, left, top)).clip((x1, y1, x1, y1), (x2, y2, x2, y2)))
    return Patch(image, inside, np.where(areas(inside) < 0.55 * areas(scene.boxes), IGNORED, scene.labels))


@dataclass(frozen=True)
class CloseUps:
    pictures: Sequence[Picture]
    """With their false alarms, worst first."""
    rendered_share: float
    tire_label: int
    seed: int
    _kept: dict[int, Patch] = field(default_factory=dict)

    def _scene(self, number: int) -> Patch:
        rng = np.random.default_rng([self.seed, number])
        picture = nearby(rng, self.pictures, number)
        object_px = OBJECT_PX * log_uniform(rng, 0.8, 1.2)
        worst = picture.false_alarms[: int(log_uniform(rng, 6, 600))]
        focus = picture.boxes if len(picture.boxes) and rng.random() < 0.65 else worst
        if rng.random() >= self.rendered_share:
            return ground_of(rng, picture, SCENE_PX, object_px, focus)

        side = int(SCENE_PX * log_uniform(rng, *FILMED_PX) / object_px) // 8 * 8
        diameter = object_px * side / SCENE_PX
        patch = ground_of(rng, picture, side, diameter * log_uniform(rng, 0.8, 1.25), focus)
        ground = relit(rng, patch.image) if rng.random() < 0.7 else patch.image
        stock, groups, decoys = Stock(self.seed, number // 6, 400), rng.poisson(3), rng.poisson(2.8)
        scene = compose(rng, ground, stock, diameter, groups, decoys, patch.boxes, rng.uniform(0.3, 1))
        return Patch(
            windows.cut(scene.image, as_boxes([0, 0, side, side])[0], SCENE_PX),
            as_boxes(np.concatenate([patch.boxes, scene.boxes]) * SCENE_PX / side),
            np.concatenate([patch.labels, np.where(scene.ignored, IGNORED, self.tire_label)]),
        )

    def patch(self, index: int) -> Patch:
        oldest, use = divmod(index, USES)
        if (number := oldest + use * APART) not in self._kept:
            for spent in [each for each in self._kept if each < oldest]:
                del self._kept[spent]
            self._kept[number] = self._scene(number)
        rng = np.random.default_rng([self.seed, index, 1])
        return _cropped(rng, roughened(rng, self._kept[number], OBJECT_PX)).turned_at_random(rng)

    def __call__(self, index: int) -> Example:
        return self.patch(index).example()


def reordered(session: Session, network: CloseUp, pictures: Sequence[Picture]) -> list[Picture]:
    """The pictures, with the false alarms that fool this network most put first."""
    quick, batches, result = ready(network, session.device, fastest_dtype(session.device)), Batcher(32), []
    for picture in pictures:
        cuts = windows.cuts(picture.image, windows.around(picture.false_alarms, 2), 2 * OBJECT_PX)
        order = np.argsort([-logits.max() for logits, _ in batches.evenly(quick.look, cuts, 32)])
        result.append(replace(picture, false_alarms=picture.false_alarms[order]))
        session.progress("ranking false alarms", len(result), len(pictures))
    return result

"""Runs a model on full-size pictures: tiles, the detector, then a second look at each candidate."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import torch
from torchvision.ops import batched_nms

from tiretrack.boxes import (
    MIN_SCORE,
    Detections,
    Image,
    areas,
    centres,
    intersections,
    iou,
    sizes,
)
from tiretrack.models import pyramid
from tiretrack.models.batching import Batcher, Lanes
from tiretrack.models.devices import fastest_dtype, in_words
from tiretrack.models.localizer import Localizer
from tiretrack.models.quick import ready
from tiretrack.models.second_look import Opinion, SecondLook
from tiretrack.models.weights import Model

MAX_CANDIDATES = 2000
MOST_LANES = 2
PLAUSIBLE = 0.6
"""A second look goes to the best candidates: twice as many as are plausible. The rest are dropped."""

LOCALIZER_SHARE = 0.2
"""Its weight in the final logit, against the score that the candidate came with."""

DOUBTFUL_PX, DOUBT = 15, 5
"""Under this size, at the network's scale, look-alikes far outnumber tires: the odds fall by this power."""


def distinct(found: Detections, overlap: float) -> Detections:
    columns = (torch.from_numpy(column) for column in (found.boxes, found.scores, found.labels))
    return found[batched_nms(*columns, overlap).numpy()]


def _outermost(found: Detections) -> Detections:
    """Without the boxes that lie in the middle of a better one of their class, as a tire's hole does."""
    middles = centres(found.boxes)
    within = intersections(found.boxes, found.boxes) > 0.9 * areas(found.boxes)[:, None]
    within &= (np.abs(middles[:, None] - middles) < 0.1 * sizes(found.boxes)).all(axis=2)
    within &= (found.scores[:, None] < found.scores) & (found.labels[:, None] == found.labels)
    return found[~(within & (iou(found.boxes, found.boxes) > 0.25)).any(axis=1)]


def _doubted(found: Detections, scale: float) -> Detections:
    factor = np.minimum(1, sizes(found.boxes).max(axis=1, initial=0) * scale / DOUBTFUL_PX) ** DOUBT
    scores = found.scores * factor / (found.scores * factor + 1 - found.scores + 1e-9)
    return Detections(found.boxes, scores.astype(np.float32), found.labels)


class TorchDetector:
    def __init__(
        self,
        model: Model,
        device: torch.device,
        localizer: Localizer | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        assert model.detector is not None
        dtype = dtype or fastest_dtype(device)
        self.card = model.card
        self.network = ready(model.detector, device, dtype)
        spec = self.network.architecture
        own = Opinion(spec.look_share, spec.look_ceiling, spec.look_again)
        opinions = ((model.localizer, own), (localizer, Opinion(LOCALIZER_SHARE)))
        self.looks = [SecondLook(look, device, dtype, each) for look, each in opinions if look is not None]
        self.device = in_words(device, dtype)
        self._batches = Batcher(8 if device.type == "cuda" else 1)
        small = device.type == "cpu" and spec.is_mobile
        self._lanes = Lanes(MOST_LANES if small else 1)
        self.batch_size, self.lanes = self._batches.size, self._lanes.count

    def _tiles(self, image: Image, scale: float | None) -> Iterable[pyramid.Tile]:
        if short_side := self.network.architecture.short_side_px:
            return [pyramid.whole(image, short_side)]
        scale = self.network.architecture.zoom * (scale or pyramid.first_scale(image))
        return pyramid.tiles(image, scale, self.card.largest_px)

    def _detect(self, tiles: list[pyramid.Tile]) -> list[Detections]:
        found = self.network.detect(
            [torch.from_numpy(np.require(tile.image, requirements="W")) for tile in tiles]
        )
        return [tile.claim(each) for tile, each in zip(tiles, found, strict=True)]

    @torch.inference_mode()
    def candidates(
        self, images: Sequence[Image], scales: Sequence[float | None], min_score: float = MIN_SCORE
    ) -> list[Detections]:
        """What the detector proposes from a pyramid that starts at the given scale."""
        self.network.roi_heads.score_thresh = min_score
        jobs = [
            (index, tile) for index, image in enumerate(images) for tile in self._tiles(image, scales[index])
        ]
        parts: list[list[Detections]] = [[] for _ in images]
        # Only tiles of one size share a batch, so that padding never depends on the other pictures.
        jobs.sort(key=lambda job: job[1].image.shape)
        for _, group in groupby(jobs, lambda job: job[1].image.shape):
            owners, tiles = zip(*group, strict=True)
            for owner, found in zip(owners, self._batches(self._detect, list(tiles)), strict=True):
                parts[owner].append(found)
        return [distinct(Detections.joined(each), 0.55)[:MAX_CANDIDATES] for each in parts]

    def __call__(self, images: Sequence[Image], cm_per_px: Sequence[float | None]) -> list[Detections]:
        return self._lanes.run(lambda: self._search(images, cm_per_px))

    @torch.inference_mode()
    def _search(self, images: Sequence[Image], cm_per_px: Sequence[float | None]) -> list[Detections]:
        tires = self.card.classes == ("tire",)
        scales = [
            pyramid.first_scale(image, known if tires else None)
            for image, known in zip(images, cm_per_px, strict=True)
        ]
        results = []
        for image, scale, found in zip(images, scales, self.candidates(images, scales), strict=True):
            for number, look in enumerate(self.looks):
                found = found[
                    : max(self.network.architecture.looks, 2 * int((found.scores >= PLAUSIBLE).sum()))
                ]
                found = look(image, found)
                if tires and self.card.second_look and number == 0:
                    found = _doubted(found, scale)
                found = _outermost(distinct(found[found.scores >= MIN_SCORE], 0.6))
            results.append(found[(sizes(found.boxes) >= 1).all(axis=1)])
        return results

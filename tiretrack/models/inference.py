"""Runs a model on full-size pictures: tiles, the detector, then a second look at each candidate."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import torch

from tiretrack.boxes import MIN_SCORE, Detections, Image, sizes
from tiretrack.models import pyramid
from tiretrack.models.batching import Batcher, Lanes
from tiretrack.models.close_look import TWINS_IOU, CloseLook
from tiretrack.models.devices import fastest_dtype, in_words
from tiretrack.models.localizer import Localizer
from tiretrack.models.quick import ready
from tiretrack.models.second_look import Opinion, SecondLook
from tiretrack.models.suppression import distinct, outermost
from tiretrack.models.verdicts import Prior, doubted
from tiretrack.models.weights import Model

MAX_CANDIDATES = 2000
MOST_LANES = 2
PLAUSIBLE = 0.6
"""A second look goes to the best candidates: twice as many as are plausible. The rest are dropped."""

LOCALIZER, AFTER_CLOSE_UP = Opinion(0.2), Opinion(0.2, ceiling=0.4, pull=0.3)
"""How `--localize` counts. After a close-up it may only add doubt, and its boxes are the rougher."""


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
        self.look = SecondLook(model.localizer, device, dtype, own) if model.localizer else None
        self.close_look = None
        if self.look and model.closeup:
            self.close_look = CloseLook(self.look, model.closeup, spec.close_up_share, device, dtype)
        extra = AFTER_CLOSE_UP if model.closeup else LOCALIZER
        self.localizer = SecondLook(localizer, device, dtype, extra) if localizer else None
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
        return [
            self._confirmed(image, found, partial(doubted, scale=scale if tires else None))
            for image, scale, found in zip(images, scales, self.candidates(images, scales), strict=True)
        ]

    def _looks(self, found: Detections) -> int:
        return max(self.network.architecture.looks, 2 * int((found.scores >= PLAUSIBLE).sum()))

    def _separate(self, found: Detections) -> Detections:
        found = found[found.scores >= MIN_SCORE]
        return outermost(distinct(found, TWINS_IOU if self.close_look else 0.6))

    def _confirmed(self, image: Image, found: Detections, prior: Prior) -> Detections:
        if self.close_look:
            best = np.argsort(-prior(found).scores, kind="stable")[: self._looks(found)]
            found = self._separate(self.close_look(image, found[best], prior))
        elif self.look:
            found = self._separate(prior(self.look(image, found[: self._looks(found)])))
        if self.localizer:
            found = self._separate(self.localizer(image, found[: self._looks(found)]))
        return found[(sizes(found.boxes) >= 1).all(axis=1)]

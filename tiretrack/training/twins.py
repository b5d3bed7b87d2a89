"""Steadies a close-up network: it sees each crop twice, turned and filmed anew, and must answer alike."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tiretrack.models.closeup import STRIDE, CloseUp
from tiretrack.models.precision import Network
from tiretrack.models.rcnn import Example
from tiretrack.training.closeups import CROP_PX, CloseUps
from tiretrack.training.roughening import recoded

AGREEMENT = 0.6
"""The weight of the twins' symmetric divergence, against the loss on the truth. More costs rendered AP."""


class Twins(NamedTuple):
    first: Example
    second: Example
    order: Tensor
    """For each cell of the second, the same place's cell in the first."""


@dataclass(frozen=True)
class TwinCloseUps:
    close_ups: CloseUps

    def __call__(self, index: int) -> Twins:
        rng, first = np.random.default_rng([self.close_ups.seed, index, 2]), self.close_ups.patch(index)
        flip, quarters = divmod(int(rng.integers(1, 8)), 4)
        second = replace(first, image=recoded(rng, first.image)).turned(bool(flip), quarters)
        cells = torch.arange((CROP_PX // STRIDE) ** 2).view(CROP_PX // STRIDE, -1).rot90(quarters)
        return Twins(first.example(), second.example(), (cells.fliplr() if flip else cells).flatten())


class Steadied(Network):
    def __init__(self, network: CloseUp) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: list[Twins]) -> dict[str, Tensor]:
        """The training losses. Agreement needs no label, so it also covers tires too hidden to have one."""
        firsts, seconds, orders = zip(*batch, strict=True)
        examples = [*firsts, *seconds]
        cells = self.network.cells(torch.stack([example.image for example in examples]))
        losses, count = self.network.losses(examples, *cells)
        first, second = cells[1].chunk(2)
        first = first.take_along_dim(torch.stack(orders).to(first.device)[..., None], 1)
        divergence = ((first.sigmoid() - second.sigmoid()) * (first - second)).sum()
        return losses | {"loss_agreement": AGREEMENT * divergence / count}

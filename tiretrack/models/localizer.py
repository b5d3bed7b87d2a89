"""The single-object localizer: is the object in this window, and where."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tiretrack.boxes import Boxes, Image
from tiretrack.models.mobilenet import CHANNELS, stages
from tiretrack.models.precision import Mixed, Network
from tiretrack.models.trunks import Stages
from tiretrack.models.windows import CONTEXT

LOCALIZER_PX = 224


class Window(NamedTuple):
    """One training window."""

    image: Tensor
    present: float
    """1 or 0, or between them for an opinion that is to be kept."""
    label: int
    box: Tensor
    """As shares of the window's side. Counts only where `present` is 1."""


class Localizer(Network):
    """MobileNetV3-Large's features, read by a subclass as a presence logit for each class and a box."""

    def __init__(self, side_px: int, imagenet: bool) -> None:
        super().__init__()
        self.features = Mixed(Stages(stages(imagenet), CHANNELS))
        self.side_px = side_px
        self.box_beta = 0.03
        """Where SmoothL1 turns linear. Boxes are shares of the side, so at the usual 1 it never does."""

    def freeze(self, count: int) -> None:
        """Keep the first of the four stages as they are."""
        self.features.get_submodule("inner.stages")[:count].requires_grad_(False)  # type: ignore[index]

    def _maps(self, images: Tensor) -> list[Tensor]:
        return list(self.features(self.normalised(images)).values())

    @abstractmethod
    def _heads(self, images: Tensor) -> tuple[Tensor, Tensor]: ...

    def forward(self, windows: list[Window]) -> dict[str, Tensor]:
        """The training losses."""
        logits, boxes = self._heads(torch.stack([window.image for window in windows]))
        present = logits.new_tensor([window.present for window in windows])
        logits = logits[range(len(windows)), [window.label for window in windows]]
        truth = torch.stack([window.box for window in windows]).to(boxes.device)
        errors = functional.smooth_l1_loss(boxes, truth, reduction="none", beta=self.box_beta)[present == 1]
        return {
            "loss_presence": functional.binary_cross_entropy_with_logits(logits, present),
            "loss_box": errors.sum() / max(1, len(errors)),
        }

    @torch.no_grad()
    def look(self, windows: list[Image]) -> tuple[NDArray[np.float32], Boxes]:
        """Each window's logit for each class, and its box as shares of the side."""
        logits, boxes = self._heads(torch.from_numpy(np.stack(windows)))
        return logits.cpu().numpy(), boxes.cpu().numpy()


def _box_layer(inputs: int) -> nn.Linear:
    """It starts by giving back the candidate that the window was cut round."""
    layer = nn.Linear(inputs, 4)
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.copy_(torch.tensor([-0.5, -0.5, 0.5, 0.5]).div(CONTEXT).add(0.5).logit())
    return layer


class FlatLocalizer(Localizer):
    """The source's model: the last features, flattened into two linear layers."""

    def __init__(self, classes: int, imagenet: bool) -> None:
        super().__init__(LOCALIZER_PX, imagenet)
        flat = CHANNELS[-1] * (LOCALIZER_PX // 32) ** 2
        self.presence, self.box, self.gain = nn.Linear(flat, classes), _box_layer(flat), flat**-0.25
        nn.init.zeros_(self.presence.weight)

    def _heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        flat = self._maps(images)[-1].flatten(1) * self.gain
        return self.presence(flat), self.box(flat).sigmoid()


def _rings(side: int, radii: tuple[float, ...]) -> Tensor:
    """For each ring round the middle of a square map, which cells are in it."""
    along = (torch.arange(side) + 0.5) / side - 0.5
    return functional.one_hot(
        torch.bucketize(torch.hypot(along[:, None], along).flatten(), torch.tensor(radii))
    ).T


class _Shape(nn.Module):
    """A few small layers that read where things lie in a window, from the features at strides 8 and 16."""

    WIDTH = 48 * 5 * 5

    def __init__(self, last: nn.Linear) -> None:
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(CHANNELS[0], 48, 3, 2, 1), nn.Conv2d(CHANNELS[1], 48, 1)
        blocks = (
            nn.Sequential(nn.GroupNorm(4, 48), nn.ReLU(), nn.Conv2d(48, 48, 3, stride, 1))
            for stride in (1, 1, 2)
        )
        self.layers = nn.Sequential(*blocks, nn.ReLU(), nn.Flatten(), last)

    def forward(self, maps: list[Tensor]) -> Tensor:
        return self.layers(self.fine(maps[0]) + self.coarse(maps[1]))


class RingLocalizer(Localizer):
    """A detector's second look. It judges by features averaged in rings, as a tire has no way up."""

    RADII = ((0.1, 0.2, 0.3, 0.42), (0.1, 0.2, 0.3, 0.42), (0.1, 0.3))
    GAIN = 0.05
    centre: Tensor
    spread: Tensor

    def __init__(self, classes: int, imagenet: bool) -> None:
        super().__init__(160, imagenet)
        self.rings = [_rings(side, radii) for side, radii in zip((20, 10, 5), self.RADII, strict=True)]
        count = sum(len(rings) * channels for rings, channels in zip(self.rings, CHANNELS, strict=True))
        self.register_buffer("centre", torch.zeros(count))
        self.register_buffer("spread", torch.ones(count))
        self.presence = nn.Linear(count, classes)
        self.box, self.framed = _Shape(_box_layer(_Shape.WIDTH)), _Shape(nn.Linear(_Shape.WIDTH, 1))
        self.box_beta = 0.01

    def _pooled(self, maps: list[Tensor]) -> Tensor:
        means = [
            (rings / rings.sum(1, keepdim=True)).to(each.device) @ each.flatten(2).transpose(1, 2)
            for rings, each in zip(self.rings, maps, strict=True)
        ]
        return torch.cat([each.flatten(1) for each in means], 1)

    @torch.no_grad()
    def pooled(self, images: Tensor) -> Tensor:
        """What `presence` judges by. The deepest features come last, ring by ring."""
        return self._pooled(self._maps(images))

    def _heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self._maps(images)
        logits = self.presence((self._pooled(maps) - self.centre) / self.spread * self.GAIN)
        # Rings cannot tell a tire from the gap between tires. Its shape can, and may only lower the score.
        return logits + functional.logsigmoid(self.framed(maps)), self.box(maps).sigmoid()

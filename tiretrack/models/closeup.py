"""The close-up network: it finds every object in a small window, all of them at about one size."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_iou, distance_box_iou_loss

from tiretrack.boxes import Image
from tiretrack.models import mobilenet
from tiretrack.models.precision import Mixed, Network
from tiretrack.models.rcnn import Example, FasterRCNN
from tiretrack.models.trunks import Stages, fold_norms

OBJECT_PX = 40
STRIDE = 8
WIDTH = 96
REACH_PX = 9
"""A cell answers for an object whose middle is this near."""
IGNORED = -1
"""The label of an object that is too hidden to be asked for, or to be taught as ground."""


class _Residual(mobilenet.Residual):
    """It starts at zero, and so needs no norm."""

    def __init__(self, width: int) -> None:
        last = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(last.weight)
        super().__init__(nn.Conv2d(width, width, 3, padding=1), nn.Hardswish(), last)


def _trunk(stages: list[nn.Module]) -> Stages:
    """Only the pointwise layers at stride 16 learn. On a CPU, the others would triple a step's time."""
    trunk = Stages(stages, (24, *mobilenet.CHANNELS[:2]))
    fold_norms(trunk.stages[0])
    fold_norms(trunk.stages[1])
    first = trunk.get_submodule("stages.2.3.0")
    depthwise = [each for each in trunk.modules() if isinstance(each, nn.Conv2d) and each.groups > 1]
    for frozen in (*trunk.stages[:2], *list(first.children())[:2], *depthwise):
        frozen.requires_grad_(False)
    return trunk


class _Body(nn.Module):
    """MobileNet's features at strides 4, 8 and 16, and the detail that it drops, joined at stride 8."""

    def __init__(self, stages: list[nn.Module]) -> None:
        super().__init__()
        self.trunk = _trunk(stages)
        fine, middle, coarse = self.trunk.channels
        half = WIDTH // 2
        self.detail, self.fine = nn.Conv2d(3, half, 8, 4, 2), nn.Conv2d(fine, half, 1)
        self.down = nn.Sequential(nn.Hardswish(), _Residual(half), nn.Conv2d(half, WIDTH, 3, 2, 1))
        self.middle = nn.Conv2d(middle, WIDTH, 1)
        self.coarse = nn.Sequential(
            nn.Conv2d(coarse, WIDTH, 1), _Residual(WIDTH), nn.Conv2d(WIDTH, 4 * WIDTH, 1), nn.PixelShuffle(2)
        )
        self.tower = nn.Sequential(*(_Residual(WIDTH) for _ in range(3)), nn.Hardswish())

    def forward(self, pixels: Tensor) -> Tensor:
        fine, middle, coarse = self.trunk(pixels).values()
        detail = self.down(self.detail(pixels) + self.fine(fine) / 4)
        return self.tower(detail + (self.middle(middle) + self.coarse(coarse)) / 4)


class CloseUp(Network):
    """Each cell gives a box, and for each class a logit of how well that box fits an object."""

    def __init__(self, classes: int, start: FasterRCNN | None = None) -> None:
        """It may start from the trunk of a trained `mobile`."""
        super().__init__()
        stages = deepcopy(start.get_submodule("backbone.inner.0.stages")) if start else None
        self.body = Mixed(_Body(list(stages.children()) if stages else mobilenet.detector_stages(False)))
        self.presence, self.box = nn.Linear(WIDTH, classes), nn.Linear(WIDTH, 4)
        nn.init.constant_(self.presence.bias, -4)
        nn.init.zeros_(self.box.weight)

    def cells(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cells' middles, logits and boxes."""
        features = self.body(self.normalised(images))
        along = [(torch.arange(side, device=features.device) + 0.5) * STRIDE for side in features.shape[2:]]
        middles = torch.cartesian_prod(*along).flip(1)
        features = features.flatten(2).transpose(1, 2)
        reach = self.box(features).clamp(max=2).exp() * OBJECT_PX / 2
        boxes = torch.cat([middles - reach[..., :2], middles + reach[..., 2:]], -1)
        return middles, self.presence(features), boxes

    def forward(self, examples: list[Example]) -> dict[str, Tensor]:
        """The training losses."""
        return self.losses(examples, *self.cells(torch.stack([example.image for example in examples])))[0]

    @staticmethod
    def losses(
        examples: list[Example], middles: Tensor, logits: Tensor, boxes: Tensor
    ) -> tuple[dict[str, Tensor], int]:
        """And the number of cells that they are averaged over."""
        wanted, counted, given, truths = torch.zeros_like(logits), torch.ones_like(logits), [], []
        for index, example in enumerate(examples):
            truth, labels = example.boxes.to(boxes.device), example.labels.to(boxes.device)
            if not len(truth):
                continue
            near = torch.cdist(middles, (truth[:, :2] + truth[:, 2:]) / 2) < REACH_PX
            counted[index, near[:, labels == IGNORED].any(1)] = 0
            near &= labels != IGNORED
            # Where objects share a cell, it takes the one that it already fits best.
            fits, owners = box_iou(boxes[index].detach(), truth).where(near, -1).max(1)
            cells = near.any(1).nonzero()[:, 0]
            wanted[index, cells, labels[owners[cells]]], counted[index, cells] = fits[cells], 1
            given.append(boxes[index, cells])
            truths.append(truth[owners[cells]])
        given_boxes, true_boxes = (torch.cat([boxes[0, :0], *each]) for each in (given, truths))
        count = max(len(true_boxes), 4 * len(examples))
        presence = functional.binary_cross_entropy_with_logits(logits, wanted, counted, reduction="sum")
        return {
            "loss_presence": presence / count,
            "loss_box": 3 * distance_box_iou_loss(given_boxes, true_boxes, "sum") / count,
        }, count

    @torch.no_grad()
    def look(self, windows: list[Image]) -> tuple[np.ndarray, np.ndarray]:
        """For each cell of each window: a logit for each class, and a box as shares of the side."""
        _, logits, boxes = self.cells(torch.from_numpy(np.stack(windows)))
        return logits.cpu().numpy(), boxes.cpu().numpy() / len(windows[0])

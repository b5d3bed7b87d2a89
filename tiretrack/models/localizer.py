"""The single-object localizer: is the object in this window, and where."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tiretrack.boxes import Boxes, Image
from tiretrack.models.precision import Mixed, Network
from tiretrack.models.trunks import timm_model
from tiretrack.models.windows import CONTEXT


class Window(NamedTuple):
    """One training window."""

    image: Tensor
    present: float
    """1 or 0, or between them for an opinion that is to be kept."""
    label: int
    box: Tensor
    """As shares of the window's side. Counts only where `present` is 1."""


class Localizer(Network):
    """MobileNetV3-Large's features, flattened into a presence logit for each class and a sigmoid box."""

    def __init__(self, side_px: int, classes: int, imagenet: bool) -> None:
        super().__init__()
        model = timm_model("mobilenetv3_large_100.ra_in1k", imagenet)
        self.side_px = side_px
        self.box_beta = 0.03
        """Where SmoothL1 turns linear. Boxes are shares of the side, so at the usual 1 it never does."""
        self.features = Mixed(nn.Sequential(model.conv_stem, model.bn1, *model.blocks))
        flat = 960 * (side_px // 32) ** 2
        self.presence, self.box = nn.Linear(flat, classes), nn.Linear(flat, 4)
        self.gain = flat**-0.25
        with torch.no_grad():
            self.presence.weight.zero_()
            self.box.weight.zero_()
            self.box.bias.copy_(torch.tensor([-0.5, -0.5, 0.5, 0.5]).div(CONTEXT).add(0.5).logit())

    def freeze(self, layers: int) -> None:
        for layer in list(self.features.inner.children())[:layers]:
            layer.requires_grad_(False)

    def _heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        flat = self.features(self.normalised(images)).flatten(1) * self.gain
        return self.presence(flat), self.box(flat).sigmoid()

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

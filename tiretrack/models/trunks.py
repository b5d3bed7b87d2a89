"""The pretrained convolutional trunks, cut and altered for detection."""

from copy import deepcopy
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from tiretrack.models import pretrained
from tiretrack.models.architectures import Architecture

GROWN_BLOCKS = 17
ADAPTER_WIDTH = 16


def timm_model(name: str, imagenet: bool) -> Any:
    model = timm.create_model(name)
    if imagenet:
        model.load_state_dict(load_file(pretrained.fetch(name)))
    return model


class Stages(nn.Module):
    """Runs stages one after another, and returns the outputs of the last few."""

    def __init__(self, stages: list[nn.Module], channels: list[int]) -> None:
        super().__init__()
        self.stages, self.channels = nn.ModuleList(stages), channels

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        outputs = {}
        for level, stage in enumerate(self.stages, len(self.channels) - len(self.stages)):
            features = stage(features)
            if level >= 0:
                outputs[str(level)] = features
        return outputs


@torch.no_grad()
def _fix_gate(block: Any) -> None:
    """Replace a squeeze-and-excite gate by its typical value.

    The gate averages over the whole picture, so a tire would look different in a training crop, a tile
    and a 4K frame. The norm before it says what it typically sees.
    """
    spread = torch.special.ndtri(torch.linspace(0.01, 0.99, 50))
    typical = block.bn2.act(block.bn2.weight[:, None] * spread + block.bn2.bias[:, None]).mean(1)
    excitation = block.se.conv_expand(block.se.act1(block.se.conv_reduce(typical[None, :, None, None])))
    block.conv_pwl.weight *= block.se.gate(excitation)


def mobilenet(imagenet: bool) -> Stages:
    """MobileNetV3-Large to stride 16."""
    model = timm_model("mobilenetv3_large_100.ra_in1k", imagenet)
    for block in model.blocks[:5].modules():
        if hasattr(block, "se") and not isinstance(block.se, nn.Identity):
            if imagenet:
                _fix_gate(block)
            block.se = nn.Identity()
    stem = nn.Sequential(model.conv_stem, model.bn1, *model.blocks[:2]).requires_grad_(False)
    return Stages([stem, model.blocks[2], model.blocks[3:5]], [40, 112])


class GrownBlock(nn.Module):
    """A frozen copy of a pretrained bottleneck, with trained norms and a small adapter. It starts at zero."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = deepcopy(block)
        width = block.conv2.out_channels
        self.adapter = nn.Sequential(
            nn.Conv2d(width, ADAPTER_WIDTH, 1, bias=False), nn.Conv2d(ADAPTER_WIDTH, width, 1, bias=False)
        )
        for norm in (self.block.bn1, self.block.bn2, self.block.bn3):
            norm.requires_grad_(True)
        for parameter in (self.block.bn3.weight, self.block.bn3.bias, self.adapter[1].weight):
            nn.init.zeros_(parameter)  # type: ignore[arg-type]

    def forward(self, features: Tensor) -> Tensor:
        block = self.block
        inner = block.bn1(block.conv1(features)).relu_()
        inner = (block.bn2(block.conv2(inner)) + self.adapter(inner)).relu_()
        return Tensor.relu_(block.bn3(block.conv3(inner)).add_(features))


def resnet(architecture: Architecture, imagenet: bool) -> list[nn.Module]:
    """res2 with the stem, res3, res4 and res5."""
    model = timm_model(architecture.trunk, imagenet)
    res2 = nn.Sequential(model.conv1, model.bn1, model.act1, model.maxpool, model.layer1)
    (model if architecture.frozen else res2).requires_grad_(False)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.requires_grad_(False)
    if architecture.grown:
        model.layer3.extend([GrownBlock(model.layer3[1 + index % 5]) for index in range(GROWN_BLOCKS)])
    return [res2, model.layer2, model.layer3, model.layer4]

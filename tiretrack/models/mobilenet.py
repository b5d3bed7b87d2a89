"""torchvision's MobileNetV3-Large, with its layers named as in the pretrained file and in ours."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import mobilenet_v3_large
from torchvision.ops import SqueezeExcitation

from tiretrack.models.architectures import MOBILE
from tiretrack.models.trunks import load_imagenet

CHANNELS = (40, 112, 960)
"""At strides 8, 16 and 32."""

_GROUPS = ((1, 2), (2, 4), (4, 7), (7, 11), (11, 13), (13, 16))


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return Tensor.add_(super().forward(features), features)


class _Gated(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return Tensor.mul(features, super().forward(features))


def _gate(se: SqueezeExcitation) -> _Gated:
    return _Gated(
        OrderedDict(
            pool=se.avgpool,
            conv_reduce=se.fc1,
            act=se.activation,
            conv_expand=se.fc2,
            gate=se.scale_activation,
        )
    )


def _block(source: Any) -> nn.Sequential:
    steps = sum(isinstance(step, nn.Sequential) for step in source.block)
    names = enumerate(("conv_pw", "conv_dw", "conv_pwl") if steps == 3 else ("conv_dw", "conv_pw"), 1)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for step in source.block:
        if isinstance(step, SqueezeExcitation):
            layers["se"] = _gate(step)
        else:
            number, name = next(names)
            layers.update(zip((name, f"bn{number}", f"act{number}"), step, strict=False))
    return (Residual if source.use_res_connect else nn.Sequential)(layers)


def stages(imagenet: bool) -> list[nn.Module]:
    """Those that end at strides 4, 8, 16 and 32."""
    features = mobilenet_v3_large(norm_layer=nn.BatchNorm2d, num_classes=1).features
    last = nn.Sequential(OrderedDict(zip(("conv", "bn1", "act"), features[-1], strict=True)))
    groups = (nn.Sequential(*map(_block, features[start:end])) for start, end in _GROUPS)
    blocks, (conv, norm, act) = nn.Sequential(*groups, nn.Sequential(last)), features[0]
    if imagenet:
        load_imagenet(nn.ModuleDict({"conv_stem": conv, "bn1": norm, "blocks": blocks}), MOBILE.trunk)
    stem = nn.Sequential(OrderedDict({"0": conv, "1": norm, "act": act, "2": blocks[0], "3": blocks[1]}))
    return [stem, blocks[2], blocks[3:5], blocks[5:]]


@torch.no_grad()
def _remove_gate(block: Any) -> None:
    """Replace a squeeze-and-excite gate by its typical value.

    The gate averages over the whole picture, so a tire would look different in a training crop, a tile
    and a 4K frame. The norm before it says what it typically sees.
    """
    spread = torch.special.ndtri(torch.linspace(0.01, 0.99, 50))
    typical = block.act2(block.bn2.weight[:, None] * spread + block.bn2.bias[:, None]).mean(1)
    block.conv_pwl.weight *= nn.Sequential(*block.se)(typical[None, :, None, None])
    del block.se


def detector_stages(imagenet: bool) -> list[nn.Module]:
    """To stride 16, without gates, and with the first stage frozen."""
    kept = stages(imagenet)[:3]
    for block in [each for stage in kept for each in stage.modules() if hasattr(each, "se")]:
        _remove_gate(block)
    kept[0].requires_grad_(False)
    return kept

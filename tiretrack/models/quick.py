"""Turns a network into a copy that gives the same answers sooner, and can no longer be trained."""

from copy import deepcopy
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

from tiretrack.models.precision import Mixed, Network
from tiretrack.models.rcnn import FasterRCNN
from tiretrack.models.trunks import Stages, fold_norms

Net = TypeVar("Net", bound=Network)

_ONEDNN_NAMES = {nn.ReLU: "relu", nn.Hardswish: "hardswish"}


class _Activated(nn.Module):
    """A convolution and its activation in one pass over memory, as torch's compiler would run them."""

    def __init__(self, conv: nn.Conv2d, activation: str) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation

    def forward(self, features: Tensor) -> Tensor:
        conv = self.conv
        shape = conv.padding, conv.stride, conv.dilation, conv.groups
        return torch.ops.mkldnn._convolution_pointwise(
            features.to(conv.weight.dtype), conv.weight, conv.bias, *shape, self.activation, [], ""
        )


class _Banded(nn.Module):
    """Runs MobileNet's first stage on bands of rows, as a whole frame's maps overflow the caches."""

    ROWS, STRIDE, REACH = 136, 4, 12
    """No output depends on a row that is further off than `REACH`."""

    def __init__(self, stem: nn.Module) -> None:
        super().__init__()
        self.stem = stem

    def forward(self, pixels: Tensor) -> Tensor:
        height, rows, parts = pixels.shape[2], self.ROWS + 2 * self.REACH, []
        if height <= 2 * rows:
            return self.stem(pixels)
        for top in range(0, height, self.ROWS):
            start = min(max(top - self.REACH, 0), height - rows)  # All of one size, to be compiled once.
            part = self.stem(pixels[:, :, start : start + rows])
            parts.append(part[:, :, (top - start) // self.STRIDE :][:, :, : self.ROWS // self.STRIDE])
        return torch.cat(parts, 2)


def _fuse_activations(layers: nn.Sequential) -> None:
    for (first, conv), (second, activation) in pairwise(list(layers.named_children())):
        if isinstance(conv, nn.Conv2d) and (name := _ONEDNN_NAMES.get(type(activation))):
            setattr(layers, first, _Activated(conv, name))
            delattr(layers, second)


def ready(network: Net, device: torch.device, dtype: torch.dtype) -> Net:
    network = deepcopy(network).eval().use(dtype).requires_grad_(False)
    fold_norms(network)
    mixed = [each for part in network.modules() if isinstance(part, Mixed) for each in part.modules()]
    for module in mixed:
        if isinstance(module, nn.Conv2d):
            module.to(dtype).to(memory_format=torch.channels_last)
        elif (
            device.type == "cpu"
            and isinstance(module, nn.Sequential)
            and torch.backends.mkldnn.is_available()
        ):
            _fuse_activations(module)
    if device.type == "cpu" and isinstance(network, FasterRCNN) and network.architecture.is_mobile:
        trunk = next(each for each in mixed if isinstance(each, Stages))
        trunk.stages[0] = _Banded(trunk.stages[0])
    return network.to(device)

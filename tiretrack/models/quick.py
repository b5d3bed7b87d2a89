"""Turns a network into a copy that gives the same answers sooner, and can no longer be trained."""

from copy import deepcopy
from functools import cache
from itertools import zip_longest
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from tiretrack.models.devices import fastest_dtype
from tiretrack.models.precision import Mixed, Network
from tiretrack.models.rcnn import FasterRCNN
from tiretrack.models.trunks import Stages, fold_norms

Net = TypeVar("Net", bound=Network)

_ONEDNN_NAMES: dict[type, str] = {nn.ReLU: "relu", nn.Hardswish: "hardswish"}


class _Packed(nn.Module):
    """A convolution and its activation in one pass over memory, as torch's compiler would run them."""

    def __init__(self, conv: nn.Conv2d, activation: str | None, keep: bool) -> None:
        """With `keep`, the weights stay laid out for each size of input, so there must be few sizes."""
        super().__init__()
        self.conv, self.activation = conv, activation or "none"
        self.shape = conv.padding, conv.stride, conv.dilation, conv.groups
        self.laid_out = cache(self._lay_out) if keep else None

    def _lay_out(self, size: torch.Size) -> Tensor:
        return torch.ops.mkldnn._reorder_convolution_weight(self.conv.weight, *self.shape, size)

    def forward(self, features: Tensor) -> Tensor:
        weight = self.laid_out(features.shape) if self.laid_out else self.conv.weight
        return torch.ops.mkldnn._convolution_pointwise.default(
            features.to(weight.dtype), weight, self.conv.bias, *self.shape, self.activation, [], ""
        )


class _Banded(nn.Module):
    """Runs a part of MobileNet on bands of rows, as a whole frame's maps overflow the caches."""

    def __init__(self, part: nn.Module, rows: int, stride: int, reach: int) -> None:
        """No output depends on a row that is further off than `reach`, a multiple of the stride."""
        super().__init__()
        self.part, self.rows, self.stride, self.reach = part, rows, stride, reach

    def forward(self, features: Tensor) -> Tensor:
        height, rows, parts = features.shape[2], self.rows + 2 * self.reach, []
        if height <= 1.5 * rows:
            return self.part(features)
        for top in range(0, height, self.rows):
            start = min(max(top - self.reach, 0), height - rows)  # All of one size, to be compiled once.
            part = self.part(features[:, :, start : start + rows])
            parts.append(part[:, :, (top - start) // self.stride :][:, :, : self.rows // self.stride])
        return torch.cat(parts, 2)


class _Blocked(nn.Sequential):
    """Runs its parts in oneDNN's own layout, in which AVX2 does depthwise layers twice as fast."""

    def forward(self, features: Tensor) -> Tensor:
        return Tensor.to_dense(super().forward(features.to_mkldnn()))


def _each_banded(*blocks: Any) -> nn.Sequential:
    return nn.Sequential(*(_Banded(block, 34, block.conv_dw.stride[0], 2) for block in blocks))


def _arrange(stages: Any, blocked: bool) -> None:
    """The first stage goes in bands as a whole, and each later block by itself, unless it is `blocked`."""
    stem, (first, *second), third = stages
    later = _Blocked if blocked else _each_banded
    stages[0] = _Banded(stem, 136, 4, 12)
    stages[1] = nn.Sequential(_each_banded(first), later(*second))
    stages[2] = later(*(block for group in third for block in group))


def _pack(parent: nn.Module, keep: bool) -> None:
    children = list(parent.named_children())
    for (name, conv), (after, follower) in zip_longest(children, children[1:], fillvalue=("", None)):
        if isinstance(conv, nn.Conv2d):
            activation = _ONEDNN_NAMES.get(type(follower)) if isinstance(parent, nn.Sequential) else None
            setattr(parent, name, _Packed(conv, activation, keep))
            if activation:
                delattr(parent, after)


def ready(network: Net, device: torch.device, dtype: torch.dtype) -> Net:
    network = deepcopy(network).eval().use(dtype).requires_grad_(False)
    fold_norms(network)
    mixed = [each for part in network.modules() if isinstance(part, Mixed) for each in part.modules()]
    native = dtype in (torch.float32, fastest_dtype(device))
    onednn = device.type == "cpu" and native and torch.backends.mkldnn.is_available()
    if device.type == "cpu" and isinstance(network, FasterRCNN) and network.architecture.is_mobile:
        blocked = onednn and torch.backends.cpu.get_cpu_capability() == "AVX2"
        _arrange(next(each for each in mixed if isinstance(each, Stages)).stages, blocked)
    for module in mixed:
        if isinstance(module, nn.Conv2d):
            module.to(dtype).to(memory_format=torch.channels_last)
        elif onednn:
            _pack(module, keep=not isinstance(network, FasterRCNN))
    return network.to(device)

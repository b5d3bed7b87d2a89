"""Runs layers in half precision while box arithmetic stays in float32."""

from typing import Any, Self

import torch
from torch import Tensor, nn

_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_ROWS = 64


def _as_float32(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_float32(item) for key, item in value.items()}
    return value.float() if isinstance(value, Tensor) else [_as_float32(item) for item in value]


class Mixed(nn.Module):
    """Runs a module in `dtype` and returns float32."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner, self.dtype = inner, torch.float32

    def forward(self, features: Any) -> Any:
        device = next(self.parameters()).device.type
        with torch.autocast(device, self.dtype, enabled=self.dtype != torch.float32):
            return _as_float32(self.inner(features))


class Network(nn.Module):
    """What the detector and the localizer share."""

    dtype = torch.float32

    def train(self, mode: bool = True) -> Self:
        """Norms keep ImageNet's statistics: batches are small, and rendered ones are not typical."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def use(self, dtype: torch.dtype) -> Self:
        for module in self.modules():
            if isinstance(module, Mixed | Network):
                module.dtype = dtype
        return self

    def normalised(self, images: Tensor) -> Tensor:
        """From a batch of height x width x 3 bytes, to channels-last floats on this network's device."""
        device = next(self.parameters()).device
        if device.type == "cuda" and not images.is_cuda:
            images = images.pin_memory().to(device, non_blocking=True)
        width = images.shape[2]
        mean, std = (torch.tensor(values, device=device).repeat(width) for values in (_MEAN, _STD))
        # Whole rows, as broadcasting over three channels is slow, and few enough to stay in the cache.
        pixels = torch.empty(images.shape, dtype=self.dtype, device=device)
        for part, rows in zip(*(each.flatten(2).split(_ROWS, 1) for each in (pixels, images)), strict=True):
            part.copy_(rows.float().sub_(mean).div_(std))
        return pixels.permute(0, 3, 1, 2)

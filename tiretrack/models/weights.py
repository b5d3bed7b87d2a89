"""A model's networks, and the safetensors file that holds them with their card."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from tiretrack import files
from tiretrack.errors import TiretrackError
from tiretrack.models import pretrained
from tiretrack.models.cards import SHIPPED, Card, read_card, to_metadata
from tiretrack.models.closeup import CloseUp
from tiretrack.models.localizer import FlatLocalizer, Localizer, RingLocalizer
from tiretrack.models.rcnn import FasterRCNN

_STEP = ":step"
"""After the name of a tensor that is stored in whole numbers: what 1 stands for, row by row."""
_LARGE = 30_000


@dataclass
class Model:
    card: Card
    detector: FasterRCNN | None
    localizer: Localizer | None
    """A detector's second look, or the whole of a localizer."""
    closeup: CloseUp | None = None

    def networks(self) -> dict[str, nn.Module]:
        """By the prefix of their tensors."""
        parts = {"detector": self.detector, "localizer": self.localizer, "closeup": self.closeup}
        return {prefix: network for prefix, network in parts.items() if network is not None}


def build(card: Card, imagenet: bool) -> Model:
    """Untrained networks. A frozen trunk always comes from ImageNet."""
    spec, classes = card.architecture, len(card.classes)
    if spec is None:
        return Model(card, None, FlatLocalizer(classes, imagenet))
    if spec.frozen:
        digest = files.digest(source := pretrained.fetch(spec.trunk))
        if card.pretrained_digest not in (None, digest):
            raise TiretrackError(
                f"{source}: not the timm/{spec.trunk} that {card.model} was trained on. Delete it."
            )
        card = replace(card, pretrained_digest=digest)
    look = RingLocalizer(classes, imagenet) if card.second_look else None
    closeup = CloseUp(classes) if spec.close_up_share else None
    return Model(card, FasterRCNN(spec, classes, imagenet or spec.frozen), look, closeup)


def _stored(network: nn.Module) -> dict[str, Tensor]:
    if isinstance(network, FasterRCNN) and network.architecture.frozen:
        return {name: value for name, value in network.named_parameters() if value.requires_grad}
    return {name: value for name, value in network.state_dict().items() if value.is_floating_point()}


def _compact(value: Tensor) -> Tensor:
    """Matrices go in half precision. Norms do not, as their variances can be out of its range."""
    return value.detach().to("cpu", torch.float16 if value.ndim > 1 else torch.float32).contiguous()


def _in_bytes(name: str, value: Tensor) -> dict[str, Tensor]:
    """The steps are rounded, so that saving what was loaded changes nothing."""
    largest = (value := value.detach().cpu()).abs().amax(tuple(range(1, value.ndim)), keepdim=True)
    step = (largest / 127).clamp(min=1e-12).bfloat16().float()
    return {name: (value / step).round().to(torch.int8).contiguous(), name + _STEP: step.contiguous()}


def save_model(model: Model, path: Path) -> None:
    """To make room for a close-up network, the largest matrices of the second look's trunk take 8 bits."""
    tensors: dict[str, Tensor] = {}
    for prefix, network in model.networks().items():
        for key, value in _stored(network).items():
            name = f"{prefix}.{key}"
            coarse = model.closeup and name.startswith("localizer.features.") and value.numel() > _LARGE
            tensors |= _in_bytes(name, value) if coarse else {name: _compact(value)}
    files.write_bytes(path, save(tensors, to_metadata(model.card)))


def load_model(path: Path) -> Model:
    model = build(read_card(path), imagenet=False)
    tensors = load_file(path)
    if model.localizer is not None and not any(name.startswith("localizer.") for name in tensors):
        tensors = load_file(SHIPPED / "mobile.safetensors") | tensors
    for prefix, network in model.networks().items():
        for name, value in _stored(network.eval()).items():
            stored = tensors.get(f"{prefix}.{name}")
            if stored is None or stored.shape != value.shape:
                raise TiretrackError(
                    f"{path}: its weights do not fit its own description, at {prefix}.{name}."
                )
            value.detach().copy_(stored)
            if stored.dtype == torch.int8:
                value.detach().mul_(tensors[f"{prefix}.{name}{_STEP}"])
    return model

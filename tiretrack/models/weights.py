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
from tiretrack.models.localizer import FlatLocalizer, Localizer, RingLocalizer
from tiretrack.models.rcnn import FasterRCNN


@dataclass
class Model:
    card: Card
    detector: FasterRCNN | None
    localizer: Localizer | None
    """A detector's second look, or the whole of a localizer."""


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
    return Model(card, FasterRCNN(spec, classes, imagenet or spec.frozen), look)


def _stored(network: nn.Module) -> dict[str, Tensor]:
    if isinstance(network, FasterRCNN) and network.architecture.frozen:
        return {name: value for name, value in network.named_parameters() if value.requires_grad}
    return {name: value for name, value in network.state_dict().items() if value.is_floating_point()}


def _compact(value: Tensor) -> Tensor:
    """Matrices go in half precision. Norms do not, as their variances can be out of its range."""
    return value.detach().to("cpu", torch.float16 if value.ndim > 1 else torch.float32).contiguous()


def save_model(model: Model, path: Path) -> None:
    tensors = {
        f"{prefix}.{name}": _compact(value)
        for prefix, network in (("detector", model.detector), ("localizer", model.localizer))
        if network is not None
        for name, value in _stored(network).items()
    }
    files.write_bytes(path, save(tensors, to_metadata(model.card)))


def load_model(path: Path) -> Model:
    model = build(read_card(path), imagenet=False)
    tensors = load_file(path)
    if model.localizer is not None and not any(name.startswith("localizer.") for name in tensors):
        tensors = load_file(SHIPPED / "mobile.safetensors") | tensors
    for prefix, network in (("detector", model.detector), ("localizer", model.localizer)):
        for name, value in _stored(network.eval()).items() if network is not None else ():
            stored = tensors.get(f"{prefix}.{name}")
            if stored is None or stored.shape != value.shape:
                raise TiretrackError(
                    f"{path}: its weights do not fit its own description, at {prefix}.{name}."
                )
            value.detach().copy_(stored)
    return model

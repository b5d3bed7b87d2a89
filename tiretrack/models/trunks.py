"""What the pretrained trunks share, and the ResNets, cut and altered for detection."""

from copy import deepcopy
from itertools import pairwise
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torchvision.models import get_model

from tiretrack.models import pretrained
from tiretrack.models.architectures import Architecture

GROWN_BLOCKS = 17
ADAPTER_WIDTH = 16


def load_imagenet(network: nn.Module, name: str) -> None:
    """The network may leave out layers of the pretrained one, such as its classifier."""
    tensors = load_file(pretrained.fetch(name))
    network.load_state_dict({key: tensors[key] for key in network.state_dict()})


def fold_norms(network: nn.Module) -> None:
    """Makes each norm a part of the convolution before it."""
    for parent in list(network.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                assert norm.running_mean is not None and norm.running_var is not None
                statistics = norm.running_mean, norm.running_var, norm.eps
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, *statistics, norm.weight, norm.bias
                )
                if isinstance(parent, nn.Sequential):
                    delattr(parent, name)
                else:
                    setattr(parent, name, nn.Identity())


class Stages(nn.Module):
    """Runs stages one after another, and returns the outputs of the last few."""

    def __init__(self, stages: list[nn.Module], channels: tuple[int, ...]) -> None:
        super().__init__()
        self.stages, self.channels = nn.ModuleList(stages), channels

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        outputs = {}
        for level, stage in enumerate(self.stages, len(self.channels) - len(self.stages)):
            features = stage(features)
            if level >= 0:
                outputs[str(level)] = features
        return outputs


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
    model: Any = get_model(architecture.trunk.partition(".")[0], zero_init_residual=True)
    if imagenet:
        load_imagenet(model, architecture.trunk)
    res2 = nn.Sequential(model.conv1, model.bn1, model.relu, model.maxpool, model.layer1)
    (model if architecture.frozen else res2).requires_grad_(False)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.requires_grad_(False)
    if architecture.grown:
        model.layer3.extend([GrownBlock(model.layer3[1 + index % 5]) for index in range(GROWN_BLOCKS)])
    return [res2, model.layer2, model.layer3, model.layer4]

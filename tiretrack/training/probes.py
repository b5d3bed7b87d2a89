"""Fits a second look's judgement on frozen ImageNet features.

Features that are tuned on rendered tires learn the renderer. Frozen ones, under a heavily damped linear
classifier, carry over to real tires.
"""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from tiretrack.boxes import as_boxes
from tiretrack.models.closeup import IGNORED
from tiretrack.models.devices import fastest_dtype
from tiretrack.models.localizer import RingLocalizer
from tiretrack.models.mobilenet import CHANNELS
from tiretrack.models.quick import ready
from tiretrack.models.windows import CONTEXT
from tiretrack.training.crops import Patch
from tiretrack.training.harvest import Cutting
from tiretrack.training.looks import Mix
from tiretrack.training.loop import Session
from tiretrack.training.roughening import roughened

DAMPING = 0.1
_BATCH = 32


def _spread(features: Tensor) -> Tensor:
    deviations = features.std(0)
    return deviations + 0.05 * deviations.mean()


def _logistic(features: Tensor, truth: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """A ridge logistic regression: its slopes for the features as given, and its logit at their mean."""
    spread = _spread(features)
    standard = (features - features.mean(0)).div_(spread)
    slopes, bias = torch.zeros(len(spread), requires_grad=True), torch.zeros(1, requires_grad=True)
    optimiser = torch.optim.LBFGS([slopes, bias], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.binary_cross_entropy_with_logits(
            standard @ slopes + bias, truth, weights, reduction="sum"
        )
        (value := value + DAMPING * slopes.square().sum()).backward()
        return value.detach()

    optimiser.step(loss)
    return slopes.detach() / spread, bias.detach()


def _shown(rng: Generator, cutting: Cutting, side_px: int) -> Tensor:
    """Roughened, unless that leaves nothing to see."""
    window = cutting.window(side_px, rng)
    plain = Patch(window.image.numpy(), as_boxes(window.box.clip(0, 0.99) * side_px), np.zeros(1, np.int64))
    rough = roughened(rng, plain, side_px / CONTEXT)
    return window.image if rough.labels[0] == IGNORED else torch.from_numpy(rough.image)


def fit_presence(session: Session, network: RingLocalizer, mix: Mix) -> None:
    """On the deepest features of the whole window. The other rings learn only from a user's own finds."""
    cuttings = [each for _, group in mix for each in group]
    weights = torch.tensor([weight / len(group) for weight, group in mix for _ in group])
    truth = torch.tensor([float(each.present) for each in cuttings])
    quick = ready(network, session.device, fastest_dtype(session.device))
    rng, features = np.random.default_rng(session.seed), torch.empty(len(cuttings), len(network.centre))
    for start in range(0, len(cuttings), _BATCH):
        images = [_shown(rng, each, network.side_px) for each in cuttings[start : start + _BATCH]]
        features[start : start + _BATCH] = quick.pooled(torch.stack(images))
        session.progress("describing windows", start + len(images), len(cuttings))

    shares = network.rings[-1].float().mean(1, keepdim=True)
    deepest = slice(-len(shares) * CHANNELS[-1], None)
    whole = (features[:, deepest].unflatten(1, (len(shares), -1)) * shares).sum(1)
    slopes, bias = _logistic(whole, truth, weights)
    with torch.no_grad():
        network.centre.copy_(features.mean(0))
        network.spread.copy_(spread := _spread(features))
        network.presence.weight.zero_()[:, deepest] = (
            (shares * slopes).flatten() * spread[deepest] / network.GAIN
        )
        network.presence.bias.copy_(bias)

"""Fits a second look's judgement on frozen ImageNet features.

Features that are tuned on rendered tires learn the renderer. Frozen ones, under a heavily damped linear
classifier, carry over to real tires.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tiretrack.models.devices import fastest_dtype
from tiretrack.models.localizer import RingLocalizer
from tiretrack.models.mobilenet import CHANNELS
from tiretrack.models.quick import ready
from tiretrack.training.looks import Mix
from tiretrack.training.loop import Session

DAMPING = 0.02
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


def fit_presence(session: Session, network: RingLocalizer, mix: Mix) -> None:
    """The mean of two classifiers: one on every ring, and one on the deepest features of the whole window."""
    cuttings = [each for _, group in mix for each in group]
    weights = torch.tensor([weight / len(group) for weight, group in mix for _ in group])
    truth = torch.tensor([float(each.present) for each in cuttings])
    quick, rng = (
        ready(network, session.device, fastest_dtype(session.device)),
        np.random.default_rng(session.seed),
    )
    features = torch.empty(len(cuttings), len(network.centre))
    for start in range(0, len(cuttings), _BATCH):
        images = [each.window(network.side_px, rng).image for each in cuttings[start : start + _BATCH]]
        features[start : start + _BATCH] = quick.pooled(torch.stack(images))
        session.progress("describing windows", start + len(images), len(cuttings))

    slopes, bias = _logistic(features, truth, weights)
    shares = network.rings[-1].float().mean(1, keepdim=True)
    deepest = slice(-len(shares) * CHANNELS[-1], None)
    whole = (features[:, deepest].unflatten(1, (len(shares), -1)) * shares).sum(1)
    whole_slopes, whole_bias = _logistic(whole, truth, weights)
    slopes[deepest] += (shares * whole_slopes).flatten()
    with torch.no_grad():
        network.centre.copy_(features.mean(0))
        network.spread.copy_(spread := _spread(features))
        network.presence.weight.copy_(slopes / 2 * spread / network.GAIN)
        network.presence.bias.copy_((bias + whole_bias) / 2)

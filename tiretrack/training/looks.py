"""Trains a network that looks at windows: a detector's second look, or the localizer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tiretrack.models.inference import TorchDetector
from tiretrack.models.localizer import Localizer, Window
from tiretrack.models.weights import Model
from tiretrack.training import harvest
from tiretrack.training.harvest import Cutting
from tiretrack.training.job import Job
from tiretrack.training.loop import Row, Schedule, fit
from tiretrack.training.pictures import Picture

FINE_TUNING = Schedule(800, 32, 5e-4, trunk_rate=0.2)
ALL_STAGES = 4

Mix = Sequence[tuple[float, Sequence[Cutting]]]
"""Groups of cuttings, each with its weight in a batch."""


@dataclass(frozen=True)
class Windows:
    mix: Mix
    side_px: int
    seed: int

    def __call__(self, index: int) -> Window:
        rng = np.random.default_rng([self.seed, index])
        weights = np.array([weight * bool(group) for weight, group in self.mix])
        group = self.mix[rng.choice(len(weights), p=weights / weights.sum())][1]
        return group[int(rng.integers(len(group)))].window(self.side_px, rng)


def balanced(cuttings: Sequence[Cutting], weight: float, positive_share: float) -> Mix:
    return [
        (weight * positive_share, [each for each in cuttings if each.present]),
        (weight * (1 - positive_share), [each for each in cuttings if not each.present]),
    ]


def scaled(schedule: Schedule, effort: float) -> Schedule:
    return replace(schedule, steps=max(1, round(schedule.steps * effort)))


def gathered(job: Job, label: str, count: int, cut: Callable[[int], list[Cutting]]) -> list[Cutting]:
    cuttings = []
    for index in range(count):
        cuttings += cut(index)
        job.session.progress(label, index + 1, count)
    return cuttings


def labelled(job: Job, detector: TorchDetector, pictures: Sequence[Picture]) -> list[Cutting]:
    def cut(index: int) -> list[Cutting]:
        rng = np.random.default_rng([job.session.seed, index])
        return harvest.from_labels(rng, detector, pictures[index], job.classes)

    return gathered(job, "cutting windows", len(pictures), cut)


def rendered(
    job: Job, detector: TorchDetector, pictures: Sequence[Picture], scenes: float, seed: int = 0
) -> list[Cutting]:
    if (label := job.tire_label) is None:
        return []
    seed += job.session.seed * 100
    return gathered(
        job,
        "rendering windows",
        int(np.ceil(scenes)),
        lambda index: harvest.from_rendering(detector, pictures, label, seed, index),
    )


def fit_windows(
    job: Job,
    stage: str,
    network: Localizer,
    mix: Mix,
    schedule: Schedule,
    validate: Callable[[], Row] | None = None,
    frozen_stages: int = 1,
) -> None:
    network.freeze(frozen_stages)
    sample = Windows(mix, network.side_px, job.session.seed + len(job.session.history))
    fit(job.session, stage, network, sample, schedule, validate, "mean_iou" if validate else None)


def labelled_mix(job: Job, detector: TorchDetector, steps: int, positive_share: float) -> Mix:
    """The user's own objects and the detector's false alarms, with the share of rendered ones."""
    train, share = job.split.train, job.rendered_share
    return [
        *balanced(labelled(job, detector, train), 1 - share, positive_share),
        *balanced(rendered(job, detector, train, share * min(steps, 2000) * 2), share, positive_share),
    ]


def from_labels(job: Job, model: Model, effort: float) -> None:
    assert model.localizer is not None
    schedule = scaled(FINE_TUNING, effort)
    mix = labelled_mix(job, TorchDetector(model, job.session.device), schedule.steps, 0.4)
    fit_windows(job, "second look", model.localizer, mix, schedule)

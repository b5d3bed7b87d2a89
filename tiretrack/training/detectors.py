"""The recipes for detectors."""

from dataclasses import replace
from functools import partial

import numpy as np

from tiretrack.boxes import sizes
from tiretrack.errors import UsageError
from tiretrack.models.architectures import DETECTORS, PAPER_FPN, Architecture
from tiretrack.models.cards import Card
from tiretrack.models.weights import Model, build
from tiretrack.training import looks, validation
from tiretrack.training.closeups import CloseUps
from tiretrack.training.crops import Crops, WholeFrames
from tiretrack.training.job import Job, Outcome
from tiretrack.training.loop import Schedule, fit
from tiretrack.training.start import adapted

THESIS = Schedule(18_000, 4, 0.005, "sgd", 1e-4, cuts=(12 / 18, 16 / 18), warm_up=500 / 18_000)
CLOSE_UP_TUNING = Schedule(2400, 16, 7e-4, trunk_rate=0.25)


def _fit_detector(job: Job, model: Model, schedule: Schedule) -> None:
    assert model.detector is not None
    train, seed = job.split.train, job.session.seed
    sample: Crops | WholeFrames
    if short_side := model.detector.architecture.short_side_px:
        sample = WholeFrames(train, short_side, job.choices.flip, seed)
    else:
        sample = Crops(train, job.rendered_share, job.tire_label or 0, seed, model.detector.architecture.zoom)
    check = partial(validation.check, job.session, model, job.split.val)
    fit(job.session, "detector", model.detector, sample, schedule, check)


def _outcome(job: Job, model: Model, start: str, judge_train: bool = False) -> Outcome:
    train, val, test = job.split.train, job.split.val, job.split.test
    outcome = Outcome(
        model, f"{sum(len(each.boxes) for each in train)} boxes in {len(train)} frames, from {start}"
    )
    for part, pictures in (("train", train * judge_train), ("validation", val), ("test", test)):
        if pictures:
            metrics = outcome.scores[part] = validation.judged(
                job.session, model, pictures, f"judging {part}"
            )
            if part == "validation" and metrics.best.found:
                validation.set_threshold(model, np.floor(metrics.best.threshold * 100) / 100)
    return outcome


def fine_tune(job: Job) -> Outcome:
    model, train = adapted(job.model, job.classes), job.split.train
    largest = max(float(sizes(each.boxes).max(initial=0)) for each in train)
    model.card = replace(model.card, largest_px=max(largest, model.card.largest_px))
    usual = Schedule(int(np.clip(4 * len(train), 800, 8000)), 8, 5e-4, trunk_rate=0.25)
    _fit_detector(job, model, job.schedule(usual))
    effort = job.effort(usual.steps) * usual.steps / 2000
    if model.localizer is not None:
        looks.from_labels(job, model, effort)
    if model.closeup is not None:
        sample = CloseUps(train, job.rendered_share, job.tire_label or 0, job.session.seed)
        fit(job.session, "close-up", model.closeup, sample, looks.scaled(CLOSE_UP_TUNING, effort))
    return _outcome(job, model, model.card.model)


def _from_imagenet(job: Job, architecture: Architecture | None, wanted: str) -> Outcome:
    if architecture is None:
        raise UsageError(f"--model {job.model}: this recipe trains {wanted}.")
    if job.choices.grown:
        if not architecture.trunk.startswith("resnet101"):
            raise UsageError("--grown is for r101 and r101-c4.")
        architecture = replace(architecture, trunk="resnet50.a1_in1k", grown=True)
    architecture = replace(
        architecture, short_side_px=job.choices.short_side_px or architecture.short_side_px
    )
    model = build(Card(str(job.model), job.classes, architecture), imagenet=True)
    _fit_detector(job, model, job.schedule(THESIS))
    return _outcome(job, model, "ImageNet", judge_train=True)


def thesis(job: Job) -> Outcome:
    c4 = {name: each for name, each in DETECTORS.items() if each.channels is None}
    return _from_imagenet(job, c4.get(str(job.model)), " or ".join(c4))


def fpn(job: Job) -> Outcome:
    return _from_imagenet(job, PAPER_FPN.get(str(job.model)), " or ".join(PAPER_FPN))

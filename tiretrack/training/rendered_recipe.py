"""The recipe of the shipped weights: rendered tires on footage that holds no real ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiretrack.boxes import sizes
from tiretrack.errors import UsageError
from tiretrack.models.architectures import DETECTORS
from tiretrack.models.cards import Card
from tiretrack.models.closeup import CloseUp
from tiretrack.models.inference import TorchDetector
from tiretrack.models.localizer import RingLocalizer
from tiretrack.models.registry import find
from tiretrack.models.weights import Model, build, load_model
from tiretrack.training import harvest, localizers, looks, probes, validation
from tiretrack.training.closeups import CloseUps, reordered
from tiretrack.training.crops import Crops
from tiretrack.training.harvest import Cutting
from tiretrack.training.job import Job, Outcome
from tiretrack.training.loop import Schedule, fit
from tiretrack.training.mining import mine
from tiretrack.training.pictures import Picture
from tiretrack.training.twins import Steadied, TwinCloseUps

MOBILE_ROUNDS = tuple(Schedule(steps, 8, 1.4e-3, trunk_rate=0.3) for steps in (800, 2000, 3400, 18_000))
"""False alarms are mined before each round but the first."""
HARDEST_ROUND, HARDEST = Schedule(3000, 8, 4e-4, trunk_rate=0.3), 12
"""A last one on each picture's few worst, such as manhole covers, which are otherwise too seldom seen."""
LOOK_SHAPES, LOOK_SCENES = Schedule(8000, 32, 1.5e-3), 3000
CLOSE_UP_ROUNDS = (
    Schedule(5000, 16, 1.5e-3, trunk_rate=0.3),
    Schedule(22_000, 16, 1.3e-3, warm_up=0.01, trunk_rate=0.3),
)
"""For the second, the detector's false alarms are put in the order in which they fool the close-up."""
STEADYING = Schedule(26_000, 8, 7e-4, warm_up=0.01, trunk_rate=0.3)
"""A last one, on pairs of crops."""
RESNETS = {"r50": Schedule(2400, 8, 1.2e-3), "r101": Schedule(1200, 8, 6e-4)}
GROWN_ROUNDS = (Schedule(2200, 8, 8e-4), Schedule(3400, 8, 7e-4, trunk_rate=16))
"""Further ones for `r101`, on its own false alarms. At the common rate its grown blocks hardly leave zero."""
LOCALIZER = replace(localizers.SOURCE, steps=6000, rate=3e-4, cuts=None, warm_up=0.03)
RENDERED_SHARE = 0.8


def _false_alarms(job: Job, pictures: Sequence[Picture], most: int, seed: int) -> list[Cutting]:
    def cut(index: int) -> list[Cutting]:
        rng, boxes = np.random.default_rng([job.session.seed, seed, index]), pictures[index].false_alarms
        boxes = boxes[sizes(boxes).max(axis=1) >= 0.8 * harvest.DIAMETER_PX[0]][:most]
        return [harvest.from_false_alarm(rng, pictures[index], box, 0) for box in boxes]

    return looks.gathered(job, "cutting false alarms", len(pictures), cut)


def _worst(pictures: Sequence[Picture], most: int = 150) -> list[Picture]:
    return [replace(each, false_alarms=each.false_alarms[:most]) for each in pictures]


def _merged(mined: Sequence[Picture], before: Sequence[Picture]) -> list[Picture]:
    return [
        replace(new, false_alarms=np.concatenate([new.false_alarms, old.false_alarms[:50]]))
        for new, old in zip(_worst(mined), before, strict=True)
    ]


def _round(job: Job, usual: Schedule, effort: float) -> Schedule:
    """The user's batch and rate, with the steps in proportion to the main stage's."""
    return replace(job.schedule(usual), steps=looks.scaled(usual, effort).steps)


def _second_look(job: Job, model: Model, effort: float) -> None:
    """Its trunk stays as ImageNet left it."""
    network = model.localizer
    assert isinstance(network, RingLocalizer)
    detector, schedule = TorchDetector(model, job.session.device), looks.scaled(LOOK_SHAPES, effort)
    mined = mine(detector, job.split.train, job.session.seed + 11, job.session.progress)
    ground = _false_alarms(job, mined, 1 + int(effort * LOOK_SCENES / 9), 1)
    pasted = looks.rendered(job, detector, _worst(mined), effort * LOOK_SCENES, 1)
    (_, tires), (_, wrong) = looks.balanced(pasted, 1, 0)
    decoys, misframed = ([each for each in wrong if each.misframed == side] for side in (False, True))
    probes.fit_presence(job.session, network, [(0.4, tires), (0.25, decoys), (0.35, ground)])
    network.presence.requires_grad_(False)
    mix = [(0.75, tires), (0.25, misframed)]
    looks.fit_windows(job, "second look", network, mix, schedule, frozen_stages=looks.ALL_STAGES)


def _close_up(job: Job, model: Model, effort: float) -> CloseUp:
    session, network = job.session, CloseUp(len(job.classes), model.detector)
    pictures = mine(
        TorchDetector(model, session.device), job.split.train, session.seed + 12, session.progress
    )
    for number, usual in enumerate(CLOSE_UP_ROUNDS, 1):
        pictures = reordered(session, network, pictures) if number > 1 else pictures
        sample = CloseUps(pictures, 0.88, 0, session.seed * 100 + 10 + number)
        fit(session, f"close-up {number}", network, sample, looks.scaled(usual, effort))
    twins = TwinCloseUps(CloseUps(pictures, 0.88, 0, sample.seed + 1))
    fit(session, "steadying", Steadied(network), twins, looks.scaled(STEADYING, effort))
    return network


def _mobile(job: Job) -> Model:
    model, session = (
        build(Card("mobile", job.classes, DETECTORS["mobile"], second_look=True), True),
        job.session,
    )
    assert model.detector is not None
    pictures, effort = job.split.train, job.effort(MOBILE_ROUNDS[-1].steps)
    for number, usual in enumerate((*MOBILE_ROUNDS, HARDEST_ROUND), 1):
        seed = session.seed * 100 + number
        if number > 1:
            mined = mine(TorchDetector(model, session.device), pictures, seed, session.progress)
            pictures = _worst(mined, HARDEST) if usual is HARDEST_ROUND else _merged(mined, pictures)
        schedule = _round(job, usual, effort)
        fit(session, f"detector {number}", model.detector, Crops(pictures, RENDERED_SHARE, 0, seed), schedule)
    _second_look(job, model, effort)
    return replace(model, closeup=_close_up(job, model, effort))


def _resnet(job: Job, mobile: Model) -> Model:
    """It learns from the false alarms of `mobile`, which are quicker to mine, and borrows both its looks."""
    name, session = str(job.model), job.session
    model = build(Card(name, job.classes, DETECTORS[name], second_look=True), True)
    assert model.detector is not None
    if DETECTORS[name].grown and (start := load_model(find("r50")).detector):
        model.detector.load_state_dict(start.state_dict(), strict=False)
    seed = session.seed * 100 + int(name[1:])
    pictures = _worst(mine(TorchDetector(mobile, session.device), job.split.train, seed, session.progress))
    crops = Crops(pictures, RENDERED_SHARE, 0, seed)
    fit(session, "detector", model.detector, crops, job.schedule(RESNETS[name]))
    if DETECTORS[name].grown:
        own = mine(TorchDetector(model, session.device), pictures, seed + 1, session.progress, scales=2)
        pictures = _merged(own, pictures)
        for number, usual in enumerate(GROWN_ROUNDS, 2):
            crops = Crops(pictures, RENDERED_SHARE, 0, seed + number - 1, DETECTORS[name].zoom)
            schedule = _round(job, usual, job.effort(RESNETS[name].steps))
            fit(session, f"detector {number}", model.detector, crops, schedule)
    return replace(model, localizer=mobile.localizer, closeup=mobile.closeup)


def _localizer(job: Job, mobile: Model, trained_on: str) -> Outcome:
    """It learns from the false alarms of `mobile`."""
    model, schedule = build(Card("localizer", job.classes, None), True), job.schedule(LOCALIZER)
    detector, session = TorchDetector(mobile, job.session.device), job.session
    train, val = (
        mine(detector, part, session.seed + 20, session.progress) for part in (job.split.train, job.split.val)
    )
    mix = [
        *looks.balanced(looks.rendered(job, detector, _worst(train), 2 * schedule.steps, 20), 0.625, 0.4),
        (0.375, _false_alarms(job, train, 1 + schedule.steps // 8, 20)),
    ]
    held = looks.rendered(job, detector, _worst(val), schedule.steps / 6, 21) + _false_alarms(
        job, val, 1 + schedule.steps // 20, 21
    )
    return localizers.on_crops(
        job, model, mix, schedule, {"validation": localizers.held_out_windows(held)}, trained_on
    )


def from_footage(job: Job) -> Outcome:
    trained_on = f"rendered tires and look-alikes on {len(job.split.train)} real pictures without tires"
    if job.model == "localizer":
        return _localizer(job, load_model(find("mobile")), trained_on)
    if job.model not in ("mobile", *RESNETS):
        raise UsageError(f"--model {job.model}: this recipe trains mobile, r50, r101 or localizer.")
    model = _mobile(job) if job.model == "mobile" else _resnet(job, load_model(find("mobile")))
    validation.set_threshold(model, validation.quiet_threshold(job.session, model, job.split.val))
    return Outcome(model, trained_on)

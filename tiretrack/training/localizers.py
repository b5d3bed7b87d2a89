"""The recipes for the localizer."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from tiretrack.boxes import as_boxes, clip, sizes
from tiretrack.errors import UsageError
from tiretrack.media.photo import write_photo
from tiretrack.models import windows
from tiretrack.models.cards import Card
from tiretrack.models.inference import TorchDetector
from tiretrack.models.localizer import LOCALIZER_PX, Window
from tiretrack.models.registry import find
from tiretrack.models.second_look import SecondLook
from tiretrack.models.weights import Model, build, load_model
from tiretrack.scoring.presence import PresenceMetrics, drawn, presence_metrics
from tiretrack.training import looks
from tiretrack.training.harvest import Cutting
from tiretrack.training.job import Job, Outcome
from tiretrack.training.loop import Row, Schedule, fit
from tiretrack.training.pictures import Picture
from tiretrack.training.start import adapted

SOURCE = Schedule(1000, 32, 1e-4, "adam", 0, cuts=(), warm_up=0)
POSITIVE_SHARE = 0.25
VOC_EPOCHS = 10
MOST_JUDGED = 2000
DRAWN = (3, 4)


def _answers(job: Job, model: Model, shown: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
    assert model.localizer is not None
    logits, boxes = SecondLook(model.localizer, job.session.device).opinions(
        [each.image.numpy() for each in shown]
    )
    return torch.from_numpy(
        logits[np.arange(len(shown)), [each.label for each in shown]]
    ).sigmoid().numpy(), boxes


def judged(job: Job, model: Model, shown: Sequence[Window]) -> PresenceMetrics:
    scores, boxes = _answers(job, model, shown)
    present, truth = (
        np.array([each.present == 1 for each in shown]),
        as_boxes([each.box.numpy() for each in shown]),
    )
    return presence_metrics(present, truth, scores >= model.card.threshold, boxes)


def _check(job: Job, model: Model, shown: Sequence[Window]) -> Row:
    metrics = asdict(judged(job, model, shown))
    return {name: metrics[name] for name in ("f1", "mean_iou")}


def _outcome(job: Job, model: Model, trained_on: str, held_out: dict[str, list[Window]]) -> Outcome:
    presence = {part: judged(job, model, shown) for part, shown in held_out.items() if shown}
    examples = sorted(held_out["validation"], key=lambda each: -each.present)[: math.prod(DRAWN)]
    return Outcome(model, trained_on, presence=presence, examples=examples)


def draw(outcome: Outcome, job: Job, path: Path) -> Path:
    """Held-out windows, with truth in blue and the prediction in red."""
    cells = [
        drawn(
            each.image.numpy(),
            as_boxes(each.box)[: int(each.present)],
            as_boxes(box),
            score,
            outcome.model.card.threshold,
        )
        for each, score, box in zip(
            outcome.examples, *_answers(job, outcome.model, outcome.examples), strict=True
        )
    ]
    cells += [np.zeros_like(cells[0])] * (-len(cells) % DRAWN[1])
    write_photo(
        path,
        np.vstack([np.hstack(cells[start : start + DRAWN[1]]) for start in range(0, len(cells), DRAWN[1])]),
    )
    return path


def held_out_windows(cuttings: Sequence[Cutting]) -> list[Window]:
    """At most three negatives for each positive, as in training."""
    rng = np.random.default_rng(0)
    (_, present), (_, absent) = looks.balanced(
        [cuttings[index] for index in rng.permutation(len(cuttings))], 1, 0
    )
    present = present[: int(MOST_JUDGED * POSITIVE_SHARE)]
    return [each.window(LOCALIZER_PX) for each in (*present, *absent[: 3 * max(len(present), 1)])]


def on_crops(
    job: Job,
    model: Model,
    mix: looks.Mix,
    schedule: Schedule,
    held_out: dict[str, list[Window]],
    trained_on: str,
) -> Outcome:
    assert model.localizer is not None
    few = held_out["validation"][::4]
    looks.fit_windows(
        job, "localizer", model.localizer, mix, schedule, (lambda: _check(job, model, few)) if few else None
    )
    return _outcome(job, model, trained_on, held_out)


def fine_tune(job: Job) -> Outcome:
    model, schedule = adapted(job.model, job.classes), job.schedule(SOURCE)
    model.card = replace(model.card, whole_images=False)
    detector = TorchDetector(load_model(find("mobile")), job.session.device)
    held_out = {
        part: held_out_windows(looks.labelled(job, detector, pictures))
        for part, pictures in (("validation", job.split.val), ("test", job.split.test))
    }
    mix = looks.labelled_mix(job, detector, schedule.steps, POSITIVE_SHARE)
    return on_crops(
        job, model, mix, schedule, held_out, f"crops of {len(job.split.train)} frames, from localizer"
    )


def _central(picture: Picture) -> Window:
    frame = windows.central(picture.image.shape[1], picture.image.shape[0], cropped=True)
    box = clip(windows.into(picture.boxes, frame), 1, 1)
    box = box[(sizes(box) > 0).all(axis=1)]
    image = windows.cut(picture.image, frame[0], LOCALIZER_PX)
    return Window(torch.from_numpy(image), len(box), 0, torch.from_numpy(box.sum(axis=0)))


@dataclass(frozen=True)
class _WholeImages:
    present: Sequence[Picture]
    absent: Sequence[Picture]
    seed: int

    def __call__(self, index: int) -> Window:
        rng = np.random.default_rng([self.seed, index])
        group = self.present if rng.random() < POSITIVE_SHARE or not self.absent else self.absent
        return _central(group[int(rng.integers(len(group)))])


def voc(job: Job) -> Outcome:
    """The source's experiment: centre crops of whole images with at most one object of one class."""
    if len(job.classes) > 1:
        raise UsageError(f"--recipe voc learns one class. Name it, as in --classes {job.classes[0]}.")
    model, train = (
        build(Card("localizer", job.classes, None, whole_images=True), imagenet=True),
        job.split.train,
    )
    assert model.localizer is not None
    model.localizer.box_beta = 1.0
    held_out = {
        "validation": [_central(each) for each in job.split.val],
        "test": [_central(each) for each in job.split.test],
    }
    sample = _WholeImages(
        [each for each in train if len(each.boxes)],
        [each for each in train if not len(each.boxes)],
        job.session.seed,
    )
    schedule = job.schedule(
        replace(SOURCE, steps=VOC_EPOCHS * math.ceil(len(train) / SOURCE.batch), checks=VOC_EPOCHS)
    )
    fit(
        job.session,
        "localizer",
        model.localizer,
        sample,
        schedule,
        lambda: _check(job, model, held_out["validation"]),
        "mean_iou",
    )
    return _outcome(job, model, f"{len(train)} whole images, from ImageNet", held_out)

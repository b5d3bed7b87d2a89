"""Learning from a review. Only the second look changes, as it needs no ground to be called empty."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from tiretrack.boxes import as_boxes, iou
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.models import windows
from tiretrack.models.inference import TorchDetector
from tiretrack.models.registry import find
from tiretrack.models.weights import Model, load_model
from tiretrack.report.reviews import ReviewedView, reviewed_views, unreviewed_views
from tiretrack.training import looks, validation
from tiretrack.training.harvest import Cutting
from tiretrack.training.job import Job, Outcome, Tally
from tiretrack.training.loop import Session
from tiretrack.training.mining import is_background
from tiretrack.training.pictures import Picture
from tiretrack.training.sources import stills
from tiretrack.training.split import Split

HELD_OUT_ONE_IN = 4
MOST_FRAMES_SEARCHED = 60


def _held_out(views: Sequence[ReviewedView], seed: int) -> set[int]:
    """A quarter of the confirmed and of the rejected objects, each with all its views."""
    held: set[int] = set()
    for confirmed in (True, False):
        objects = np.random.default_rng(seed).permutation(
            sorted({v.tire for v in views if v.confirmed == confirmed})
        )
        held.update(objects[2::HELD_OUT_ONE_IN].tolist())
    return held


def _pictures(
    views: Sequence[ReviewedView], others: Sequence[ReviewedView], classes: Sequence[str], session: Session
) -> list[Picture]:
    by_file: dict[Path, dict[int, list[ReviewedView]]] = defaultdict(lambda: defaultdict(list))
    for view in views:
        by_file[view.path][view.frame].append(view)
    unknown = defaultdict(list)
    for view in others:
        unknown[view.path, view.frame].append(view.box)
    found = []
    for path, frames in by_file.items():
        if not path.is_file():
            raise TiretrackError(
                f"{path}: the reviewed footage is no longer here. Put it back, or run `detect` again."
            )
        first = next(iter(frames.values()))[0]
        for frame, still in (
            stills(path, list(frames), session) if first.kind == "video" else {0: path}
        ).items():
            kept = [view for view in frames[frame] if view.confirmed]
            labels = np.array([classes.index(view.label) for view in kept], np.int64)
            rejected = as_boxes([view.box for view in frames[frame] if not view.confirmed])
            boxes, ignore = as_boxes([view.box for view in kept]), as_boxes(unknown[path, frame])
            found.append(Picture(first.source, frame, still, boxes, labels, ignore, rejected))
    return found


def pictures(folders: Sequence[Path], classes: Sequence[str], session: Session) -> Split:
    """Confirmed views are boxes, rejected ones false alarms, and unreviewed or held-out ones are ignored."""
    train, val = [], []
    for folder in folders:
        views, unknown = reviewed_views(folder), unreviewed_views(folder)
        if not views:
            raise TiretrackError(f"{folder}: its review neither confirms nor rejects any tire.")
        if strange := {view.label for view in views} - set(classes):
            raise UsageError(f"{folder}: has finds of {min(strange)}. Give the --model that made them.")
        held = _held_out(views, session.seed)
        learned, kept_back = (
            [view for view in views if (view.tire in held) == side] for side in (False, True)
        )
        train += _pictures(learned, [*unknown, *kept_back], classes, session)
        val += _pictures(kept_back, (), classes, session)
    note = (
        "A quarter of the reviewed finds are held out."
        if val
        else "Too few finds were reviewed to hold any out."
    )
    return Split(train, val, [], (note,))


def _as_reviewed(picture: Picture, label: int) -> list[Cutting]:
    return [
        *(
            Cutting.of(picture.image, box, 1, int(own))
            for box, own in zip(picture.boxes, picture.labels, strict=True)
        ),
        *(Cutting.of(picture.image, box, 0, label) for box in picture.false_alarms),
    ]


def _as_before(detector: TorchDetector, picture: Picture) -> list[Cutting]:
    """Candidates that nobody saw, with the old look's opinion as the target, so that it does not drift."""
    found = detector.candidates([picture.image], [None])[0]
    seen = np.concatenate([picture.occupied, picture.false_alarms])
    if not len(found := found[is_background(found.boxes, as_boxes([]), seen)][:24]):
        return []
    look = detector.look
    assert look is not None
    logits = look.opinions(windows.cuts(picture.image, windows.around(found.boxes), look.network.side_px))[0]
    opinions = (
        torch.from_numpy(logits[np.arange(len(found)), found.labels]).sigmoid().clamp(max=0.99).tolist()
    )
    return [
        Cutting.of(picture.image, *each)
        for each in zip(found.boxes, opinions, found.labels.tolist(), strict=True)
    ]


def _tally(job: Job, model: Model) -> Tally:
    shown, counts = _thinned(job.split.val), np.zeros((2, 2), int)
    for picture, found in zip(
        shown, validation.detections(job.session, model, shown, "judging"), strict=True
    ):
        boxes = found.boxes[found.scores >= model.card.threshold]
        for row, views in zip(counts, (picture.boxes, picture.false_alarms), strict=True):
            row += int((iou(views, boxes) >= 0.5).any(axis=1).sum()), len(views)
    return Tally(*counts.flatten().tolist())


def _thinned(frames: list[Picture]) -> list[Picture]:
    return frames[:: len(frames) // MOST_FRAMES_SEARCHED + 1]


def fine_tune(job: Job) -> Outcome:
    old, model, train = load_model(find(job.model)), load_model(find(job.model)), job.split.train
    if model.detector is None or model.localizer is None:
        raise UsageError(
            f"--model {job.model}: only mobile, r50, r101 and their descendants learn from a review."
        )
    detector, schedule, few = (
        TorchDetector(old, job.session.device),
        job.schedule(looks.FINE_TUNING),
        _thinned(train),
    )
    own = looks.gathered(
        job, "cutting windows", len(train), lambda index: _as_reviewed(train[index], job.tire_label or 0)
    )
    before = looks.gathered(
        job, "asking the old model", len(few), lambda index: _as_before(detector, few[index])
    )
    share = job.rendered_share and (job.choices.rendered or 0.5)
    grounds = [replace(each, false_alarms=as_boxes([])) for each in train]
    mix = [
        *looks.balanced(own, 0.7 * (1 - share), 0.5),
        (0.3 * (1 - share), before),
        *looks.balanced(looks.rendered(job, detector, grounds, share * schedule.steps * 2), share, 0.6),
    ]
    looks.fit_windows(job, "second look", model.localizer, mix, schedule, frozen_stages=looks.ALL_STAGES)
    reviews = {"old": _tally(job, old), "new": _tally(job, model)} if job.split.val else {}
    return Outcome(model, f"{len(own)} reviewed views, from {old.card.model}", reviews=reviews)

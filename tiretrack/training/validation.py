"""Judges a model on pictures that it did not learn from, and sets its threshold there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiretrack.boxes import MIN_SCORE, Detections
from tiretrack.labels import LabelledFrame
from tiretrack.models.inference import TorchDetector
from tiretrack.models.weights import Model
from tiretrack.scoring.metrics import Metrics, coco_metrics
from tiretrack.threads import mapped
from tiretrack.training.loop import Row, Session
from tiretrack.training.mining import is_background
from tiretrack.training.pictures import Picture

PICTURES_IN_A_CHECK = 16
FALSE_ALARMS_PER_FRAME = 0.3
FRAME_PX = 3840 * 2160
LOWEST_THRESHOLD = 0.6
"""Under this, rendered survey flights gain more false and doubled tires than true ones."""


def detections(
    session: Session, model: Model, pictures: Sequence[Picture], label: str | None
) -> list[Detections]:
    detector, found = TorchDetector(model, session.device), []
    for batch in mapped(lambda picture: detector([picture.image], [None]), pictures, detector.lanes):
        found += batch
        if label:
            session.progress(label, len(found), len(pictures))
    return found


def judged(session: Session, model: Model, pictures: Sequence[Picture], label: str | None = None) -> Metrics:
    truths = [
        LabelledFrame(each.source, each.frame, each.boxes, each.labels, ignore=each.ignore)
        for each in pictures
    ]
    return coco_metrics(truths, detections(session, model, pictures, label), model.card.threshold)


def check(session: Session, model: Model, pictures: Sequence[Picture]) -> Row:
    """A point on the curves, from a few pictures with objects and without any second look."""
    telling = [each for each in pictures if len(each.boxes)]
    if not (few := telling[:: -(-len(telling) // PICTURES_IN_A_CHECK) or 1]):
        return {}
    metrics = judged(session, replace(model, localizer=None, closeup=None), few)
    return {"AP": metrics.AP or 0, "AP50": metrics.AP50 or 0}


def set_threshold(model: Model, threshold: float) -> None:
    model.card = replace(model.card, threshold=round(float(np.clip(threshold, 2 * MIN_SCORE, 0.95)), 2))


def _quiet_score(session: Session, model: Model, ground: Sequence[Picture]) -> float:
    found = detections(session, model, ground, "setting the threshold")
    scores = np.concatenate(
        [
            each.scores[is_background(each.boxes, at.boxes, at.ignore)]
            for each, at in zip(found, ground, strict=True)
        ]
    )
    allowed = int(FALSE_ALARMS_PER_FRAME * sum(each.image.size / 3 for each in ground) / FRAME_PX)
    return float(np.sort(scores)[::-1][allowed:].max(initial=0)) + 0.005


def quiet_threshold(session: Session, model: Model, ground: Sequence[Picture]) -> float:
    """The lowest score, from `LOWEST_THRESHOLD` up, at which bare ground gives few enough false alarms.

    Each folder or video must be quiet on its own, so that empty countryside does not excuse a town.
    """
    sites = (
        [each for each in ground if each.path.parent == site]
        for site in {each.path.parent for each in ground}
    )
    return max(LOWEST_THRESHOLD, *(_quiet_score(session, model, site) for site in sites))

"""Scoring predictions files against labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiretrack.collector import collector_paused
from tiretrack.errors import UsageError
from tiretrack.files import StrPath
from tiretrack.labels import Labels, read_labels
from tiretrack.labels.names import shortened
from tiretrack.scoring.coverage import groups
from tiretrack.scoring.interval import ap_interval
from tiretrack.scoring.metrics import Metrics, Verdicts, judge, measure
from tiretrack.scoring.objects import ObjectScore, score_objects
from tiretrack.scoring.predictions import read_predictions
from tiretrack.scoring.record import read_record
from tiretrack.scoring.trial import Trial, natural, prepare

DEFAULT_THRESHOLD = 0.5
"""For predictions that come with no record of their model's own."""


@dataclass(frozen=True)
class Score:
    predictions: Path
    model: str | None
    images: int
    """How many frames and photos were judged."""
    boxes: int
    """How many labelled boxes they hold."""
    metrics: Metrics
    classes: Mapping[str, Metrics]
    videos: Mapping[str, Metrics]
    """Photos stand together, as "photos"."""
    objects: ObjectScore | None
    interval: tuple[float, float] | None
    """The 95% bootstrap interval on AP."""
    left_out: tuple[str, ...]
    """Labelled footage that was not examined."""
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        if self.objects is None:
            del fields["objects"]
        return {"predictions": str(fields.pop("predictions")), **fields.pop("metrics"), **fields}


def score(
    preds: StrPath | Sequence[StrPath],
    labels: StrPath,
    every: int | Sequence[int] = (),
    voc: bool = False,
    plots: StrPath | None = None,
    footage: Sequence[StrPath] = (),
    classes: Sequence[str] = (),
    threshold: float | None = None,
    interval: bool = False,
) -> list[Score]:
    """Judge each predictions file against the labels. With `voc`, AP50 is the 11-point figure.

    Several files always get an `interval` on AP. `plots` is a folder for the curves and for the gallery of
    errors, which needs the footage: that which the record names, that near the labels, or `footage`.
    """
    paths = [Path(preds)] if isinstance(preds, str | os.PathLike) else [Path(path) for path in preds]
    every = [every] if isinstance(every, int) else every
    if not paths or any(step < 1 for step in every):
        raise UsageError("Give at least one predictions file, and steps of 1 or more.")
    for place in map(Path, footage):
        if not place.exists():
            raise UsageError(f"{place}: no such footage.")
    with collector_paused():
        records = [read_record(path) if path.is_file() else None for path in paths]
        truth = read_labels(
            Path(labels),
            [*map(Path, footage), *(path for record in records if record for path in record.footage())],
            {one.source: one.size for record in records if record for one in record.sources if one.size},
        )
        trials = [
            prepare(read_predictions(path, truth), record, truth, every, classes)
            for path, record in zip(paths, records, strict=True)
        ]
        judged = [(trial, judge(trial.truth, trial.found)) for trial in trials]
        scores = [
            _summed_up(path, trial, verdicts, truth, threshold, voc, interval or len(paths) > 1)
            for path, (trial, verdicts) in zip(paths, judged, strict=True)
        ]

    notes = list(truth.notes)
    if len({(tuple(c.name for c in t.clips), t.frame_of.tobytes(), t.classes) for t in trials}) > 1:
        notes.append(
            "The files were judged on different frames or classes. --every and --classes even that out."
        )
    if plots is not None:
        from tiretrack.scoring.plots import write_plots

        thresholds = [one.metrics.at_threshold.threshold for one in scores]
        notes += write_plots(Path(plots), column_names(paths), judged, thresholds)
    return [replace(one, notes=(*one.notes, *notes)) for one in scores]


def column_names(paths: Sequence[Path]) -> list[str]:
    return shortened([path.as_posix() for path in paths])


def _summed_up(
    path: Path,
    trial: Trial,
    verdicts: Verdicts,
    labels: Labels,
    asked: float | None,
    voc: bool,
    interval: bool,
) -> Score:
    own = trial.record.threshold if trial.record else DEFAULT_THRESHOLD
    threshold = own if asked is None else asked
    ranks = _tie_ranks(trial, labels)
    truth = replace(trial.truth, frames=ranks[trial.truth.frames])
    found = replace(trial.found, frames=ranks[trial.found.frames])
    whole = measure(truth, found, verdicts, threshold, voc)

    def by(
        names: Sequence[str], of_truth: NDArray[np.int64], of_found: NDArray[np.int64]
    ) -> dict[str, Metrics]:
        if len(names) == 1:
            return {names[0]: whole}
        parts = zip(names, groups(of_truth, len(names)), groups(of_found, len(names)), strict=True)
        return {name: measure(truth[t], found[f], verdicts[f], threshold, voc) for name, t, f in parts}

    titles = shortened([clip.name or "video" if clip.kind == "video" else "photos" for clip in trial.clips])
    videos = {title: number for number, title in enumerate(dict.fromkeys(titles))}
    video_of = np.array([videos[title] for title in titles])[trial.clip_of]
    return Score(
        predictions=path,
        model=trial.record.model if trial.record else None,
        images=len(trial.frame_of),
        boxes=int((~truth.crowd).sum()),
        metrics=whole,
        classes=by(trial.classes, truth.labels, found.labels),
        videos=by(list(videos), video_of[trial.truth.frames], video_of[trial.found.frames]),
        objects=score_objects(trial) if trial.tracked else None,
        interval=ap_interval(trial, verdicts) if interval else None,
        left_out=trial.left_out,
        notes=tuple(f"{path}: {note}" for note in trial.notes),
    )


def _tie_ranks(trial: Trial, labels: Labels) -> NDArray[np.int64]:
    """The order of the pictures among equal scores. For pycocotools it is that of their COCO ids."""
    ids = sorted(labels.image_ids, key=natural if all(map(str.isdecimal, labels.image_ids)) else str)
    ranks = {
        (name, frame or 0): rank for rank, (name, frame) in enumerate(map(labels.image_ids.__getitem__, ids))
    }
    if not ranks:
        return np.arange(len(trial.frame_of))
    pictures = zip(trial.clip_of.tolist(), trial.frame_of.tolist(), strict=True)
    return np.array(
        [
            ranks.get((trial.clips[clip].name, frame), len(ranks) + n)
            for n, (clip, frame) in enumerate(pictures)
        ]
    )

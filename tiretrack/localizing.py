"""`localize`: the single-object localizer alone, on whole pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from tiretrack import files
from tiretrack.boxes import Boxes, as_boxes, clip
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.labels import Labels, read_labels
from tiretrack.media.inputs import find_footage, is_video, output_stems, source_names
from tiretrack.media.photo import read_photo, write_photo
from tiretrack.models import windows
from tiretrack.models.cards import read_card
from tiretrack.models.registry import find
from tiretrack.models.scores import sigmoid
from tiretrack.models.startup import import_torch
from tiretrack.progress import Progress, silent
from tiretrack.scoring.presence import PICTURE_PX, PresenceMetrics, drawn, presence_metrics


@dataclass(frozen=True)
class Sighting:
    source: str
    present: bool
    score: float
    box: tuple[float, ...]


@dataclass(frozen=True)
class Localized:
    label: str
    sightings: tuple[Sighting, ...]
    metrics: PresenceMetrics | None
    pictures: Path | None
    """The folder of pictures with truth in blue and the prediction in red."""
    unjudged: tuple[str, ...]
    """Pictures that the labels lack, or that hold more than one object."""
    failed: tuple[str, ...]


def _truth(labels: Labels, name: str, path: Path, label: str) -> Boxes | None:
    if (one := labels.clip_for(name, path.as_posix())) is None:
        return None
    frame = one.at(0)
    boxes = frame.boxes[[labels.classes[index] == label for index in frame.labels]]
    return as_boxes(boxes) if len(boxes) <= 1 else None


def localize(
    images: files.StrPath | Sequence[files.StrPath],
    labels: files.StrPath | None = None,
    *,
    model: str | Path = "localizer",
    out: files.StrPath = "localized",
    device: str = "auto",
    progress: Progress = silent,
) -> Localized:
    """Say of each picture whether the object is there, and where. With labels, judge and draw the answers."""
    card = read_card(weights := find(model))
    if card.architecture is not None:
        raise UsageError(f"--model {model}: this is a detector. Use it with `tiretrack detect`.")
    found = find_footage([images] if isinstance(images, str | PathLike) else images)
    if not (names := source_names(path for path in found if not is_video(path))):
        raise UsageError("Found no picture. For a video, use `tiretrack detect --localize`.")
    known = read_labels(Path(labels)) if labels else None

    import_torch()
    from tiretrack.models.devices import choose_device, fastest_dtype
    from tiretrack.models.quick import ready
    from tiretrack.models.weights import load_model

    place, network = choose_device(device), load_model(weights).localizer
    assert network is not None
    network = ready(network, place, fastest_dtype(place))
    folder, stems = files.unused(Path(out)), output_stems(names.values())
    sightings, unjudged, failed, rows = [], [], [], []
    for done, (path, name) in enumerate(sorted(names.items()), 1):
        progress("localizing", done, len(names))
        try:
            image = read_photo(path)
        except TiretrackError as error:
            failed.append(str(error))
            continue
        frame = windows.central(image.shape[1], image.shape[0], card.whole_images)
        logits, shares = network.look([windows.cut(image, frame[0], network.side_px)])
        score = float(sigmoid(logits[0, 0].clip(-30, 30)))
        box = clip(windows.out_of(shares, frame), image.shape[1], image.shape[0])
        sightings.append(Sighting(name, score >= card.threshold, score, tuple(box[0].tolist())))
        if known is None:
            continue
        if (truth := _truth(known, name, path, card.classes[0])) is None:
            unjudged.append(name)
            continue
        truth = clip(windows.into(truth, frame), 1, 1)
        rows.append((len(truth) > 0, truth.sum(axis=0), score >= card.threshold, shares[0]))
        window = windows.cut(image, frame[0], PICTURE_PX)
        write_photo(folder / f"{stems[name]}.jpg", drawn(window, truth, shares, score, card.threshold))
    if known is not None and sightings and not rows:
        raise TiretrackError(
            f"{known.path}: labels none of the pictures with at most one {card.classes[0]}. "
            f"It has names like {known.clips[0].name}, and the pictures like {sightings[0].source}."
        )
    metrics = presence_metrics(*(np.array(column) for column in zip(*rows, strict=True))) if rows else None
    pictures = folder if rows else None
    return Localized(card.classes[0], tuple(sightings), metrics, pictures, tuple(unjudged), tuple(failed))

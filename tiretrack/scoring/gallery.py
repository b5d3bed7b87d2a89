"""A sheet of the worst false alarms and misses, cut from the footage."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageDraw, ImageFont

from tiretrack.boxes import Image
from tiretrack.errors import TiretrackError
from tiretrack.files import atomic
from tiretrack.labels.types import NO_TRACK, Clip, Truth
from tiretrack.media.photo import read_photo
from tiretrack.media.video import Video
from tiretrack.scoring.metrics import Found, Verdicts
from tiretrack.scoring.trial import Trial

EACH = 18
"""How many false alarms are shown, and how many misses."""

_COLUMNS, _SIDE, _CAPTION, _MARGIN = 6, 256, 40, 6
_BLUE, _RED, _GREY = "#1e6bff", "#ff2020", "#bbbbbb"


@dataclass(frozen=True)
class _Error:
    title: str
    picture: int
    box: NDArray[np.float64]


def write_gallery(path: Path, trial: Trial, verdicts: Verdicts, threshold: float) -> list[str]:
    """Returns notes on what could not be shown."""
    pictures = zip(trial.clip_of.tolist(), trial.frame_of.tolist(), strict=True)
    at_hand = np.array(
        [bool(trial.clips[clip].video) or frame in trial.clips[clip].images for clip, frame in pictures]
    )
    if not at_hand.any():
        return ["No gallery of errors, as the footage was not found. Name it with --footage."]
    notes = (
        []
        if at_hand.all()
        else ["The gallery leaves out footage that was not found. Name it with --footage."]
    )
    errors = _worst(trial, verdicts, threshold, at_hand)

    wanted: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, error in enumerate(errors):
        wanted[int(trial.clip_of[error.picture])][int(trial.frame_of[error.picture])].append(number)
    cards = {}
    for clip, frames in wanted.items():
        try:
            for frame, image in _pictures(trial.clips[clip], sorted(frames)):
                cards.update({number: _card(image, errors[number], trial) for number in frames[frame]})
        except TiretrackError as failure:
            notes.append(f"Not in the gallery: {failure}")

    width, height = _SIDE + _MARGIN, _SIDE + _CAPTION + _MARGIN
    rows = -(-len(cards) // _COLUMNS)
    sheet = PIL.Image.new("RGB", (_COLUMNS * width + _MARGIN, _CAPTION + rows * height), "white")
    heading = (
        f"Labels in blue, predictions in red, ignored regions in grey. Threshold {threshold:g}, IoU 0.5."
    )
    _write(
        ImageDraw.Draw(sheet), (_MARGIN, 10), heading + ("" if errors else " No false alarm and no miss."), 17
    )
    for place, number in enumerate(sorted(cards)):
        sheet.paste(
            cards[number], (_MARGIN + place % _COLUMNS * width, _CAPTION + place // _COLUMNS * height)
        )
    with atomic(path) as partial:
        sheet.save(partial, quality=92, subsampling=0)
    return notes


def _worst(trial: Trial, verdicts: Verdicts, threshold: float, at_hand: NDArray[np.bool_]) -> list[_Error]:
    """The most confident false alarms, which may be unlabelled tires, then the misses that scored least."""
    truth, found = trial.truth, trial.found
    wrong = np.flatnonzero(verdicts.wrong[:, 0] & (found.scores >= threshold) & at_hand[found.frames])
    wrong = wrong[np.argsort(-found.scores[wrong], kind="stable")]
    scored = np.full(len(truth), -np.inf)
    scored[verdicts.truth_rows[verdicts.right[:, 0]]] = found.scores[verdicts.right[:, 0]]
    missed = np.flatnonzero((scored < threshold) & ~truth.crowd & at_hand[truth.frames])
    missed = missed[np.lexsort((-truth.areas[missed], scored[missed]))]
    return [
        _Error(
            f"False alarm: {trial.classes[found.labels[row]]} {found.scores[row]:.2f}",
            found.frames[row],
            found.boxes[row],
        )
        for row in _varied(trial, found, wrong)
    ] + [
        _Error(
            f"Missed: {trial.classes[truth.labels[row]]}"
            + f", scored {scored[row]:.2f}" * bool(scored[row] > -np.inf),
            truth.frames[row],
            truth.boxes[row],
        )
        for row in _varied(trial, truth, missed)
    ]


def _varied(trial: Trial, boxes: Truth | Found, rows: NDArray[np.int64]) -> list[int]:
    """The first rows, with one for each track, so that one object cannot fill the sheet."""
    chosen: dict[tuple[int, int], int] = {}
    for row in rows.tolist():
        track = -1 - row if boxes.tracks[row] == NO_TRACK else boxes.tracks[row]
        chosen.setdefault((trial.clip_of[boxes.frames[row]], track), row)
        if len(chosen) == EACH:
            break
    return list(chosen.values())


def _pictures(clip: Clip, frames: list[int]) -> Iterator[tuple[int, Image]]:
    yield from ((frame, read_photo(clip.images[frame])) for frame in frames if frame in clip.images)
    if clip.video and (rest := [frame for frame in frames if frame not in clip.images]):
        with Video(clip.video) as video:
            yield from ((frame.index, frame.image) for frame in video.frames(rest))


def _card(image: Image, error: _Error, trial: Trial) -> PIL.Image.Image:
    side = round(min(max(3 * (error.box[2:] - error.box[:2]).max(), 96), max(image.shape)))
    centre = (error.box[:2] + error.box[2:]) / 2
    left, top = (
        (centre - side / 2).clip(0, np.maximum(np.array(image.shape[1::-1]) - side, 0)).astype(int).tolist()
    )
    crop = (
        PIL.Image.fromarray(image[top : top + side, left : left + side])
        .crop((0, 0, side, side))
        .resize((_SIDE, _SIDE))
    )
    draw = ImageDraw.Draw(crop)

    def placed(box: NDArray[np.float64]) -> list[float]:
        return list((box - [left, top, left, top]) * _SIDE / side)

    truth = trial.truth[trial.truth.frames == error.picture]
    found = trial.found[trial.found.frames == error.picture]
    for box, crowd in zip(truth.boxes, truth.crowd, strict=True):
        draw.rectangle(placed(box), outline=_GREY if crowd else _BLUE, width=3)
    for box, score in sorted(zip(found.boxes, found.scores, strict=True), key=lambda pair: pair[1]):
        x1, y1, x2, y2 = placed(box)
        if x2 > 0 and y2 > 0 and x1 < _SIDE and y1 < _SIDE:
            draw.rectangle([x1, y1, x2, y2], outline=_RED, width=2)
            x, y = np.clip(x1, 0, _SIDE - 32), max(y1 - 16, 0)
            draw.rectangle([x, y, x + 32, y + 16], _RED)
            _write(draw, (x + 2, y), f"{score:.2f}", 14, "white")

    card = PIL.Image.new("RGB", (_SIDE, _SIDE + _CAPTION), "white")
    card.paste(crop)
    clip = trial.clips[trial.clip_of[error.picture]]
    where = clip.name + (f", frame {trial.frame_of[error.picture]}" if clip.kind == "video" else "")
    _write(ImageDraw.Draw(card), (0, _SIDE + 2), error.title, 15)
    _write(ImageDraw.Draw(card), (0, _SIDE + 21), where if len(where) < 40 else "..." + where[-36:], 12)
    return card


def _write(
    draw: ImageDraw.ImageDraw, at: tuple[float, float], text: str, size: int, colour: str = "black"
) -> None:
    # Pillow's own font has few accented letters.
    letters = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode()
    draw.text(at, letters, colour, ImageFont.load_default(size))

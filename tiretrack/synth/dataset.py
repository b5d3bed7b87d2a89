"""`synth`: labelled tires rendered onto the user's own footage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path

import numpy as np

from tiretrack import files
from tiretrack.boxes import Image, as_boxes, sizes
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.labels import LabelledFrame
from tiretrack.labels.writers import coco_text
from tiretrack.media.inputs import find_footage, is_video, source_names
from tiretrack.media.photo import read_photo, write_photo
from tiretrack.media.video import Video
from tiretrack.progress import Progress, silent
from tiretrack.synth.scenes import Stock, compose, resolution_for
from tiretrack.synth.solids import log_uniform

MOST_FRAMES = 200


@dataclass(frozen=True)
class Rendered:
    labels: Path
    images: int
    tires: int
    doubted: int
    """Finds in the footage itself, which may be real tires and are marked as regions to ignore."""


def spread(footage: Sequence[Path], most: int = MOST_FRAMES) -> list[tuple[Path, int]]:
    """Photos, and every 30th frame of videos, thinned evenly to at most `most`."""
    shots = []
    for path in footage:
        if is_video(path):
            with Video(path) as video:
                shots += [(path, frame) for frame in range(0, video.frame_count, 30)]
        else:
            shots.append((path, 0))
    if not shots:
        raise TiretrackError(
            "Found no video or photo to use as ground. Name files, or folders that hold them."
        )
    return [
        shots[index] for index in np.linspace(0, len(shots) - 1, min(most, len(shots))).round().astype(int)
    ]


def _grounds(shots: list[tuple[Path, int]]) -> Iterator[tuple[Path, Image]]:
    for path, group in groupby(shots, lambda shot: shot[0]):
        if is_video(path):
            with Video(path) as video:
                yield from ((path, frame.image) for frame in video.frames([index for _, index in group]))
        else:
            yield path, read_photo(path)


def synth(
    backgrounds: files.StrPath | Sequence[files.StrPath],
    out: files.StrPath,
    *,
    count: int = 200,
    side_px: int = 1024,
    tire_px: tuple[float, float] = (25, 120),
    seed: int = 0,
    model: str | Path | None = "mobile",
    progress: Progress = silent,
) -> Rendered:
    """Write `count` pictures and their gt.json. What `model` finds in the bare footage is to be ignored."""
    from tiretrack.models.registry import describe, load_detector

    if not 8 <= tire_px[0] <= tire_px[1] <= 600:
        raise UsageError(
            f"--tire-px {tire_px[0]:g} {tire_px[1]:g}: give the smallest and largest size, from 8 to 600."
        )
    if (folder := Path(out)).is_file() or any(each.name != files.MARKER for each in folder.glob("*")):
        raise UsageError(f"--out {folder}: is not empty. Give a new folder.")
    footage = find_footage([backgrounds] if isinstance(backgrounds, str | PathLike) else backgrounds)
    shots, names = spread(footage, min(count, MOST_FRAMES)), source_names(footage)
    detector, threshold = (load_detector(model), describe(model).threshold) if model else (None, 0)
    files.mark(files.make_folder(folder))
    frames, doubted = [], 0
    for place, (path, ground) in enumerate(_grounds(shots)):
        for index in range(place, count, len(shots)):
            rng = np.random.default_rng([seed, index])
            y, x = (int(rng.integers(max(1, side - side_px))) for side in ground.shape[:2])
            patch, real = ground[y : y + side_px, x : x + side_px], as_boxes([])
            if detector is not None:
                found = detector([patch], [None])[0]
                real = found.boxes[found.scores >= threshold / 2]
            diameter = log_uniform(rng, *tire_px)
            room = min(8, min(patch.shape[:2]) / diameter / 3)
            stock = Stock(seed, index * 4, 12, resolution_for(tire_px[1]))
            scene = compose(
                rng, patch, stock, diameter, rng.poisson(room), rng.poisson(room), real, harshness=0.5
            )
            ignore = np.concatenate([real, scene.boxes[scene.ignored]])
            boxes, ignore = scene.boxes[~scene.ignored], ignore[(sizes(ignore) >= 1).all(axis=1)]
            # One folder for each video or folder of photos, so that `train` holds out whole ones.
            home = Path(names[path]).with_suffix("") if is_video(path) else Path(path.parent.name or "photos")
            name = f"{home.as_posix()}/rendered-{index:05}.jpg"
            write_photo(folder / name, scene.image)
            labels, ignored = (np.zeros(len(each), np.int64) for each in (boxes, ignore))
            size = (patch.shape[1], patch.shape[0])
            frames.append((name, LabelledFrame(name, 0, boxes, labels, None, ignore, ignored, size)))
            doubted += len(real)
            progress("rendering", len(frames), count)
    files.write_text(folder / "gt.json", coco_text(frames, ("tire",)))
    return Rendered(folder / "gt.json", len(frames), sum(len(frame.boxes) for _, frame in frames), doubted)

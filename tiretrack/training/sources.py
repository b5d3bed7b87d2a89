"""From what the user names (labels, or bare footage) to pictures on disk, checked before the first step."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import numpy as np

from tiretrack.boxes import as_boxes, clip, sizes
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.labels import LabelledFrame, Labels, class_name
from tiretrack.media.inputs import find_footage, is_video
from tiretrack.media.photo import photo_size, write_photo
from tiretrack.media.video import Video
from tiretrack.progress import Progress
from tiretrack.synth.dataset import spread
from tiretrack.training.pictures import Picture

DEFAULT_EVERY = 30


def stills(video: Path, frames: Sequence[int], folder: Path, progress: Progress) -> dict[int, Path]:
    """Frames of a video as files, since training reads them in any order. Those past its end are left out."""
    home = folder / sha256(bytes(video.resolve())).hexdigest()[:16]
    paths = {frame: home / f"{frame}.jpg" for frame in frames}
    if missing := [frame for frame in sorted(paths) if not paths[frame].exists()]:
        with Video(video) as opened:
            for done, frame in enumerate(opened.frames(missing), 1):
                write_photo(paths[frame.index], frame.image, quality=97)
                progress(f"reading {video.name}", done, len(missing))
    return {frame: path for frame, path in paths.items() if path.exists()}


def choose_classes(sets: Sequence[Labels], asked: Sequence[str]) -> tuple[str, ...]:
    present = tuple(dict.fromkeys(name for labels in sets for name in labels.classes))
    wanted = tuple(dict.fromkeys(class_name(name) for each in asked for name in each.split(",")))
    if unknown := [name for name in wanted if name not in present]:
        raise UsageError(f"--classes {unknown[0]}: the labels have only {', '.join(present)}.")
    return wanted or present


def _picture(labels: Labels, frame: LabelledFrame, path: Path, classes: Sequence[str]) -> Picture:
    size, where = photo_size(path), f"{labels.path}: {frame.source}, frame {frame.frame}"
    if frame.size not in (None, size):
        raise TiretrackError(f"{where}: labelled at {frame.size} pixels, but the picture has {size}.")
    number = np.array([classes.index(name) if name in classes else -1 for name in labels.classes], np.int64)
    inside = clip(frame.boxes, *size)
    if len(outside := frame.boxes[~(sizes(inside) > 0).all(axis=1)]):
        raise TiretrackError(f"{where}: the box {outside[0].tolist()} is outside the {size[0]}x{size[1]} picture.")
    keep = number[frame.labels] >= 0
    ignore = frame.ignore[number[frame.ignore_labels] >= 0]
    return Picture(frame.source, frame.frame, path, inside[keep], number[frame.labels][keep], ignore)


def labelled_pictures(
    labels: Labels, classes: Sequence[str], every: Sequence[int], folder: Path, progress: Progress
) -> list[Picture]:
    """Labels on every frame of a video are sampled. Labels on some frames are all taken, unless `every` is set."""
    pictures = []
    for one in labels.clips:
        dense = len(one.frames) > DEFAULT_EVERY and one.frames[-1] - one.frames[0] < 2 * len(one.frames)
        steps = every or ((DEFAULT_EVERY,) if dense else (1,))
        frames = [frame for frame in one.frames if any(frame % step == 0 for step in steps)]
        paths = dict(one.images)
        if wanting := [frame for frame in frames if frame not in paths]:
            if one.video is None:
                raise TiretrackError(
                    f"{labels.path}: no video or picture of {one.name} lies beside it. Put the labels with their "
                    "footage, or name the folder that holds both."
                )
            paths |= stills(one.video, wanting, folder, progress)
        if late := [frame for frame in frames if frame not in paths and len(one.at(frame).boxes)]:
            raise TiretrackError(f"{labels.path}: has a box on frame {late[0]}, past the end of {one.video}.")
        pictures += [_picture(labels, one.at(frame), paths[frame], classes) for frame in frames if frame in paths]
    return pictures


def bare_pictures(inputs: Sequence[Path], ignore: Labels | None, folder: Path, progress: Progress) -> list[Picture]:
    """Footage without labels, as ground. Whatever `ignore` marks in it is left out."""
    pictures = []
    for path, group in groupby(spread(find_footage(inputs)), lambda shot: shot[0]):
        frames, name = [frame for _, frame in group], f"{path.parent.name}/{path.name}"
        marked = ignore.clip_for(name) if ignore else None
        for frame, still in (stills(path, frames, folder, progress) if is_video(path) else {0: path}).items():
            boxes = np.concatenate([marked.at(frame).boxes, marked.at(frame).ignore]) if marked else as_boxes([])
            pictures.append(Picture(name, frame, still, ignore=boxes))
    return pictures

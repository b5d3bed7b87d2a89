"""From what the user names (labels, or bare footage) to pictures on disk, checked before the first step."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import numpy as np

from tiretrack.boxes import clip, sizes
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.labels import Clip, LabelledFrame, Labels, class_name
from tiretrack.media.inputs import find_footage, is_video
from tiretrack.media.photo import photo_size, write_photo
from tiretrack.media.video import Video
from tiretrack.synth.dataset import spread
from tiretrack.training.loop import Session
from tiretrack.training.pictures import Picture

DEFAULT_EVERY = 30


def stills(video: Path, frames: Sequence[int], session: Session) -> dict[int, Path]:
    """Frames of a video as files, since training reads them in any order. Those past its end are left out."""
    with Video(video) as opened:
        identity = (str(video.resolve()), video.stat().st_size, video.stat().st_mtime_ns)
        home = session.folder / "frames" / sha256(repr(identity).encode()).hexdigest()[:16]
        paths = {frame: home / f"{frame}.jpg" for frame in sorted(frames) if frame < opened.frame_count}
        missing = [frame for frame, path in paths.items() if not path.exists()]
        for done, frame in enumerate(opened.frames(missing), 1):
            write_photo(paths[frame.index], frame.image, quality=97)
            session.progress(f"reading {video.name}", done, len(missing))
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
        raise TiretrackError(
            f"{where}: the box {outside[0].tolist()} is outside the {size[0]}x{size[1]} picture."
        )
    keep = number[frame.labels] >= 0
    ignore = frame.ignore[number[frame.ignore_labels] >= 0]
    return Picture(frame.source, frame.frame, path, inside[keep], number[frame.labels][keep], ignore)


def _frames_of(one: Clip, every: Sequence[int], usual: Sequence[int]) -> list[int]:
    """Labels on every frame are sampled. Labels on some frames are all taken, unless `every` is set."""
    frames = one.frames if one.video or not one.images else sorted(one.images)
    dense = len(frames) > DEFAULT_EVERY and frames[-1] - frames[0] < 2 * len(frames)
    if one.video and one.open_ended:
        with Video(one.video) as video:
            frames, dense = range(max(video.frame_count, len(frames))), True
    steps = every or (usual if dense else (1,))
    return [frame for frame in frames if any(frame % step == 0 for step in steps)]


def labelled_pictures(
    labels: Labels, classes: Sequence[str], every: Sequence[int], usual: Sequence[int], session: Session
) -> list[Picture]:
    pictures = []
    for one in labels.clips:
        frames, paths = _frames_of(one, every, usual), dict(one.images)
        if wanting := [frame for frame in frames if frame not in paths]:
            if one.video is None:
                raise TiretrackError(
                    f"{labels.path}: no video or picture of {one.name} lies beside it. Put the labels "
                    "with their footage, or name the folder that holds both."
                )
            with Video(one.video) as video:
                labels.check_footage(one, str(one.video), (video.width, video.height), video.frame_count)
            paths |= stills(one.video, wanting, session)
        if late := [frame for frame in frames if frame not in paths and len(one.at(frame).boxes)]:
            raise TiretrackError(f"{labels.path}: has a box on frame {late[0]}, past the end of {one.video}.")
        pictures += [
            _picture(labels, one.at(frame), paths[frame], classes) for frame in frames if frame in paths
        ]
    return pictures


def bare_pictures(inputs: Sequence[Path], session: Session) -> list[Picture]:
    """Footage without labels, as ground."""
    pictures = []
    for path, group in groupby(spread(find_footage(inputs)), lambda shot: shot[0]):
        paths = stills(path, [frame for _, frame in group], session) if is_video(path) else {0: path}
        pictures += [
            Picture(f"{path.parent.name}/{path.name}", frame, still) for frame, still in paths.items()
        ]
    return pictures

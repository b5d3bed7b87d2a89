"""CVAT XML 1.1, for video (tracks) and for images."""

import re
from array import array
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from tiretrack.labels.coco import is_set
from tiretrack.labels.draft import Box, Draft, around, enclosing, frame_number, picture_size
from tiretrack.labels.names import TIRE, is_unnamed, split_frame
from tiretrack.labels.xml import elements

Shapes = NDArray[np.float64]
"""A track's rows of frame, four corners, outside and keyframe."""


def read_cvat(path: Path, draft: Draft) -> None:
    task = Element("task")
    tracks: list[tuple[dict[str, str], Shapes]] = []
    shapes = array("d")
    has_images = False
    for parent, element in elements(path, streamed="track"):
        if parent.tag == "track":
            if box := _box(element, draft):
                flags = is_set(element.get("outside")), is_set(element.get("keyframe", "1"))
                shapes.extend((frame_number(element.attrib["frame"]), *box, *flags))
        elif element.tag == "track":
            tracks.append((dict(element.attrib), _in_order(np.array(shapes).reshape(-1, 7))))
            shapes = array("d")
        elif element.tag == "meta":
            task = element
            for name in element.findall(".//labels/label/name"):
                draft.label(name.text or TIRE)
        elif element.tag == "image":
            has_images = True
            _read_image(element, _video_names(path, task)[0], draft)
    if tracks or not has_images:
        _read_tracks(path, task, tracks, draft)


def _video_names(path: Path, meta: Element) -> tuple[str, str]:
    """The file's own name comes first: datasets rename their videos after labelling them."""
    source = (meta.findtext(".//source") or "").strip()
    return (source, path.stem) if source and is_unnamed(path.stem) else (path.stem, source)


def _box(shape: Element, draft: Draft) -> Box | None:
    at = shape.attrib
    box: Box
    if shape.tag == "box":
        box = float(at["xtl"]), float(at["ytl"]), float(at["xbr"]), float(at["ybr"])
    elif shape.tag == "ellipse":
        x, y, rx, ry = (float(at[key]) for key in ("cx", "cy", "rx", "ry"))
        cos, sin = (turn(np.radians(float(at.get("rotation", 0)))) for turn in (np.cos, np.sin))
        rx, ry = np.hypot(rx * cos, ry * sin), np.hypot(rx * sin, ry * cos)
        return x - rx, y - ry, x + rx, y + ry
    elif shape.tag == "polygon":
        box = around([float(value) for value in re.split("[,;]", at["points"])])
    elif shape.tag == "mask":
        x, y, width, height = (float(at[key]) for key in ("left", "top", "width", "height"))
        box = x, y, x + width, y + height
    else:
        draft.counts["shapes with no area (points, lines, tags) were left out"] += shape.tag != "attribute"
        return None
    return enclosing(box, float(at.get("rotation", 0)))


def _read_image(image: Element, video: str, draft: Draft) -> None:
    name = image.attrib["name"]
    if (place := split_frame(name)) and not place[0] and not is_unnamed(video):
        name = f"{video}/{name}"
    clip, frame = draft.picture(name, picture_size(image.get("width"), image.get("height")))
    for shape in image:
        if (box := _box(shape, draft)) and not is_set(shape.get("outside")):
            extras = {one.get("name"): one.text for one in shape.findall("attribute")}
            clip.add(
                frame, box, shape.get("label", TIRE), extras.get("track_id"), is_set(extras.get("iscrowd"))
            )


def _read_tracks(
    path: Path, meta: Element, tracks: list[tuple[dict[str, str], Shapes]], draft: Draft
) -> None:
    if len(meta.findall(".//tasks/task")) > 1:
        raise ValueError("it holds the videos of a whole CVAT project. Export each task by itself")
    clip = draft.video(*_video_names(path, meta))
    clip.sizes.add(picture_size(*(meta.findtext(f".//original_size/{side}") for side in ("width", "height"))))
    start, stop, count = (
        frame_number(meta.findtext(f"*/{key}") or 0) for key in ("start_frame", "stop_frame", "size")
    )
    stated_step = re.search(r"step\s*=\s*(\d+)", meta.findtext(".//frame_filter") or "")
    step = max(frame_number(stated_step[1]), 1) if stated_step else 1

    listed = np.concatenate([[], *(shapes[shapes[:, 5] == 0, 0] for _, shapes in tracks)])
    if ((listed < start) | ((listed - start) % step != 0)).any():
        if listed.max() >= count:
            raise ValueError(
                f"its boxes are not on the frames that it names (from {start}, in steps of {step})"
            )
        draft.counts[f"boxes count the task's frames, and were moved to frame {start} + {step} x that"] += (
            len(listed)
        )
        listed = start + listed * step
        for _, shapes in tracks:
            shapes[:, 0] = start + shapes[:, 0] * step
    last = min(stop, start + (count - 1) * step) if stop and count else stop or start + (count - 1) * step
    clip.frames = range(start, frame_number(max(last, listed.max(initial=start))) + 1, step)
    clip.open_ended = not (stop or count or stated_step)

    gaps = [_between_keyframes(shapes, step) for _, shapes in tracks]
    draft.check_room(sum((pairs[:, 1, 0] - pairs[:, 0, 0]).sum() for pairs in gaps) / step)
    for number, ((track, shapes), pairs) in enumerate(zip(tracks, gaps, strict=True)):
        label, name = track.get("label", TIRE), track.get("id", f"#{number}")
        visible = shapes[shapes[:, 5] == 0]
        clip.add_many(visible[:, 0], visible[:, 1:5], label, name)
        for before, after in pairs:
            frames = np.arange(before[0] + step, min(after[0], clip.frames.stop), step)
            share = (frames[:, None] - before[0]) / (after[0] - before[0])
            clip.add_many(frames, before[1:5] + share * (after[1:5] - before[1:5]), label, name)
            draft.counts["boxes were interpolated between keyframes"] += len(frames)


def _in_order(shapes: Shapes) -> Shapes:
    return shapes[np.argsort(shapes[:, 0], kind="stable")]


def _between_keyframes(shapes: Shapes, step: int) -> NDArray[np.float64]:
    """The pairs of shapes with frames to fill in between them. A track ends at its last shape.

    A track with a shape that is no keyframe was filled in by CVAT, so a gap in it is real.
    """
    rows = np.flatnonzero((shapes[:-1, 5] == 0) & (np.diff(shapes[:, 0]) > step) & shapes[:, 6].all())
    return shapes[np.column_stack([rows, rows + 1])]

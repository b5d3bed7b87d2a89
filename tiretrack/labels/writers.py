"""COCO labels, COCO results and MOT text."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tiretrack.boxes import Detections
from tiretrack.labels.names import class_name, frame_name, split_frame, stem, suffix
from tiretrack.labels.reading import blaming
from tiretrack.labels.types import NO_TRACK, LabelledFrame
from tiretrack.media.inputs import PHOTO_SUFFIXES
from tiretrack.tables import parse_json, read_text

NamedFrames = Iterable[tuple[str, LabelledFrame]]
"""Each frame with its picture's name, relative to the label file."""


def coco_text(frames: NamedFrames, classes: Sequence[str]) -> str:
    return _added({"info": {}, "images": [], "annotations": [], "categories": []}, frames, classes)


def merged_coco_text(existing: Path, frames: NamedFrames, classes: Sequence[str]) -> str:
    """The labels in a file that `coco_text` wrote, if it exists, with these frames added or replaced."""
    if not existing.exists():
        return coco_text(frames, classes)
    frames = list(frames)
    replaced = {split_frame(name) or name for name, _ in frames}
    data = parse_json(read_text(existing), existing)
    with blaming(existing):
        images = [
            one
            for one in data["images"]
            if (split_frame(one["file_name"]) or one["file_name"]) not in replaced
        ]
        kept = {image["id"] for image in images}
        annotations = [one for one in data["annotations"] if one["image_id"] in kept]
        return _added({**data, "images": images, "annotations": annotations}, frames, classes)


def _added(data: dict[str, Any], frames: NamedFrames, classes: Sequence[str]) -> str:
    last = {
        key: max((int(one["id"]) for one in data[key]), default=0)
        for key in ("images", "annotations", "categories")
    }

    def append(key: str, **entry: Any) -> int:
        last[key] += 1
        data[key].append({"id": last[key], **entry})
        return last[key]

    known = {class_name(one["name"]): one["id"] for one in data["categories"]}
    ids = [
        known[name] if name in known else append("categories", name=name) for name in map(class_name, classes)
    ]
    for name, frame in frames:
        size = {"width": int(frame.size[0]), "height": int(frame.size[1])} if frame.size else {}
        image = append("images", file_name=name, **size)
        tracks = [NO_TRACK] * len(frame.boxes) if frame.tracks is None else frame.tracks.tolist()
        objects = [(*row, 0) for row in zip(frame.boxes, frame.labels, tracks, strict=True)]
        crowds = [(*row, NO_TRACK, 1) for row in zip(frame.ignore, frame.ignore_labels, strict=True)]
        for box, label, track, crowd in objects + crowds:
            bbox = _xywh(box)
            extras = {} if track == NO_TRACK else {"track_id": track}
            area = round(bbox[2] * bbox[3], 2)
            append(
                "annotations",
                image_id=image,
                category_id=ids[label],
                bbox=bbox,
                area=area,
                iscrowd=crowd,
                **extras,
            )
    return json.dumps(data, separators=(",", ":")) + "\n"


def _xywh(box: Iterable[float]) -> list[float]:
    x1, y1, x2, y2 = (round(float(value), 2) for value in box)
    return [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)]


def coco_results_text(rows: Iterable[tuple[str, int, Detections]], classes: Sequence[str]) -> str:
    """Detections by source and frame. With no label file to take ids from, an image's id is its name."""
    results = [
        {
            "image_id": stem(source) if suffix(source) in PHOTO_SUFFIXES else frame_name(source, frame, ""),
            **({"file_name": source} if suffix(source) in PHOTO_SUFFIXES else {}),
            "category_id": int(label) + 1,
            "category_name": classes[label],
            "bbox": _xywh(box),
            "score": round(float(score), 4),
        }
        for source, frame, found in rows
        for box, score, label in zip(found.boxes, found.scores, found.labels, strict=True)
    ]
    return json.dumps(results, separators=(",", ":")) + "\n"


def mot_text(rows: Iterable[tuple[int, int | None, Iterable[float], float]]) -> str:
    """One video's frame, tire, box and score as MOTChallenge text, which counts frames and pixels from 1."""
    lines = []
    for frame, tire, box, score in rows:
        x, y, width, height = _xywh(box)
        track = NO_TRACK if tire is None else tire
        lines.append(
            f"{frame + 1},{track},{x + 1:.2f},{y + 1:.2f},{width:.2f},{height:.2f},{score:.4f},-1,-1,-1\n"
        )
    return "".join(lines)

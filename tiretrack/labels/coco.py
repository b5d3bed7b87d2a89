"""COCO JSON labels."""

from pathlib import Path
from typing import Any

from tiretrack.errors import TiretrackError
from tiretrack.labels.draft import Box, Draft, around, enclosing, picture_size
from tiretrack.labels.names import TIRE, class_name
from tiretrack.tables import parse_json, read_text


class NotLabels(TiretrackError):
    """The JSON is of some other kind."""


def coco_id(value: Any) -> str:
    """1, 1.0 and "1" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def is_set(flag: Any) -> bool:
    return str(flag).strip().lower() in {"1", "1.0", "true", "yes"}


def read_coco(path: Path, draft: Draft) -> None:
    data = parse_json(read_text(path), path)
    if isinstance(data, list):
        raise NotLabels(f"{path}: this is a list, as predictions are. Give the labels last.")
    if not isinstance(data, dict) or "images" not in data:
        raise NotLabels(f'{path}: not COCO labels, since it lists no "images".')
    listed = data.get("categories") or []
    categories = {
        coco_id(one["id"]): str(one.get("name") or (TIRE if len(listed) == 1 else one["id"]))
        for one in listed
    }
    for key, name in categories.items():
        draft.label(name)
        draft.category_ids[key] = class_name(name)

    pictures = {}
    for image in data["images"]:
        key = coco_id(image["id"])
        if key in pictures:
            raise ValueError(f"two images have the id {key}")
        size = picture_size(image.get("width"), image.get("height"))
        clip, frame = pictures[key] = draft.picture(str(image.get("file_name") or key), size)
        clip.clipped = False
        draft.image_ids[key] = clip.name, frame if clip.kind == "video" else None

    for position, annotation in enumerate(data.get("annotations") or [], 1):
        image, category = coco_id(annotation["image_id"]), coco_id(annotation.get("category_id"))
        if image not in pictures:
            raise ValueError(f"annotation {position} is on image {image}, which is not among the images")
        if categories and category not in categories:
            raise ValueError(
                f"annotation {position} has category {category}, which is not among the categories"
            )
        attributes = annotation.get("attributes")
        extras = {**(attributes if isinstance(attributes, dict) else {}), **annotation}
        if is_set(extras.get("outside")):
            continue
        rotation = float(extras.get("rotation") or 0)
        track = extras.get("track_id")
        clip, frame = pictures[image]
        clip.add(
            frame,
            enclosing(coco_box(annotation, position), rotation),
            categories.get(category, TIRE),
            None if track in (None, "", -1) else coco_id(track),
            is_set(annotation.get("iscrowd")),
            0 if rotation else float(annotation.get("area") or 0),
        )


def coco_box(annotation: dict[str, Any], position: int) -> Box:
    box, outline = annotation.get("bbox"), annotation.get("segmentation")
    if not box and outline and isinstance(outline, list):
        return around([float(value) for polygon in outline for value in polygon])
    try:
        x, y, width, height = map(float, box if isinstance(box, list) else [])
    except (TypeError, ValueError):
        raise ValueError(f"annotation {position} has no bbox of four numbers") from None
    return x, y, x + width, y + height

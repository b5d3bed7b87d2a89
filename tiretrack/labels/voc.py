"""Pascal VOC XML: one file for each picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from tiretrack.labels.coco import is_set
from tiretrack.labels.draft import Draft, enclosing, picture_size
from tiretrack.labels.names import TIRE, is_unnamed, split_frame, stem, suffix
from tiretrack.labels.xml import MAX_HELD, elements
from tiretrack.media.inputs import PHOTO_SUFFIXES


def read_voc(path: Path, draft: Draft) -> None:
    root = Element("annotation")
    for _, element in elements(path):
        root.append(element)
        if len(root) > MAX_HELD:
            raise ValueError(f"it holds more than {MAX_HELD:,} objects")
    stated = (root.findtext("filename") or "").strip().replace("\\", "/")
    size = picture_size(root.findtext("size/width"), root.findtext("size/height"))
    clip, frame = draft.picture(_picture_name(path, stated, root.findtext("folder") or "", draft), size)
    if clip.kind == "photo":
        clip.alias = stated
    for one in root.findall("object"):
        corners = [one.findtext(f"bndbox/{key}") for key in ("xmin", "ymin", "xmax", "ymax")]
        if not all(corners):
            raise ValueError("an object has no bndbox with xmin, ymin, xmax and ymax")
        extras = {at.findtext("name"): at.findtext("value") for at in one.findall("attributes/attribute")}
        box = enclosing(
            [float(str(value).replace(",", ".")) for value in corners], float(extras.get("rotation") or 0)
        )
        clip.add(
            frame,
            box,
            one.findtext("name") or TIRE,
            extras.get("track_id"),
            is_set(one.findtext("difficult")),
        )


def _picture_name(path: Path, stated: str, folder: str, draft: Draft) -> str:
    """Tools pair by the XML file's own name, and leave `filename` stale when pictures are renamed."""
    own, place = split_frame(path.stem), split_frame(stated)
    if own and not is_unnamed(draft.folder + own[0]):
        return path.stem
    if place:
        return stated if place[0] else f"{folder.strip()}/{stated}"
    if stem(stated).endswith("/" + path.stem) and not draft.folder:
        return stated
    return stem(path.stem) + (suffix(stated) if suffix(stated) in PHOTO_SUFFIXES else "")

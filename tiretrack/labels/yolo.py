"""YOLO folders: a text file for each picture, with boxes as fractions of its size."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tiretrack.labels.draft import Draft, around
from tiretrack.labels.names import TIRE, suffix
from tiretrack.labels.types import Size
from tiretrack.media.inputs import PHOTO_SUFFIXES
from tiretrack.tables import read_text

SIGNATURE = re.compile(r"\s*\d+(\.0+)?([ \t]+[-\d.,eE+]+){4}")
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt")
MAX_NAMES_BYTES = 2**20


def class_names(folder: Path) -> dict[int, str]:
    """The names in the nearest list or dataset YAML, in or above a folder of labels."""
    for place in (folder.absolute(), *folder.absolute().parents[:2]):
        for file in sorted(place.glob("*.y*ml")):
            if names := _yaml_names(file):
                return names
        for name in NAME_LISTS:
            if (place / name).is_file():
                lines = read_text(place / name, MAX_NAMES_BYTES).splitlines()
                return dict(enumerate(line.strip() for line in lines if line.strip()))
    return {}


def _yaml_names(file: Path) -> dict[int, str]:
    import yaml

    if not file.stat().st_size or "names" not in (text := read_text(file, MAX_NAMES_BYTES)):
        return {}
    try:
        # The base loader makes only strings, lists and dicts, and copies no alias.
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ValueError(f"{file.name} is not valid YAML") from None
    names = settings.get("names") if isinstance(settings, dict) else None
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
    return {int(number): name for number, name in pairs if isinstance(name, str)}


def pictures_of(folder: Path) -> dict[str, Path]:
    """The pictures beside a folder's label files, or in its twin under `images`, by stem."""
    parts = list(folder.absolute().parts)
    twins = [
        Path(*parts[:n], "images", *parts[n + 1 :])
        for n, part in enumerate(parts)
        if part.lower() == "labels"
    ]
    files = (file for place in [*twins[-1:], folder] if place.is_dir() for file in sorted(place.iterdir()))
    return {
        file.stem.casefold(): file
        for file in files
        if suffix(file.name) in PHOTO_SUFFIXES and file.name[0] != "."
    }


def read_yolo(
    files: Sequence[Path], draft: Draft, size_of: Callable[[str, Path | None], Size], whole: bool
) -> None:
    """Read label files of one folder. In a `whole` folder a picture with no file is empty, as YOLO has it."""
    names, pictures = class_names(files[0].parent), pictures_of(files[0].parent)
    for name in names.values():
        draft.label(name)
    for file in files:
        picture = pictures.pop(file.stem.casefold(), None)
        name = picture.name if picture else file.stem
        size = size_of(draft.folder + name, picture)
        clip, frame = draft.picture(name, size)
        for number, line in enumerate(read_text(file).splitlines() if file.stat().st_size else [], 1):
            try:
                if values := [float(cell) for cell in line.replace(",", ".").split()]:
                    clip.add(
                        frame, _box(values[1:], size), _class_of(values[0], names, draft), _track(values)
                    )
            except ValueError as error:
                raise ValueError(f"{file.name}, line {number}: {error}") from None
    for picture in pictures.values() if whole else []:
        draft.picture(picture.name, size_of(draft.folder + picture.name, picture))
        draft.counts["pictures have no label file, and count as empty"] += 1


def _box(values: list[float], size: Size) -> list[float]:
    if len(values) in (4, 5):
        x, y, width, height = values = values[:4]
        box = around([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = around(values)
    else:
        raise ValueError("a line holds a class, then the centre's x and y, the width and the height")
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("YOLO boxes are fractions of the picture, from 0 to 1")
    # Six decimals of a 4K frame are true to a hundredth of a pixel, and no further.
    return [round(value * side, 2) for value, side in zip(box, size * 2, strict=True)]


def _track(values: list[float]) -> int | None:
    if len(values) != 6:
        return None
    if not values[5].is_integer():
        raise ValueError("the sixth number is a score, so these are predictions and not labels")
    return int(values[5])


def _class_of(number: float, names: dict[int, str], draft: Draft) -> str:
    if not number.is_integer() or (int(number) not in names and (names or number != 0)):
        raise ValueError(f"class {number:g} has no name. List the names in classes.txt or data.yaml")
    draft.counts["boxes of class 0 were taken for tires, as no file names the classes"] += not names
    return names.get(int(number), TIRE)

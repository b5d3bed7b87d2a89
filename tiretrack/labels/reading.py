"""Recognising the format of a label file or a dataset folder, and reading it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from tiretrack.errors import TiretrackError
from tiretrack.files import explained
from tiretrack.labels import yolo, zframer
from tiretrack.labels.coco import NotLabels, read_coco
from tiretrack.labels.cvat import read_cvat
from tiretrack.labels.draft import Draft
from tiretrack.labels.footage import Footage, walk
from tiretrack.labels.sheet import read_sheet
from tiretrack.labels.types import Labels, Size
from tiretrack.labels.voc import read_voc
from tiretrack.labels.xml import MAX_XML_BYTES, root_tag
from tiretrack.media.inputs import is_photo, is_video
from tiretrack.tables import MissingColumns, check_size

LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt", ".csv", ".tsv"})

_READERS = {
    "CVAT": read_cvat,
    "Zframer": zframer.read_zframer,
    "COCO": read_coco,
    "Pascal VOC": read_voc,
    "CSV": read_sheet,
}
_FORMATS = ("CVAT", "Zframer", "COCO", "Pascal VOC", "YOLO", "CSV")
"""Where a folder labels the same footage in several formats, the earlier one is used."""
_EXPECTED = "COCO JSON, CVAT or Pascal VOC XML, Zframer text, a YOLO folder or a CSV of boxes"


def read_labels(path: Path, footage: Sequence[Path] = (), sizes: Mapping[str, Size] | None = None) -> Labels:
    """Read a label file or a dataset folder, and find its footage nearby or among `footage`.

    YOLO labels need the size of each picture: `sizes` gives it, by source, for footage that is not at hand.
    """
    path = Path(path)
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        path = path.parent
    whole = path.is_dir()
    home = path if whole else path.parent
    files = _label_files(path)
    draft, on_disk = Draft(), Footage(path, footage, sizes or {})
    read = []
    for format in filter(files.get, _FORMATS):
        draft.start_format()
        for folder, group in groupby(sorted(files[format], key=lambda f: (f.parent, f)), lambda f: f.parent):
            draft.folder = "".join(f"{part}/" for part in folder.relative_to(home).parts)
            if format == "YOLO":
                with blaming(folder):
                    yolo.read_yolo(list(group), draft, on_disk.size_of, whole)
                read.append(format)
                continue
            for file in group:
                try:
                    with blaming(file):
                        _READERS[format](file, draft)
                    read.append(format)
                except (MissingColumns, NotLabels):
                    # A dataset's folder also holds flight logs, predictions and other records.
                    if not whole:
                        raise
    draft.counts["empty files were passed by"] += len({*files["blank"]} - {*files["YOLO"]})
    if not read:
        raise TiretrackError(f"{path}: found no labels here. Give {_EXPECTED}.")
    if read.count("COCO") > 1:
        draft.image_ids.clear()
    with explained(path, "read"):
        return on_disk.attached(draft.finish(path, ", ".join(dict.fromkeys(read))))


def _label_files(path: Path) -> dict[str, list[Path]]:
    """The files to read, by format."""
    files: dict[str, list[Path]] = defaultdict(list)
    if not path.is_dir():
        if is_video(path) or is_photo(path):
            raise TiretrackError(f"{path}: this is footage, not labels. Give {_EXPECTED}.")
        check_size(path, MAX_XML_BYTES)
        files[_format(path)].append(path)
        return files
    with explained(path, "read"):
        found = [file for file in walk(path, marked=False) if file.suffix.lower() in LABEL_SUFFIXES]
    for file in found:
        if file.name.lower() not in yolo.NAME_LISTS[:3]:
            files[_format(file)].append(file)
    yolo_folders = {file.parent for file in files["YOLO"]}
    files["YOLO"] += [
        file
        for file in files["blank"]
        if file.suffix.lower() == ".txt"
        and (file.parent in yolo_folders or (yolo_folders and "labels" in file.relative_to(path).parts))
    ]
    return files


def _format(path: Path) -> str:
    """What a file's first bytes show it to be. Every signature is ASCII, so its encoding does not matter."""
    with blaming(path):
        with path.open("rb") as file:
            head = re.sub(rb"[\0\x80-\xff]", b"", file.read(2**14)).decode().replace("\r", "\n").lstrip()
        if not head:
            return "blank"
        if head[0] == "<":
            return {"annotations": "CVAT", "annotation": "Pascal VOC"}.get(root_tag(path), "other")
    if head[0] == "{" or path.suffix.lower() == ".json":
        return "COCO"
    if zframer.SIGNATURE.search(head):
        return "Zframer"
    return "YOLO" if path.suffix.lower() == ".txt" and yolo.SIGNATURE.match(head) else "CSV"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn a reader's complaint, or its stumble over a wrong shape, into an error that names the file."""
    try:
        with explained(path, "read"):
            yield
    except KeyError as error:
        raise TiretrackError(f"{path}: an entry lacks {error}.") from None
    except (ValueError, OverflowError) as error:
        raise TiretrackError(f"{path}: {str(error)[:300]}.") from None
    except (TypeError, AttributeError, RecursionError) as error:
        raise TiretrackError(f"{path}: an entry has the wrong shape ({error}).") from None

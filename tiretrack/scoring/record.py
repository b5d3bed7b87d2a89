"""The record that `detect` leaves beside its predictions: the model, and the frames that it examined."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiretrack.labels.draft import frame_number, picture_size
from tiretrack.labels.names import class_name
from tiretrack.labels.reading import blaming
from tiretrack.labels.types import Size
from tiretrack.media.inputs import is_photo, is_video
from tiretrack.tables import parse_json, read_text

FORMAT = 1


@dataclass(frozen=True)
class Examined:
    source: str
    frames: tuple[int, ...]
    path: str
    """Relative to the record's folder."""
    size: Size | None
    frame_count: int
    detections: int | None


@dataclass(frozen=True)
class Record:
    path: Path
    model: str
    classes: tuple[str, ...]
    threshold: float
    sources: tuple[Examined, ...]

    def footage(self) -> list[Path]:
        # A record may come from someone else, and Windows opens //host/share over the network.
        paths = (one.path.replace("\\", "/") for one in self.sources)
        local = (path for path in paths if not path.startswith("//") and (is_video(path) or is_photo(path)))
        return [self.path.parent / path for path in local]


def record_path(predictions: Path) -> Path:
    """preds.run.json, for preds.csv and for its export preds.coco.json."""
    return predictions.with_name(predictions.stem.removesuffix(".coco") + ".run.json")


def read_record(predictions: Path) -> Record | None:
    path = record_path(predictions)
    if not path.exists():
        return None
    data = parse_json(read_text(path), path)
    with blaming(path):
        if data["format"] != FORMAT:
            raise ValueError("another version of tiretrack wrote this record. Run detect again, or remove it")
        if not 0 <= data["threshold"] <= 1:
            raise ValueError("its threshold is not from 0 to 1")
        model = data["model"]
        classes = tuple(class_name(name) for name in model["classes"])
        return Record(
            path,
            str(model["name"]),
            classes,
            float(data["threshold"]),
            tuple(map(_examined, data["sources"])),
        )


def _examined(entry: dict[str, Any]) -> Examined:
    return Examined(
        str(entry["source"]),
        tuple(map(frame_number, entry["frames"])),
        str(entry.get("path") or ""),
        picture_size(entry.get("width"), entry.get("height")),
        int(entry.get("frame_count") or 0),
        int(entry["detections"]) if "detections" in entry else None,
    )

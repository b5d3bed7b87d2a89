"""Every detection of a run, as `preds.csv` with its record, and in other tools' formats."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from tiretrack import __version__
from tiretrack.media.inputs import output_stems
from tiretrack.runs import storage
from tiretrack.runs.record import Record
from tiretrack.scans import Scan
from tiretrack.tables import csv_text

TireIds = Mapping[tuple[str, int, int], int]
"""The tire's number, by a detection's source, frame and row."""

_COLUMNS = ("source", "frame", "time_s", "label", "score", "x1", "y1", "x2", "y2", "tire_id")


def prediction_files(record: Record, tire_ids: TireIds, out: Path) -> dict[str, str]:
    texts = {
        "preds.csv": csv_text(_COLUMNS, _rows(record, tire_ids)),
        "preds.run.json": json.dumps(_description(record, out)) + "\n",
    }
    if record.exports:
        texts |= _exports(record, tire_ids)
    return texts


def _detections(
    scan: Scan, tire_ids: TireIds
) -> Iterator[tuple[int, float | None, int, float, list[float], int | None]]:
    for look in scan.looks:
        found, time_s = look.detections, look.time_s and round(look.time_s, 4)
        for row, (label, score, box) in enumerate(
            zip(found.labels.tolist(), found.scores.tolist(), found.boxes.tolist(), strict=True)
        ):
            yield look.frame, time_s, label, score, box, tire_ids.get((scan.footage.name, look.frame, row))


def _rows(record: Record, tire_ids: TireIds) -> Iterator[list[object]]:
    for scan in record.scans:
        for frame, time_s, label, score, box, tire in _detections(scan, tire_ids):
            corners = (round(corner, 2) for corner in box)
            yield [
                scan.footage.name,
                frame,
                time_s,
                record.model.classes[label],
                round(score, 4),
                *corners,
                tire,
            ]


def _description(record: Record, out: Path) -> storage.Json:
    settings = asdict(record.settings)
    sources = []
    for scan in record.scans:
        footage = storage.pack_footage(scan.footage, out)
        sources.append(
            {
                "source": footage.pop("name"),
                **footage,
                "frames": [look.frame for look in scan.looks],
                "detections": sum(len(look.detections) for look in scan.looks),
                "notes": scan.notes,
            }
        )
    return {
        "format": storage.FORMAT,
        "tiretrack": __version__,
        "model": asdict(record.model),
        "threshold": settings.pop("threshold"),
        "settings": settings,
        "sources": sources,
        "failed": [{"source": name, "error": error} for name, error in record.failures.items()],
    }


def _exports(record: Record, tire_ids: TireIds) -> Iterator[tuple[str, str]]:
    from tiretrack.labels.writers import coco_results_text, mot_text

    if "coco" in record.exports:
        found = (
            (scan.footage.name, look.frame, look.detections) for scan in record.scans for look in scan.looks
        )
        yield "preds.coco.json", coco_results_text(found, record.model.classes)
    if "mot" in record.exports:
        stems = output_stems(record.entries)
        for scan in (scan for scan in record.scans if scan.footage.kind == "video"):
            rows = (
                (frame, tire, box, score) for frame, _, _, score, box, tire in _detections(scan, tire_ids)
            )
            yield f"mot/{stems[scan.footage.name]}.txt", mot_text(row for row in rows if row[1] is not None)

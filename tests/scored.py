"""One set of labels in every format, and predictions files with their records."""

import json
from pathlib import Path

import numpy as np
from datasets import cvat_text, write, zframer_text

from tiretrack.media.photo import write_photo
from tiretrack.tables import csv_text

SIZE = 640, 360
COLUMNS = "source", "frame", "time_s", "label", "score", "x1", "y1", "x2", "y2", "tire_id"


def score_json(cli, *args):
    result = cli("score", *args, "--json")
    assert result.code == 0, result.err
    scores = json.loads(result.out)
    return scores[0] if len(scores) == 1 else scores


def refusal(cli, *args):
    result = cli("score", *args)
    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1), result
    return result.err


def write_preds(rows, examined=None, path="preds.csv", classes=("tire",), **about):
    """Rows are source, frame, score, box, and perhaps tire and class. `examined` gives a record."""

    def cells(source, frame, score, box, tire=None, label="tire"):
        return source, frame, round(frame / 30, 4), label, score, *box, tire

    write(path, csv_text(COLUMNS, [cells(*row) for row in rows]))
    if examined is not None:
        sources = [{"source": name, "frames": list(frames), **about} for name, frames in examined.items()]
        model = {"name": "mobile", "classes": classes}
        record = {"format": 1, "model": model, "threshold": 0.6, "sources": sources}
        write(Path(path).with_suffix(".run.json"), json.dumps(record))
    return path


def coco(pictures, categories=("tire",)):
    """`pictures` gives each file name's boxes, as corners or as whole annotations. Ids count from 0."""
    entries = [
        {"image_id": image, "category_id": 0, **(one if isinstance(one, dict) else {"bbox": xywh(one)})}
        for image, boxes in enumerate(pictures.values())
        for one in boxes
    ]
    return {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(pictures)],
        "categories": [{"id": number, "name": name} for number, name in enumerate(categories)],
        "annotations": [{"id": number, **one} for number, one in enumerate(entries)],
    }


def write_coco(pictures, path="gt.json", **more):
    return write(path, json.dumps(coco(pictures, **more)))


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def write_cvat(tracks, path="take.xml", frames=61):
    return write(path, cvat_text([("tire", rows) for rows in tracks], frames, SIZE))


def moving(frames, x=10, y=10, side=40):
    """A track's rows of frame and corners."""
    return [(frame, x + frame, y, x + frame + side, y + side) for frame in frames]


def every_format(folder, tracks, frames):
    """The labels of take.mp4, by format. Each format spells the class its own way."""
    folder, (width, height) = Path(folder), SIZE
    boxes = {
        frame: [(number, row[1:]) for number, rows in enumerate(tracks) for row in rows if row[0] == frame]
        for frame in range(frames)
    }
    named = {f"take/frame_{frame:04d}": [box for _, box in found] for frame, found in boxes.items()}
    images = ""
    for name, found in named.items():
        shapes = "".join('<box label="Tyre" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*b) for b in found)
        images += f'<image name="{name}.png" width="{width}" height="{height}">{shapes}</image>\n'
        corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        objects = "".join(
            f"<object><name>PNEU</name><bndbox>{corners.format(*b)}</bndbox></object>" for b in found
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        write(folder / f"voc/{name}.xml", f"<annotation>{size}{objects}</annotation>")
        fractions = [
            np.array([x1 + x2, y1 + y2, 2 * (x2 - x1), 2 * (y2 - y1)]) / 2 / (SIZE * 2)
            for x1, y1, x2, y2 in found
        ]
        write(
            folder / f"yolo/labels/{name}.txt",
            "".join("1 {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*f) for f in fractions),
        )
        write_photo(folder / f"yolo/images/{name}.jpg", np.zeros((height, width, 3), np.uint8))
    write(folder / "yolo/data.yaml", "names: [bucket, Pneu]\n")
    rows = [
        ("take.mp4", frame, "tyre", *box, number) for frame, found in boxes.items() for number, box in found
    ]
    return {
        "COCO": write_coco({f"{name}.png": found for name, found in named.items()}, folder / "coco/gt.json"),
        "CVAT video": write_cvat(tracks, folder / "cvat/take.xml", frames),
        "CVAT images": write(folder / "images/annotations.xml", f"<annotations>{images}</annotations>"),
        "Zframer": write(
            folder / "zframer/take.txt", zframer_text([("pneu", rows) for rows in tracks], SIZE)
        ),
        "Pascal VOC": folder / "voc",
        "YOLO": folder / "yolo",
        "CSV": write(
            folder / "csv/boxes.csv",
            csv_text(("source", "frame", "label", "x1", "y1", "x2", "y2", "track_id"), rows),
        ),
    }

"""Measures the shipped models, and prints the figures of docs/models.md. `make accuracy` runs it."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file

import tiretrack
from tiretrack.boxes import as_boxes, iou, sizes
from tiretrack.labels import LabelledFrame, read_labels
from tiretrack.media.photo import read_photo
from tiretrack.models import pyramid, windows
from tiretrack.models.cards import read_card, to_metadata
from tiretrack.models.inference import TorchDetector
from tiretrack.models.registry import find
from tiretrack.models.second_look import SecondLook
from tiretrack.models.trunks import GrownBlock
from tiretrack.models.weights import load_model
from tiretrack.scoring.metrics import coco_metrics
from tiretrack.scoring.presence import presence_metrics
from tiretrack.synth.camera import jpeg
from tiretrack.training.mining import is_background

BANDS_PX = ((25, 40), (40, 70), (70, 130), (130, 250))
AS_IN_4K = 0.5 * pyramid.TIRE_CM / pyramid.TIRE_PX
"""The ground scale at which a small picture is searched at half size, as a 4K frame is."""
CPU = torch.device("cpu")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--models", nargs="*", default=["mobile", "mobile --localize", "r50", "r101"])
parser.add_argument("--folder", type=Path, default=Path("build/accuracy"))
parser.add_argument("--stamp", action="store_true", help="write the figures into the weights files")
parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
args = parser.parse_args()
DTYPE = getattr(torch, args.dtype)
SITES = [args.data / "backgrounds/chia", args.data / "photo_survey"]


def labelled(folder):
    return [(read_photo(frame.image), frame) for frame in read_labels(folder / "gt.json").frames()]


def rendered(number, band):
    if not (folder := args.folder / f"{band[0]}-{band[1]}").exists():
        side = max(640, 5 * band[1])
        tiretrack.synth(SITES, folder, count=32, side_px=side, tire_px=band, seed=900 + number, model=None)
    return labelled(folder)


def turned(image, frame):
    def turn(boxes):
        return as_boxes(boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, image.shape[1], 0, image.shape[1]))

    return np.rot90(image).copy(), replace(frame, boxes=turn(frame.boxes), ignore=turn(frame.ignore))


CHANGES = {
    "30% darker": lambda image, frame: (cv2.convertScaleAbs(image, alpha=0.7), frame),
    "30% brighter": lambda image, frame: (cv2.convertScaleAbs(image, alpha=1.3), frame),
    "JPEG quality 60": lambda image, frame: (jpeg(image, 60), frame),
    "turned by 90°": turned,
}


def run(detector, pairs, cm_per_px=None):
    return [detector([image], [cm_per_px])[0] for image, _ in pairs]


def judged(detector, pairs, found):
    return coco_metrics([frame for _, frame in pairs], found, detector.card.threshold)


def real(detector, change=lambda *pair: pair):
    frames, crops, heap = ([change(*pair) for pair in pairs] for pairs in (FRAMES, CROPS, HEAP))
    in_frames = run(detector, frames)
    at = judged(detector, frames, in_frames).at_threshold
    cefet = next(index for index, (_, frame) in enumerate(frames) if "cefet" in frame.source)
    in_cefet = judged(detector, frames[cefet:][:1], in_frames[cefet:][:1]).at_threshold.found
    in_crops = judged(detector, crops, run(detector, crops)).at_threshold.found
    in_heap = int((run(detector, heap)[0].scores >= detector.card.threshold).sum())
    return (
        f"{at.found} of {at.found + at.missed} tires ({in_cefet} of CEFET's 5) and "
        f"{at.false_alarms} false alarms in {len(frames)} aerial frames; "
        f"{in_crops} of {len(crops)} thumbnails; {in_heap} in a heap"
    )


def apart(frame):
    """Tires that touch another, or the picture's edge, become regions to ignore."""
    touching = (iou(frame.boxes, np.concatenate([frame.boxes, frame.ignore])) > 0).sum(axis=1) > 1
    keep = ~touching & (frame.boxes > 0).all(axis=1) & (frame.boxes < frame.size * 2).all(axis=1)
    ignore = np.concatenate([frame.ignore, frame.boxes[~keep]])
    return LabelledFrame(frame.source, 0, frame.boxes[keep], frame.labels[keep], ignore=ignore)


def on_rendered(detector):
    found = [run(detector, pairs, AS_IN_4K) for pairs in BANDS]
    pairs = [pair for band in BANDS for pair in band]
    whole = judged(detector, pairs, [each for band in found for each in band])
    bands = ", ".join(f"{judged(detector, *each).AP50:.3f}" for each in zip(BANDS, found, strict=True))
    count = sum(len(frame.boxes) for _, frame in pairs)
    lone = [apart(frame) for _, frame in pairs]
    alone = coco_metrics(lone, [each for band in found for each in band], detector.card.threshold)
    return (
        f"AP50 {whole.AP50:.3f} and AP {whole.AP:.3f} on {count} tires; AP50 by size {bands}; "
        f"AP50 {alone.AP50:.3f} and AP {alone.AP:.3f} on the "
        f"{sum(len(each.boxes) for each in lone)} that lie apart"
    )


def on_crops(localizer):
    """Each tire, framed roughly. For each, three windows without one, chosen in two ways."""
    rng, shown = np.random.default_rng(0), {"on the detector's false alarms": [], "at random": []}
    detector = TorchDetector(load_model(find("mobile")), CPU, dtype=DTYPE)
    look = SecondLook(localizer, CPU, DTYPE)
    for image, frame in (pair for band in BANDS for pair in band):
        truth, count = frame.boxes, len(frame.boxes)
        rough = as_boxes(truth + rng.normal(0, 0.06, truth.shape) * np.tile(sizes(truth), 2))
        anywhere = as_boxes(np.tile(rng.random((30 * count, 2)) * frame.size, 2))
        anywhere += np.tile(sizes(truth), (30, 2)) * (-0.5, -0.5, 0.5, 0.5)
        proposed = detector.candidates([image], [0.5], 0.01)[0].boxes
        for rows, others in zip(shown.values(), (np.vstack([proposed, anywhere]), anywhere), strict=True):
            absent = others[is_background(others, truth, frame.ignore)][: 3 * count]
            frames = windows.around(np.vstack([rough, absent]))
            if count:
                logits, boxes = look.opinions(windows.cuts(image, frames, localizer.side_px))
                wanted = windows.into(np.vstack([truth, absent]), frames)
                rows.append((np.arange(len(frames)) < count, wanted, logits[:, 0] >= 0, boxes))
    for label, rows in shown.items():
        print(
            f"localizer, negatives {label}:", presence_metrics(*map(np.concatenate, zip(*rows, strict=True)))
        )


def seconds_per_frame(detector):
    pairs = [pair for pair in FRAMES if pair[0].shape[1] > 3000][:4]
    start = time.perf_counter()
    run(detector, pairs)
    return (time.perf_counter() - start) / len(pairs)


def stamp(name, measured):
    card = read_card(path := find(name))
    # The ResNets borrow the second look of `mobile`, which then ships only once.
    own = "detector." if name.startswith("r") else ""
    tensors = {key: value.clone() for key, value in load_file(path).items() if key.startswith(own)}
    save_file(tensors, path, to_metadata(replace(card, provenance=card.provenance | {"measured": measured})))


FRAMES, CROPS = labelled(args.data / "real_frames"), labelled(args.data / "real_tire_crops")
HEAP = [(read_photo(args.data / "real_tires_to_look_at/dump_pile.jpg"), FRAMES[0][1])]
BANDS = [rendered(number, band) for number, band in enumerate(BANDS_PX)]
for name in args.models:
    model = load_model(find(name.split()[0]))
    localizer = load_model(find("localizer")).localizer if " " in name else None
    detector = TorchDetector(model, CPU, localizer, DTYPE)
    measured = {"Real": real(detector), "Rendered": on_rendered(detector)}
    figures = {
        "Threshold": model.card.threshold,
        **measured,
        "4K frame": f"{seconds_per_frame(detector):.2f} s",
    }
    if name == "mobile":
        figures |= {label: real(detector, change) for label, change in CHANGES.items()}
    if " " in name:
        on_crops(localizer)
    if name == "r101":
        for block in model.detector.modules():
            if isinstance(block, GrownBlock):
                block.block.bn3.weight.detach().zero_(), block.block.bn3.bias.detach().zero_()
        figures["With the grown blocks zeroed"] = on_rendered(TorchDetector(model, CPU, dtype=DTYPE))
    print(name, *(f"  {label}: {value}" for label, value in figures.items()), sep="\n", flush=True)
    if args.stamp and " " not in name:
        stamp(name, measured)

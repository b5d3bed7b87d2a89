"""From a model's name or path to what is known about it, and to a detector that is ready to run."""

from dataclasses import dataclass
from pathlib import Path

from tiretrack import files
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.models import pretrained
from tiretrack.models.architectures import DETECTORS
from tiretrack.models.cards import SHIPPED, Card, read_card
from tiretrack.models.detector import Detector
from tiretrack.models.startup import import_torch

SUMMARIES = {
    "mobile": "Faster R-CNN on MobileNetV3 with FPN",
    "r50": "Faster R-CNN on ResNet-50 with FPN",
    "r101": "Faster R-CNN on ResNet-101 with FPN",
    "r50-c4": "the thesis's Faster R-CNN on ResNet-50-C4",
    "r101-c4": "the thesis's Faster R-CNN on ResNet-101-C4",
    "localizer": "single-object localizer on MobileNetV3",
}


@dataclass(frozen=True)
class ModelCard:
    name: str
    summary: str
    classes: tuple[str, ...]
    threshold: float
    digest: str


@dataclass(frozen=True)
class Listing:
    """One line of `tiretrack models`."""

    name: str
    summary: str
    trained_on: str | None
    """None when no weights are shipped."""
    measured: dict[str, str]
    size_bytes: int
    needs: str | None
    """What it still has to download."""


def train_command(name: str) -> str:
    return f"tiretrack train LABELS --model {name} --recipe thesis"


def find(model: str | Path) -> Path:
    """A name always means the shipped weights, and anything else is a path."""
    if isinstance(model, str) and (name := model.lower()) in SUMMARIES:
        if not (path := SHIPPED / f"{name}.safetensors").is_file():
            raise UsageError(f"{name} ships no weights. Train it, then give its file: {train_command(name)}")
        return path
    if not Path(model).is_file():
        raise UsageError(f"--model {model}: no such file, and not one of {', '.join(DETECTORS)}.")
    return Path(model)


def _summary(card: Card) -> str:
    grown = card.architecture is not None and card.architecture.grown
    return SUMMARIES.get(card.model, card.model) + (", grown from ResNet-50" if grown else "")


def describe(model: str | Path) -> ModelCard:
    path = find(model)
    card = read_card(path)
    if card.architecture is None:
        raise UsageError(
            f"--model {model}: this is a localizer. Use `detect --localize` or `tiretrack localize`."
        )
    digest = files.digest(path)
    if path.parent != SHIPPED:
        return ModelCard(path.name, _summary(card), card.classes, card.threshold, digest)
    # The shipped models lean on each other's files, so a change to any of them is a change to each.
    digest += "".join(files.digest(other)[:8] for other in sorted(SHIPPED.glob("*.safetensors")))
    return ModelCard(card.model, _summary(card), card.classes, card.threshold, digest)


def load_detector(model: str | Path, device: str = "auto", localize: bool | str | Path = False) -> Detector:
    """`localize` adds the shipped localizer, or the one at a path."""
    import_torch()
    from tiretrack.models.devices import choose_device
    from tiretrack.models.inference import TorchDetector
    from tiretrack.models.weights import load_model

    place, loaded, localizer = choose_device(device), load_model(find(model)), None
    if localize:
        extra = load_model(path := find("localizer" if localize is True else localize))
        if extra.detector is not None or extra.card.whole_images or extra.card.classes != loaded.card.classes:
            raise TiretrackError(
                f"{path}: {model} needs a localizer trained on crops of {', '.join(loaded.card.classes)}."
            )
        localizer = extra.localizer
    return TorchDetector(loaded, place, localizer)


def models(download: bool = False) -> list[Listing]:
    """Every model. With `download`, first fetch what the shipped ones need, for later use offline."""
    listings = []
    for name, summary in SUMMARIES.items():
        if not (path := SHIPPED / f"{name}.safetensors").is_file():
            listings.append(Listing(name, summary, None, {}, 0, None))
            continue
        card = read_card(path)
        trunk = card.architecture.trunk if card.architecture and card.architecture.frozen else None
        if trunk and download:
            pretrained.fetch(trunk)
        needs = f"timm/{trunk}" if trunk and not pretrained.cached(trunk) else None
        facts = card.provenance
        size = path.stat().st_size
        listings.append(
            Listing(name, _summary(card), facts["trained_on"], facts.get("measured", {}), size, needs)
        )
    return listings

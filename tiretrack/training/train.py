"""`train`: reads the labels, holds some out, runs a recipe and stores the result."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal

import torch

from tiretrack import __version__, files
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.labels import read_labels
from tiretrack.models.cards import read_card
from tiretrack.models.devices import choose_device, in_words
from tiretrack.models.registry import SUMMARIES, find
from tiretrack.models.weights import save_model
from tiretrack.progress import Messages, Progress, silent
from tiretrack.scoring.metrics import Metrics
from tiretrack.scoring.presence import PresenceMetrics
from tiretrack.training import detectors, localizers, rendered_recipe, reviewed, sources
from tiretrack.training.curves import write_curves
from tiretrack.training.job import Choices, Job, Outcome, Tally
from tiretrack.training.loop import STATE_FORMAT, Session, accelerator_for
from tiretrack.training.split import THESIS_EVERY, THESIS_TEST, Split, at_random, matching, split

Recipe = Literal["thesis", "fpn", "voc", "rendered"]

_RECIPES: dict[str | None, Callable[[Job], Outcome]] = {
    None: detectors.fine_tune,
    "thesis": detectors.thesis,
    "fpn": detectors.fpn,
    "voc": localizers.voc,
    "rendered": rendered_recipe.from_footage,
}


@dataclass(frozen=True)
class Trained:
    weights: Path
    kind: Literal["detector", "localizer", "whole-image localizer"]
    threshold: float
    records: tuple[Path, ...]
    """The metrics CSV, the plot of the curves, and for a localizer its drawings."""
    scores: dict[str, Metrics]
    presence: dict[str, PresenceMetrics]
    reviews: dict[str, Tally]


@dataclass(frozen=True)
class _Request:
    inputs: tuple[Path, ...]
    recipe: Recipe | None
    val: Sequence[str]
    test: Sequence[str]
    classes: Sequence[str]
    every: Sequence[int]


def _labelled(request: _Request, session: Session, say: Messages) -> tuple[tuple[str, ...], Split]:
    sets = [read_labels(path) for path in request.inputs]
    for note in (note for labels in sets for note in labels.notes):
        say(note)
    classes, as_thesis = sources.choose_classes(sets, request.classes), request.recipe in ("thesis", "fpn")
    usual = THESIS_EVERY if as_thesis else (sources.DEFAULT_EVERY,)
    pictures = [
        picture
        for labels in sets
        for picture in sources.labelled_pictures(labels, classes, request.every, usual, session)
    ]
    test = request.test
    if as_thesis and not test:
        test = [name for name in THESIS_TEST if matching(pictures, name)]
    if not any(len(each.boxes) for each in pictures):
        parts = Split([], [], [], ())
    elif request.recipe == "voc" and not request.val:
        parts = at_random(split(pictures, (), test, False, session.seed))
    else:
        parts = split(pictures, request.val, test, not as_thesis, session.seed)
    if not any(len(each.boxes) for each in parts.train):
        raise TiretrackError(f"{request.inputs[0]}: no frame to train on has a box of {', '.join(classes)}.")
    return classes, parts


def _prepare(
    request: _Request, model: str | Path, session: Session, say: Messages
) -> tuple[Callable[[Job], Outcome], tuple[str, ...], Split]:
    """The recipe, the classes and the pictures."""
    if results := [path for path in request.inputs if (path / "preds.run.json").exists()]:
        if (
            len(results) < len(request.inputs)
            or request.recipe
            or request.val
            or request.test
            or request.classes
        ):
            raise UsageError(
                f"{results[0]}: give reviewed results alone, with no other labels, recipe or split."
            )
        classes = read_card(find(model)).classes
        return reviewed.fine_tune, classes, reviewed.pictures(results, classes, session)
    if request.recipe == "rendered":
        pictures = sources.bare_pictures(request.inputs, session)
        return _RECIPES["rendered"], ("tire",), split(pictures, request.val, request.test, True, session.seed)
    localizer = request.recipe is None and read_card(find(model)).architecture is None
    return localizers.fine_tune if localizer else _RECIPES[request.recipe], *_labelled(request, session, say)


def _store(outcome: Outcome, job: Job, recipe: str | None, wanted: Path) -> Trained:
    weights, card = files.unused(wanted), outcome.model.card
    provenance = {
        "trained_on": outcome.trained_on,
        "recipe": recipe or "fine-tune",
        "choices": asdict(job.choices),
        "seed": job.session.seed,
        "tiretrack": __version__,
    }
    records = [files.unused(weights.with_suffix(suffix)) for suffix in (".metrics.csv", ".curves.png")]
    write_curves(job.session.history, *records)
    if outcome.examples:
        records.append(localizers.draw(outcome, job, files.unused(weights.with_suffix(".examples.jpg"))))
    save_model(replace(outcome.model, card=replace(card, provenance=provenance)), weights)
    return Trained(
        weights,
        "detector" if card.architecture else "whole-image localizer" if card.whole_images else "localizer",
        card.threshold,
        tuple(records),
        outcome.scores,
        outcome.presence,
        outcome.reviews,
    )


def train(
    labels: files.StrPath | Sequence[files.StrPath],
    *,
    model: str | Path = "mobile",
    recipe: Recipe | None = None,
    val: Sequence[str] = (),
    test: Sequence[str] = (),
    classes: Sequence[str] = (),
    out: files.StrPath | None = None,
    every: Sequence[int] = (),
    steps: int | None = None,
    batch: int | None = None,
    rate: float | None = None,
    rendered: float | None = None,
    short_side_px: int | None = None,
    flip: bool = True,
    grown: bool = False,
    seed: int = 0,
    device: str = "auto",
    say: Messages = silent,
    progress: Progress = silent,
) -> Trained | None:
    """Train a model, or resume the same call's unfinished run. Of several processes, the first returns it."""
    if recipe not in _RECIPES:
        raise UsageError(f"--recipe {recipe}: give thesis, fpn, voc or rendered.")
    if (short_side_px or grown) and recipe not in ("thesis", "fpn"):
        raise UsageError("--short-side and --grown go with --recipe thesis or fpn.")
    inputs = tuple(map(Path, [labels] if isinstance(labels, str | os.PathLike) else labels))
    if missing := [path for path in inputs if not path.exists()]:
        raise TiretrackError(f"{missing[0]}: no such file or folder. Check the path.")
    if recipe == "voc":
        model = "localizer"
    elif isinstance(model, str) and model.lower() in SUMMARIES:
        model = model.lower()
    wanted = Path(out or f"weights/{Path(model).stem}.safetensors")
    wanted = wanted / f"{Path(model).stem}.safetensors" if wanted.is_dir() else wanted
    val, test, classes = ([each] if isinstance(each, str) else list(each) for each in (val, test, classes))
    request = _Request(inputs, recipe, val, test, classes, list(every))
    choices = Choices(steps, batch, rate, rendered, short_side_px, flip, grown)

    place = choose_device(device)
    accelerator = accelerator_for(place)
    if accelerator.num_processes > 1:
        place = accelerator.device if place.type == "cuda" else place
    if not accelerator.is_main_process:
        say = progress = silent
    start = files.digest(find(model)) if recipe is None else str(model)
    key = sha256(repr((STATE_FORMAT, start, request, choices, seed)).encode()).hexdigest()[:12]
    session = Session(wanted.parent / f"{wanted.stem}.training-{key}", place, seed, progress, accelerator)
    with accelerator.main_process_first():
        run, names, parts = _prepare(request, model, session, say)
    session.data = parts.digest()

    for note in parts.notes:
        say(note)
    counts = (
        f"{part} {len(each)} frames with {sum(len(one.boxes) for one in each)} boxes"
        for part, each in (("train", parts.train), ("validation", parts.val), ("test", parts.test))
        if each
    )
    resuming = "Resuming" if session.checkpoint("any").parent.exists() else "Training"
    say(f"{resuming} {model} for {', '.join(names)} on {in_words(place)}: {'; '.join(counts)}.")
    torch.manual_seed(seed)
    job = Job(session, model, names, parts, choices)
    outcome = run(job)
    accelerator.wait_for_everyone()
    if not accelerator.is_main_process:
        return None
    result = _store(outcome, job, recipe, wanted)
    shutil.rmtree(session.folder, ignore_errors=True)
    return result

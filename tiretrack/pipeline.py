"""The main job: decode and detect, track and locate, write."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.files import StrPath
from tiretrack.geo.readers import GpsOrder
from tiretrack.geo.survey import survey
from tiretrack.media.inputs import absolute
from tiretrack.models import registry
from tiretrack.progress import Messages, Note, Progress, silent
from tiretrack.report.results import Entry, assemble
from tiretrack.report.reviews import add_review, undo_review
from tiretrack.runs.annotating import DEFAULT_HEIGHT
from tiretrack.runs.examining import Examination
from tiretrack.runs.executors import open_executor
from tiretrack.runs.folder import ResultsFolder
from tiretrack.runs.outputs import Outputs
from tiretrack.runs.probing import Prober
from tiretrack.runs.record import Record
from tiretrack.runs.scanning import Scanner
from tiretrack.runs.settings import Decoder, Export, Settings, Steps, as_exports, as_steps
from tiretrack.runs.sources import Paths, as_paths, gather
from tiretrack.scans import Scan


@dataclass(frozen=True)
class Run:
    out: Path
    tires: tuple[Entry, ...]
    """The rows of `tires.csv`."""
    scans: tuple[Scan, ...]
    files: tuple[Path, ...]
    moved_to: Path | None
    """Where earlier results or edited files were moved aside, if any were."""
    notes: tuple[Note, ...]
    failures: Mapping[str, str]
    """Why, for each input that could not be read and each output that could not be written."""


def detect(
    inputs: Paths = (),
    *,
    model: StrPath = "mobile",
    every: Steps = None,
    out: StrPath = ".",
    threshold: float | None = None,
    localize: bool | StrPath = False,
    video: bool = True,
    video_height: int = DEFAULT_HEIGHT,
    telemetry: StrPath | None = None,
    telemetry_offset: float | None = None,
    gps_order: GpsOrder | None = None,
    altitude: float | None = None,
    fov: float | None = None,
    device: str = "auto",
    decoder: Decoder = "pyav",
    export: Iterable[Export] = (),
    scheduler: str | None = None,
    say: Messages = silent,
    progress: Progress = silent,
) -> Run:
    """Find the tires in videos, photos and folders of them, and write the results under `out`.

    `localize` is True for the shipped localizer, or the path of another.
    An input that fails is named in `Run.failures`. If all fail, `TiretrackError` is raised instead.
    """
    folder, exports = ResultsFolder(Path(out)), as_exports(export)
    card = registry.describe(model if isinstance(model, str) else Path(model))
    threshold = card.threshold if threshold is None else threshold
    settings = Settings(threshold, as_steps(every), bool(localize), altitude, fov, decoder)
    prober = Prober(folder.memory, absolute(telemetry) if telemetry else None, telemetry_offset, gps_order)
    scanner = Scanner.of(card, model, localize, device, settings, folder.cache, silent if scheduler else say)
    sources = gather(as_paths(inputs), say)
    folder.check_apart_from(source.path for source in sources)

    with open_executor(scheduler, say, progress) as executor, folder.locked(say):
        examination = Examination(executor, say)
        opened = examination.probe(sources, prober, settings)
        say(f"Model: {card.name} ({card.summary})")
        record = examination.scan(opened, scanner, exports)
        if not examination.devices:
            say("Device: CPU, since the cache leaves nothing for the detector to do")
        elif scheduler:
            say(f"Device: {'; '.join(sorted(examination.devices))}, on the workers of {scheduler}")

        outputs, notes = _derive(folder, record)
        if video:
            playable = {name for name, given in opened.items() if given.playable}
            outputs.write_annotated(executor, playable, video_height, gpu=device.lower() != "cpu")
        return _summary(outputs, notes)


def report(
    out: StrPath = ".", *, review: StrPath | None = None, undo: bool = False, say: Messages = silent
) -> Run:
    """Rebuild a results folder's tables, maps and report, after applying a review or undoing the last one."""
    folder = ResultsFolder(Path(out))
    if review and undo:
        raise UsageError("--review and --undo-review cannot be given together.")
    if not (folder.state / "run.json").is_file():
        raise TiretrackError(f"{folder.path}: holds no results. Name the folder that `detect --out` wrote.")
    with folder.locked(say):
        record = Record.load(folder)
        if review:
            add_review(folder.path, Path(review))
        if undo:
            say(f"Undid the review {undo_review(folder.path)}")
        return _summary(*_derive(folder, record))


def _derive(folder: ResultsFolder, record: Record) -> tuple[Outputs, list[Note]]:
    """Everything that follows from the cached detections and the reviews."""
    settings = record.settings
    found = survey(record.scans, record.model.classes, settings.threshold, settings.optics)
    results = assemble(
        record.scans,
        found,
        out=folder.path,
        state=folder.state,
        series=record.series(folder),
        model=record.model.name,
        threshold=settings.threshold,
        failures=record.failures,
    )
    outputs = Outputs(folder, record, results)
    outputs.write_tables()
    notes: list[Note] = [
        (scan.footage.name, note)
        for scan in record.scans
        for note in scan.notes + found.flights[scan.footage.name].notes
    ]
    return outputs, notes + [(None, note) for note in results.notes]


def _summary(outputs: Outputs, notes: list[Note]) -> Run:
    folder, record = outputs.folder, outputs.record
    notes += [
        (name, "shows an earlier list; `detect` draws it again") for name in outputs.outdated_annotated()
    ]
    failures = {**record.failures, **outputs.failures}
    return Run(
        folder.path,
        outputs.results.listed,
        record.scans,
        tuple(outputs.files),
        folder.moved_to,
        tuple(notes),
        failures,
    )

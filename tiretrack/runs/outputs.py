"""Putting a run's files in its results folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tiretrack.files import RunError, write_bytes
from tiretrack.media.inputs import output_stems
from tiretrack.report.outputs import render
from tiretrack.report.results import Results
from tiretrack.runs.annotating import Drawing, annotate, annotated_name
from tiretrack.runs.executors import Executor, Failure
from tiretrack.runs.folder import ResultsFolder
from tiretrack.runs.predictions import prediction_files
from tiretrack.runs.record import Record
from tiretrack.tires import Tire


@dataclass
class Outputs:
    folder: ResultsFolder
    record: Record
    results: Results
    files: list[Path] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why an output could not be written, by its name."""

    def write_tables(self) -> None:
        """All are written before any is put in place, so a full disk leaves the last results as they were."""
        folder = self.folder
        texts = prediction_files(self.record, self.results.tire_ids, folder.path)
        contents = {name: text.encode() for name, text in texts.items()} | render(self.results)
        for name, content in contents.items():
            write_bytes(folder.staged(name), content)
        earlier = set(folder.written())
        if self.record.includes_last_run(folder):
            earlier -= {*contents, *self._annotated_names().values()}
        for name in sorted(earlier):
            with self._alone(name):
                folder.move_aside(name)
        self.record.save(folder)
        for name in contents:
            self._publish(name)

    def write_annotated(self, executor: Executor, sources: set[str], height: int, gpu: bool) -> None:
        names, stale = self._annotated_names(), {}
        for source, drawing in self._drawings(height, gpu).items():
            if source not in sources:
                continue
            if self.folder.is_current(names[source], drawing.recipe(self.record.entries[source])):
                self.files.append(self.folder.path / names[source])
            else:
                stale[source] = drawing
        for source, outcome in executor.map("Annotating", annotate, stale):
            if isinstance(outcome, Failure):
                self.failures[names[source]] = outcome.message
            else:
                self._publish(names[source], stale[source].recipe(self.record.entries[source]))

    def outdated_annotated(self) -> list[str]:
        """The annotated files in the folder that show other tires than are now listed."""
        names = self._annotated_names()
        return [
            names[source]
            for source, drawing in self._drawings(0, False).items()
            if (recipe := self.folder.recipe(names[source]))
            and not recipe.startswith(drawing.shows(self.record.entries[source]))
        ]

    def _drawings(self, height: int, gpu: bool) -> Mapping[str, Drawing]:
        names = self._annotated_names()
        tires: dict[str, dict[int, Tire]] = {source: {} for source in names}
        for entry in self.results.listed:
            assert entry.number is not None
            for view in entry.tire.views:
                tires[view.source][entry.number] = entry.tire
        return {
            source: Drawing(
                scan, tires[source], height, gpu, self.folder.memory, self.folder.staged(names[source])
            )
            for source, scan in zip(names, self.record.scans, strict=True)
        }

    def _annotated_names(self) -> dict[str, str]:
        stems = output_stems(self.record.entries)
        footages = (scan.footage for scan in self.record.scans)
        return {footage.name: annotated_name(footage, stems[footage.name]) for footage in footages}

    def _publish(self, name: str, recipe: str = "") -> None:
        with self._alone(name):
            self.folder.publish(name, recipe)
            self.files.append(self.folder.path / name)

    @contextmanager
    def _alone(self, name: str) -> Iterator[None]:
        """A file that Excel holds open costs only itself."""
        try:
            yield
        except RunError as error:
            self.failures[name] = str(error)

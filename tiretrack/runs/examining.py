"""The first half of a run: from the inputs to the record of what the detector saw in each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.geo.guide import Guide
from tiretrack.media.inputs import is_photo
from tiretrack.progress import Messages, grouped
from tiretrack.runs.executors import Executor, Failure, Task
from tiretrack.runs.probing import Input, Prober
from tiretrack.runs.record import Record
from tiretrack.runs.scanning import Scanner
from tiretrack.runs.settings import Export, Settings
from tiretrack.runs.sources import Source
from tiretrack.scans import Scan

T = TypeVar("T")
U = TypeVar("U")


@dataclass
class Examination:
    executor: Executor
    say: Messages
    failures: dict[str, str] = field(default_factory=dict)
    devices: set[str] = field(default_factory=set)
    """Where the detector ran."""

    def probe(self, sources: list[Source], prober: Prober, settings: Settings) -> dict[str, Input]:
        """Open every input first, so that the user hears of useless footage before the long part starts."""
        videos = [source for source in sources if not is_photo(source.path)]
        if prober.telemetry_file and prober.telemetry_file.suffix.lower() == ".srt" and len(videos) > 1:
            raise UsageError(
                f"{prober.telemetry_file}: fits one video, not {len(videos)}. Put each beside its own."
            )
        inputs = self._each("Reading", prober, {source.name: source for source in sources})
        guides = (Guide(given.footage, given.telemetry, settings.optics) for given in inputs.values())
        for line in grouped(
            (name, note) for name, guide in zip(inputs, guides, strict=True) for note in guide.notes
        ):
            self.say(line)
        return inputs

    def scan(self, inputs: Mapping[str, Input], scanner: Scanner, exports: tuple[Export, ...]) -> Record:
        entries = {name: scanner.entry(given) for name, given in inputs.items()}
        saved = {name: entry.read() for name, entry in entries.items()}
        waiting = {name: given for name, given in inputs.items() if not saved[name].finished}
        if len(waiting) < len(inputs):
            self.say(
                f"Already examined, and taken from the cache: {len(inputs) - len(waiting)} of {len(inputs)}"
            )
        for name in (name for name in waiting if saved[name].looks):
            self.say(f"Resuming {name} after frame {saved[name].looks[-1].frame}")
        done = self._each("Detecting in", scanner, waiting, spare=len(inputs) - len(waiting))
        self.devices.update(filter(None, done.values()))
        for name in done:
            saved[name] = entries[name].read()
            if not saved[name].finished:
                raise TiretrackError(
                    f"{scanner.cache}: the workers must share this folder. Choose another --out."
                )
        scans = tuple(
            Scan(
                given.footage,
                saved[name].looks,
                given.telemetry,
                tuple(dict.fromkeys(given.notes + saved[name].notes)),
            )
            for name, given in inputs.items()
            if name not in self.failures
        )
        names = {scan.footage.name: entries[scan.footage.name].folder.name for scan in scans}
        return Record(
            scanner.model, scanner.settings, exports, scans, names, dict(sorted(self.failures.items()))
        )

    def _each(self, doing: str, task: Task[T, U], items: Mapping[str, T], spare: int = 0) -> dict[str, U]:
        """When no input is left, `spare` ones counted, the run ends here and leaves earlier results alone."""
        done: dict[str, U] = {}
        for name, outcome in self.executor.map(doing, task, items):
            if isinstance(outcome, Failure):
                self.failures[name] = outcome.message
            else:
                done[name] = outcome
        if not done and not spare:
            raise TiretrackError("\n".join(self.failures.values()))
        return dict(sorted(done.items()))

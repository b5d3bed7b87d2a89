"""A run's record: with the cache and the reviews, all that its outputs are derived from."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

from tiretrack.errors import TiretrackError
from tiretrack.runs import storage
from tiretrack.runs.cache import Entry
from tiretrack.runs.folder import ResultsFolder
from tiretrack.runs.settings import Export, Model, Settings
from tiretrack.scans import Scan

_REMEDY = "Run the same `tiretrack detect` command again."


@dataclass(frozen=True)
class Record:
    model: Model
    settings: Settings
    exports: tuple[Export, ...]
    scans: tuple[Scan, ...]
    """In order of name."""
    entries: Mapping[str, str]
    """The name of each source's cache entry."""
    failures: Mapping[str, str]

    def series(self, folder: ResultsFolder) -> str:
        """Tires keep their numbers for as long as this stays the same. A model's new weights continue it."""
        model, settings = self.model, {**asdict(self.settings), "threshold": None}
        with suppress(TiretrackError), storage.loaded(folder.state / "run.json", _REMEDY) as last:
            earlier, earlier_settings = Model(**last["model"]), {**last["settings"], "threshold": None}
            if storage.fingerprint(earlier.name, earlier_settings) == storage.fingerprint(
                model.name, settings
            ):
                return last.get("series") or storage.fingerprint(earlier.digests, settings)
        return storage.fingerprint(model.digests, settings)

    def includes_last_run(self, folder: ResultsFolder) -> bool:
        """Whether this run has the same model and settings as the folder's last, and all its inputs."""
        with suppress(TiretrackError), storage.loaded(folder.state / "run.json", _REMEDY) as last:
            same_threshold: bool = last["settings"]["threshold"] == self.settings.threshold
            entries = Counter(source["entry"] for source in last["sources"])
            return same_threshold and entries <= Counter(self.entries.values())
        return False

    def save(self, folder: ResultsFolder) -> None:
        sources = [
            {
                "entry": self.entries[scan.footage.name],
                "footage": storage.pack_footage(scan.footage, folder.path),
                "notes": scan.notes,
                "telemetry": self._keep_telemetry(folder, scan),
            }
            for scan in self.scans
        ]
        head = {"model": asdict(self.model), "settings": asdict(self.settings), "exports": self.exports}
        rest = {"series": self.series(folder), "sources": sources, "failures": self.failures}
        storage.save(folder.state / "run.json", head | rest)

    def _keep_telemetry(self, folder: ResultsFolder, scan: Scan) -> str | None:
        """Beside the detections, so that the report can be rebuilt when the card has been taken out."""
        file = folder.cache / self.entries[scan.footage.name] / "telemetry.json"
        if scan.telemetry is not None and not file.exists():
            storage.save(file, {"telemetry": storage.pack_telemetry(scan.telemetry)})
        return scan.telemetry.origin if scan.telemetry else None

    @classmethod
    def load(cls, folder: ResultsFolder) -> Self:
        with storage.loaded(folder.state / "run.json", _REMEDY) as last:
            return cls(
                Model(**{**last["model"], "classes": tuple(last["model"]["classes"])}),
                Settings(**{**last["settings"], "every": tuple(last["settings"]["every"])}),
                tuple(last["exports"]),
                tuple(_scan(folder, source) for source in last["sources"]),
                {source["footage"]["name"]: source["entry"] for source in last["sources"]},
                dict(last["failures"]),
            )


def _scan(folder: ResultsFolder, source: storage.Json) -> Scan:
    entry = Entry(folder.cache / source["entry"])
    if not (saved := entry.read()).finished:
        raise TiretrackError(f"{entry.folder}: cached detections are missing. {_REMEDY}")
    telemetry = None
    if source["telemetry"] is not None:
        with storage.loaded(entry.folder / "telemetry.json", "Delete it and run `detect` again.") as kept:
            telemetry = storage.unpack_telemetry({**kept["telemetry"], "origin": source["telemetry"]})
    return Scan(
        storage.unpack_footage(source["footage"], folder.path), saved.looks, telemetry, tuple(source["notes"])
    )

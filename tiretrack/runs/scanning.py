"""One input through the detector and into the cache: the unit of work of every executor."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

from tiretrack import __version__
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.files import RunError, StrPath, digest
from tiretrack.geo.guide import Guide
from tiretrack.media.inputs import absolute
from tiretrack.models import registry
from tiretrack.models.detector import Detector
from tiretrack.progress import Messages, Progress, silent
from tiretrack.report.chips import chips
from tiretrack.runs import storage
from tiretrack.runs.cache import Entry
from tiretrack.runs.probing import Input
from tiretrack.runs.sampling import Sample, Sampler
from tiretrack.runs.settings import Model, Settings
from tiretrack.scans import Look
from tiretrack.threads import ahead, mapped
from tiretrack.tracking.sketch import SKETCH_VERSION

_SAMPLES_AHEAD = 2
_LOOKS_PER_SAVE = 8
_SAME_CHIPS_FROM = 0.3
"""Thresholds from here up keep the same chips, so they share their cache entries."""

_loading = threading.Lock()


@dataclass
class Scanner:
    """Small enough to send to a worker, which loads the detector once for all its videos."""

    model: Model
    weights: str | Path
    """A shipped model's name, or a file."""
    localize: bool | Path
    device: str
    settings: Settings
    cache: Path
    say: Messages = silent
    _announced: bool = False

    @classmethod
    def of(
        cls,
        card: registry.ModelCard,
        given: StrPath,
        localize: bool | StrPath,
        device: str,
        settings: Settings,
        cache: Path,
        say: Messages,
    ) -> Self:
        localizer = localize if isinstance(localize, bool) else absolute(localize)
        if isinstance(localizer, Path) and not localizer.is_file():
            raise UsageError(f"--localizer {localize}: no such file. Give one that `tiretrack train` wrote.")
        own = digest(localizer) if isinstance(localizer, Path) else None
        model = Model(card.name, card.summary, card.digest, tuple(card.classes), own)
        is_name = isinstance(given, str) and given.lower() in registry.SUMMARIES
        return cls(model, str(given) if is_name else absolute(given), localizer, device, settings, cache, say)

    def detector(self) -> Detector:
        with _loading:
            try:
                detector = _loaded(self.weights, self.device, self.localize, self.model)
            except UsageError:
                raise
            except TiretrackError as error:
                raise RunError(str(error)) from error
            if not self._announced:
                self._announced = True
                self.say(f"Device: {detector.device}")
            return detector

    def entry(self, given: Input) -> Entry:
        """Named after everything that can change what is found."""
        settings = {**asdict(self.settings), "threshold": min(self.settings.threshold, _SAME_CHIPS_FROM)}
        telemetry = {**(storage.pack_telemetry(given.telemetry) or {}), "origin": None}
        versions = __version__, storage.FORMAT, SKETCH_VERSION
        return Entry(
            self.cache / storage.fingerprint(versions, given.content, self.model.digests, settings, telemetry)
        )

    def __call__(self, given: Input, progress: Progress) -> str | None:
        """Examine whatever part of the input the cache does not hold yet, and say on which device."""
        entry = self.entry(given)
        saved = entry.read()
        if saved.finished:
            return None
        guide = Guide(given.footage, given.telemetry, self.settings.optics)
        sampler = Sampler(given, guide, self.settings, saved.looks)
        start = saved.next_frame
        progress(given.footage.name, start, given.footage.frame_count)
        looks: list[Look] = []
        if self.settings.decoder == "decord":
            self.detector()  # decord must be loaded after CUDA has started.
        with ahead(sampler.samples(), _SAMPLES_AHEAD) as samples:
            detector = self.detector()  # The first takes seconds to load, which the decoder puts to use.
            batches = _batches(samples, detector.batch_size)
            with closing(mapped(partial(self._examine, detector), batches, detector.lanes + 1)) as examined:
                for more, regular in examined:
                    looks += more
                    progress(given.footage.name, looks[-1].frame + 1, given.footage.frame_count)
                    if len(looks) >= _LOOKS_PER_SAVE and regular:
                        entry.append(start, looks, sampler.notes, finished=False)
                        start, looks = looks[-1].frame + 1, []
        entry.append(start, looks, sampler.notes, finished=True)
        return detector.device

    def _examine(self, detector: Detector, batch: list[Sample]) -> tuple[list[Look], bool]:
        """The batch's looks, and whether it ends at a regular frame."""
        found = detector([sample.image for sample in batch], [sample.cm_per_px for sample in batch])
        looks = []
        for sample, detections in zip(batch, found, strict=True):
            glimpse, likely = sample.glimpse, chips(sample.image, detections, self.settings.threshold)
            looks.append(Look(glimpse.frame, glimpse.time_s, detections, glimpse.sketch, likely))
        return looks, batch[-1].regular


@lru_cache(maxsize=1)
def _loaded(weights: str | Path, device: str, localize: bool | Path, _model: Model) -> Detector:
    return registry.load_detector(weights, device, localize)


def _batches(samples: Iterator[Sample], size: int) -> Iterator[list[Sample]]:
    """A batch also ends at a regular frame that follows extra ones, since a run can be saved only there."""
    batch: list[Sample] = []
    for sample in samples:
        batch.append(sample)
        if len(batch) == size or (sample.regular and not all(other.regular for other in batch)):
            yield batch
            batch = []
    if batch:
        yield batch

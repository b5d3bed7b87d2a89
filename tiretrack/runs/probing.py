"""What an input is, before any of it is examined."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tiretrack.errors import TiretrackError
from tiretrack.files import digest, stamp
from tiretrack.geo.readers import GpsOrder, find_telemetry
from tiretrack.media.inputs import is_photo
from tiretrack.media.photo import photo_size
from tiretrack.media.video import Video
from tiretrack.progress import Progress
from tiretrack.runs import storage
from tiretrack.runs.extracted import Manifest
from tiretrack.runs.sources import Source
from tiretrack.scans import Footage
from tiretrack.telemetry import Telemetry


@dataclass(frozen=True)
class Input:
    footage: Footage
    telemetry: Telemetry | None
    notes: tuple[str, ...]
    content: str
    """Identifies the pixels that will be examined."""
    memory: Path
    frames: dict[int, tuple[Path, float]] = field(default_factory=dict)
    """The file and time of each extracted frame, when those stand in for the video."""
    playable: bool = True
    """False when the video behind the extracted frames is gone, or has changed."""


@dataclass(frozen=True)
class Prober:
    memory: Path
    """Where to remember what was read, so that an unchanged video is not read again."""
    telemetry_file: Path | None = None
    telemetry_offset_s: float | None = None
    gps_order: GpsOrder | None = None

    def __call__(self, source: Source, _: Progress) -> Input:
        if source.frames:
            return self._extracted(source)
        footage, notes = self._footage(source.path, source.name)
        telemetry, more = self._telemetry(footage)
        return Input(footage, telemetry, notes + more, footage.digest, self.memory)

    def _telemetry(self, footage: Footage) -> tuple[Telemetry | None, tuple[str, ...]]:
        return find_telemetry(footage, self.telemetry_file, self.telemetry_offset_s, self.gps_order)

    def _footage(self, path: Path, name: str) -> tuple[Footage, tuple[str, ...]]:
        if is_photo(path):
            return Footage(name, path, "photo", digest(path), *photo_size(path), 1, None), ()
        file = self.memory / f"{stamp(path)}.json"
        with suppress(TiretrackError), storage.loaded(file, "") as known:
            return Footage(**{**known["footage"], "name": name, "path": path}), tuple(known["notes"])
        with Video(path, memory=self.memory) as video:
            footage = footage_of(video, name)
        known = {"footage": storage.pack_footage(footage, self.memory), "notes": video.notes}
        storage.save(file, known)
        return footage, video.notes

    def _extracted(self, source: Source) -> Input:
        manifest = Manifest.read(source.path)
        footage = replace(manifest.footage, name=source.name)
        frames = {}
        for frame, file in sorted(source.frames.items()):
            if frame >= len(manifest.times_s) or photo_size(file) != (footage.width, footage.height):
                raise TiretrackError(f"{file}: not a frame of {source.name} as extracted. Extract it again.")
            frames[frame] = file, manifest.times_s[frame]
        playable = False
        with suppress(TiretrackError):
            playable = self._footage(footage.path, source.name)[0].digest == footage.digest
        telemetry, notes = manifest.telemetry, manifest.notes
        if playable or self.telemetry_file:
            found, more = self._telemetry(footage)
            telemetry, notes = found or telemetry, notes + more
        if not playable:
            notes += ("has been moved or changed since its frames were extracted, so it is not annotated",)
        content = storage.fingerprint([(frame, digest(file), time) for frame, (file, time) in frames.items()])
        return Input(footage, telemetry, notes, content, self.memory, frames, playable)


def footage_of(video: Video, name: str) -> Footage:
    size = video.width, video.height
    return Footage(name, video.path, "video", digest(video.path), *size, video.frame_count, video.fps)

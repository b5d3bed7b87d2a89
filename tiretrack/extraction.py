"""Frames of videos as pictures, with what ties them to their video and, if asked, their labels."""

from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tiretrack import files
from tiretrack.errors import TiretrackError
from tiretrack.geo.readers import find_telemetry
from tiretrack.media.inputs import absolute, find_footage, is_photo, output_stems, source_names
from tiretrack.media.photo import write_photo
from tiretrack.media.video import Frame, Video
from tiretrack.progress import Messages, Progress, silent
from tiretrack.runs.executors import Failure, Local
from tiretrack.runs.extracted import Manifest, frame_file
from tiretrack.runs.folder import aside_folder
from tiretrack.runs.probing import footage_of
from tiretrack.runs.settings import Steps, as_steps, check_choice, multiples
from tiretrack.runs.sources import Paths, as_paths
from tiretrack.scans import Footage
from tiretrack.threads import cores, mapped

if TYPE_CHECKING:
    from tiretrack.labels import Labels

Format = Literal["jpg", "png"]

_DEFAULT_EVERY = 30
_MAX_WRITERS = 8
_LOCK = ".tiretrack-lock"


@dataclass(frozen=True)
class ExtractedVideo:
    source: str
    footage: Footage
    folder: Path
    files: Mapping[int, Path]
    """By frame."""


@dataclass(frozen=True)
class Extraction:
    videos: tuple[ExtractedVideo, ...]
    labels: Path | None
    labelled_frames: int
    failures: Mapping[str, str]


def extract(
    videos: Paths,
    *,
    every: Steps = _DEFAULT_EVERY,
    out: files.StrPath = "frames",
    format: Format = "jpg",
    labels: files.StrPath | None = None,
    say: Messages = silent,
    progress: Progress = silent,
) -> Extraction:
    """Write `<out>/<video stem>/frame_0030.jpg`. Frames that are already there are kept."""
    check_choice("--format", format, Format)
    steps, folder, named = as_steps(every) or (_DEFAULT_EVERY,), absolute(out), as_paths(videos)
    names = source_names(absolute(path) for path in find_footage(named) if not is_photo(path))
    if not names:
        raise TiretrackError(f"{', '.join(map(str, named))}: no video there. Photos need no extracting.")
    stems, truth = output_stems(names.values()), None
    if labels is not None:
        from tiretrack.labels import read_labels

        truth = read_labels(Path(labels), list(names))

    def extract_one(path: Path, progress: Progress) -> ExtractedVideo:
        with Video(path) as video, files.locked(folder / _LOCK, say):
            footage = footage_of(video, names[path])
            target = _folder_for(footage, folder, stems[footage.name], say)
            files.remove_partials(target)
            telemetry, notes = find_telemetry(footage)
            manifest = Manifest(footage, video.times.tolist(), telemetry, video.notes)
            manifest.write(target)
            wanted = multiples(steps, range(video.frame_count))
            written = _write_frames(
                video, {frame: target / frame_file(frame, format) for frame in wanted}, progress
            )
            if video.notes != manifest.notes:
                replace(manifest, notes=video.notes).write(target)
            for note in video.notes + notes:
                say(f"{footage.name}: {note}")
        return ExtractedVideo(footage.name, footage, target, written)

    outcomes = dict(
        Local(progress).map("Extracting", extract_one, {name: path for path, name in names.items()})
    )
    done = tuple(outcome for outcome in outcomes.values() if not isinstance(outcome, Failure))
    failures = {name: outcome.message for name, outcome in outcomes.items() if isinstance(outcome, Failure)}
    if not done:
        raise TiretrackError("\n".join(failures.values()))
    if truth is None:
        return Extraction(done, None, 0, failures)
    with files.locked(folder / _LOCK, say):
        labelled = _write_labels(truth, done, folder / "gt.json", say)
    return Extraction(done, folder / "gt.json", labelled, failures)


def _folder_for(footage: Footage, out: Path, stem: str, say: Messages) -> Path:
    """The video's own folder. One of that name may hold another card's video, or somebody else's files."""
    cards = [parent.name for parent in footage.path.parents[len(Path(stem).parts) - 1 :] if parent.name]
    candidates = [out.joinpath(*reversed(cards[:depth]), stem) for depth in range(len(cards) + 1)]
    # The video may have been extracted under another name, together with other videos.
    candidates += [out.joinpath(*Path(stem).parts[depth:]) for depth in range(1, len(Path(stem).parts))]
    held = {}
    for candidate in candidates:
        with suppress(TiretrackError):
            held[candidate] = Manifest.read(candidate).footage
    for candidate, other in held.items():
        same_place = other.path.resolve() == footage.path.resolve()
        if other.digest == footage.digest and (same_place or not other.path.exists()):
            return candidate
        if same_place:
            aside = aside_folder(out) / candidate.name
            with files.explained(candidate, "move"):
                candidate.rename(aside)
            say(f"{footage.name} has changed. Moved its earlier frames to {aside}")
            return candidate
    free = (path for path in candidates if not path.exists() or _is_vacant(path))
    target = next(free, None) or files.unused(candidates[0])
    files.mark(files.make_folder(target))
    return target


def _is_vacant(folder: Path) -> bool:
    return folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())


def _write_frames(video: Video, targets: dict[int, Path], progress: Progress) -> dict[int, Path]:
    def write(frame: Frame) -> None:
        write_photo(targets[frame.index], frame.image)

    missing = [frame for frame, path in targets.items() if not path.exists()]
    with closing(video.frames(missing)) as frames:
        for done, _ in enumerate(mapped(write, frames, min(cores(), _MAX_WRITERS)), 1):
            progress(video.path.name, done, len(missing))
    return {frame: path for frame, path in targets.items() if path.exists()}


def _write_labels(labels: "Labels", videos: tuple[ExtractedVideo, ...], path: Path, say: Messages) -> int:
    from tiretrack.labels.writers import merged_coco_text

    frames = []
    for video in videos:
        if (clip := labels.clip_for(video.source)) is None:
            say(f"{video.source}: {labels.path} has no labels for it.")
            continue
        size = video.footage.width, video.footage.height
        labels.check_footage(clip, video.source, size, video.footage.frame_count)
        for frame, file in video.files.items():
            if clip.covers(frame):
                frames.append((file.relative_to(path.parent).as_posix(), replace(clip.at(frame), size=size)))
    if not frames:
        raise TiretrackError(
            f"{labels.path}: labels none of the extracted frames. Check --labels and --every."
        )
    if path.exists() and path.samefile(labels.path):
        raise TiretrackError(
            f"{path}: is the --labels file itself, and is left as it is. Choose another --out."
        )
    files.write_text(path, merged_coco_text(path, frames, labels.classes))
    return len(frames)

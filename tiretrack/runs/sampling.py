"""Which frames of an input are examined, and their pictures."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tiretrack.boxes import Image
from tiretrack.errors import TiretrackError
from tiretrack.geo.guide import DEFAULT_EVERY, Glimpse, Guide
from tiretrack.media.decord_video import DecordVideo
from tiretrack.media.photo import read_photo
from tiretrack.media.video import Frame, Video
from tiretrack.runs.probing import Input
from tiretrack.runs.settings import Settings, multiples
from tiretrack.scans import Look
from tiretrack.threads import mapped
from tiretrack.tracking.sketch import sketch

_AHEAD_BYTES = 290 * 2**20
"""About as much 4K as one core decodes while another loads the detector."""


@dataclass(frozen=True)
class Sample:
    glimpse: Glimpse
    image: Image
    cm_per_px: float | None
    regular: bool
    """False for an extra frame between two that overlap too little. It is given before the later one."""


class Sampler:
    def __init__(self, given: Input, guide: Guide, settings: Settings, saved: Sequence[Look]) -> None:
        """Goes on after the `saved` looks, with the frames that an unbroken run would take."""
        self._given, self._guide, self._settings = given, guide, settings
        self._before = Glimpse(saved[-1].frame, saved[-1].time_s, saved[-1].sketch) if saved else None
        self._examined = [look.frame for look in saved]
        self._videos: list[Video] = []
        self._stack = ExitStack()

    @property
    def notes(self) -> list[str]:
        return [note for video in self._videos for note in video.notes]

    def samples(self) -> Generator[Sample, None, None]:
        footage, every = self._given.footage, self._settings.every
        with self._stack:
            if footage.kind == "photo":
                if self._before is None:
                    image = read_photo(footage.path)
                    yield self._sample(Glimpse(0, None, sketch(image)), image, regular=True)
            elif self._given.frames:
                if not (chosen := multiples(every, self._given.frames)):
                    raise TiretrackError(f"{footage.name}: no extracted frame fits --every. Leave it out.")
                yield from self._regular(mapped(self._extracted, self._remaining(chosen), 2), fill=False)
            else:
                video = self._open()
                chosen = multiples(every or (DEFAULT_EVERY,), range(footage.frame_count))
                yield from self._regular(video.frames(self._remaining(chosen), _AHEAD_BYTES), fill=not every)
                if not every and self._examined and (last := self._guide.last(sorted(self._examined))):
                    yield from self._regular(video.frames(self._remaining([last])), fill=True)

    def _remaining(self, frames: Iterable[int]) -> list[int]:
        return [frame for frame in frames if self._before is None or frame > self._before.frame]

    def _regular(self, frames: Generator[Frame, None, None], fill: bool) -> Iterator[Sample]:
        with closing(frames):
            for frame in frames:
                glimpse = _glimpse(frame)
                if fill and self._before is not None:
                    yield from self._between(self._before, glimpse)
                yield self._sample(glimpse, frame.image, regular=True)
                self._before = glimpse

    def _between(self, earlier: Glimpse, later: Glimpse) -> Iterator[Sample]:
        """Halve each gap until its ends share enough ground. One round's frames are decoded together."""
        glimpses, tried = [earlier, later], set[int | None]([None])
        while wanted := {self._guide.between(*pair) for pair in pairwise(glimpses)} - tried:
            tried |= wanted
            for frame in self._second_reader.frames(index for index in wanted if index is not None):
                glimpses.append(_glimpse(frame))
                yield self._sample(glimpses[-1], frame.image, regular=False)
            glimpses.sort(key=lambda glimpse: glimpse.frame)

    def _sample(self, glimpse: Glimpse, image: Image, regular: bool) -> Sample:
        self._examined.append(glimpse.frame)
        return Sample(glimpse, image, self._guide.cm_per_px(glimpse, self._before), regular)

    def _extracted(self, index: int) -> Frame:
        file, time_s = self._given.frames[index]
        return Frame(index, time_s, read_photo(file))

    @cached_property
    def _second_reader(self) -> Video:
        return self._open()

    def _open(self) -> Video:
        reader = DecordVideo if self._settings.decoder == "decord" else Video
        video = self._stack.enter_context(reader(self._given.footage.path, memory=self._given.memory))
        if video.frame_count != self._given.footage.frame_count:
            raise TiretrackError(f"{video.path}: it changed during the run. Run the command again.")
        self._videos.append(video)
        return video


def _glimpse(frame: Frame) -> Glimpse:
    return Glimpse(frame.index, frame.time_s, sketch(frame.image))

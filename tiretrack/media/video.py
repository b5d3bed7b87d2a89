"""The right frame for every index, upright and in true colour, in constant memory."""

from bisect import bisect_left
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Self, cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from tiretrack.boxes import Image
from tiretrack.errors import TiretrackError
from tiretrack.media.container import TOO_LARGE, is_cut_off
from tiretrack.media.decoding import decode
from tiretrack.media.index import PacketIndex
from tiretrack.threads import ahead

_ASSUMED_FPS = 30.0
_MOST_AHEAD = 48


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    time_s: float
    image: Image


class Video:
    """A video file. Frames count from 0 in the order that a player shows."""

    def __init__(self, path: Path, gpu: bool = False, memory: Path | None = None) -> None:
        """`gpu` decodes with NVDEC where that works. `memory` is a folder to keep the file's index in."""
        self.path, self._gpu = Path(path), gpu
        self._index = index = PacketIndex(self.path, memory)
        self._damaged = False
        self._trust_keyframes = True
        self.frame_count = len(index)
        self.codec = index.stream.codec_context.codec.canonical_name
        if (first := index.first_picture()) is None:
            cause = "no frame of it can be decoded. Copy it from the card again."
            if not index.stream.codec_context.width:  # FFmpeg forgets a size that it has refused.
                cause = f"it is damaged, or {TOO_LARGE}"
            self.close()
            raise TiretrackError(f"{path}: {cause}")
        self.quarter_turns = round(first.rotation / 90) % 4
        """Anticlockwise, from the stored picture to the upright one."""
        self._first = first if first.pts == 0 and not first.is_corrupt else None
        self._stored_size = first.width, first.height
        self._stored_bytes = sum(plane.buffer_size for plane in first.planes)
        self.width, self.height = self._stored_size[:: -1 if self.quarter_turns % 2 else 1]

        stamps = index.stamps_s()
        self.fps = float(index.stream.average_rate or index.stream.guessed_rate or _ASSUMED_FPS)
        if stamps is None or (np.diff(stamps) <= 0).any():
            stamps = np.arange(self.frame_count) / self.fps
        self.times = stamps - stamps[0]
        header_is_wrong = abs(self.times[-1] * self.fps - (self.frame_count - 1)) > 1.5
        if header_is_wrong:
            self.fps = float((self.frame_count - 1) / self.times[-1])
        self.duration_s = float(self.times[-1] + 1 / self.fps)
        self._cut_off = is_cut_off(index.container, index.stream, stamps[0] + self.duration_s, self.fps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._index.container.close()

    @property
    def notes(self) -> tuple[str, ...]:
        """What is wrong with the file, as far as it has been read."""
        cut_off = f"is cut off: only its first {self.frame_count} frames ({self.duration_s:.1f} s) are there"
        damaged = "is damaged: some frames are garbled or missing, so tires there may be missed"
        return (cut_off,) * self._cut_off + (damaged,) * self._damaged

    def frames(
        self, indices: Iterable[int] | None = None, ahead_bytes: int = 0
    ) -> Generator[Frame, None, None]:
        """The frames at `indices`, or all, in ascending order. Only what they need is decoded.

        A thread keeps up to `ahead_bytes` of them decoded. They wait unconverted, at half the size of RGB.
        """
        converter, depth = VideoReformatter(), min(ahead_bytes // self._stored_bytes, _MOST_AHEAD)
        decoded = self.pictures(indices)
        with ahead(decoded, depth) if depth else closing(decoded) as pictures:
            for index, picture in pictures:
                rgb = converter.reformat(picture, *self._stored_size, "rgb24", threads=1).to_ndarray()
                image = np.ascontiguousarray(np.rot90(rgb, self.quarter_turns))
                yield Frame(index, float(self.times[index]), cast(Image, image))

    def pictures(
        self, indices: Iterable[int] | None = None
    ) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """As `frames`, but as the decoder gives them: not converted, and not turned upright."""
        wanted, done = self._wanted(indices), 0
        if wanted[:1] == [0] and self._first is not None:
            first, self._first, done = self._first, None, 1
            yield 0, first
        if self._trust_keyframes and done < len(wanted):
            with closing(decode(self._index, self._index.plan(wanted[done:]), self._gpu)) as pictures:
                for picture in pictures:
                    if picture.pts != wanted[done] or picture.is_corrupt:
                        break
                    yield wanted[done], picture
                    done += 1
        if done == len(wanted):
            return
        # Either the file is damaged, or its keyframes only start a gradual refresh, as in a live feed.
        self._trust_keyframes = False
        with closing(
            decode(self._index, self._index.plan(wanted[done:], earlier_keyframes=2), gpu=False)
        ) as pictures:
            for picture in pictures:
                place = bisect_left(wanted, picture.pts or 0)
                self._damaged |= picture.is_corrupt or place != done
                if place >= done:
                    yield wanted[place], picture
                    done = place + 1
        self._damaged |= done < len(wanted)

    def _wanted(self, indices: Iterable[int] | None) -> list[int]:
        every = range(self.frame_count)
        return list(every) if indices is None else sorted(filter(every.__contains__, {*map(int, indices)}))

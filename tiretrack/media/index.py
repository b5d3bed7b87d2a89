"""Which packet of a video holds which frame, found by reading the packets and not by trusting the header."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from tiretrack import __version__, files
from tiretrack.errors import TiretrackError
from tiretrack.media.container import DECODER_OPTIONS, main_stream, open_container

HIDDEN = -1
"""The frame number of a packet that a player does not show."""

_UNSTAMPED = np.iinfo(np.int64).min
_ROW = np.dtype(
    [("place", "i8"), ("size", "i8"), ("pts", "i8"), ("dts", "i8"), ("key", "?"), ("hidden", "?")]
)
_NEAR = 64
"""Reading past this many packets is about as quick as seeking."""


@dataclass
class Run:
    """The packets, from a keyframe on, that must be decoded to get `frames`."""

    first: int
    last: int
    frames: list[int]


class PacketIndex:
    """Packets are numbered in the file's order, and frames in the order that a player shows."""

    def __init__(self, path: Path, memory: Path | None = None) -> None:
        """Reads the whole file, unless the folder `memory` holds its index from an earlier time."""
        self._path = path
        self._open()
        kept = memory and memory / f"{files.stamp(path)}-{__version__}.npz"
        if kept and (recalled := _recall(kept)):
            self._rows, self._packet_of = recalled
        else:
            self._rows = np.fromiter(map(_row, self._ahead), _ROW)
            self._next = len(self._rows)
            self._packet_of = self._shown_packets()
            if kept and kept.name.startswith(files.stamp(path)):  # Not if it changed or went meanwhile.
                with files.atomic(kept) as partial:
                    np.savez(partial, rows=self._rows, shown=self._packet_of)
        self._frame_of = np.full(len(self._rows), HIDDEN)
        self._frame_of[self._packet_of] = np.arange(len(self._packet_of))

    def __len__(self) -> int:
        return len(self._packet_of)

    @cached_property
    def _keys(self) -> NDArray[np.intp]:
        """The packets that decoding can start from."""
        return np.flatnonzero(self._rows["key"] | (np.arange(len(self._rows)) == 0))

    def is_plain(self) -> bool:
        """Whether every packet is shown, and none before the keyframe that precedes it in the file."""
        return len(self) == len(self._rows) and bool((self._frame_of[self._keys] == self._keys).all())

    def stamps_s(self) -> NDArray[np.float64] | None:
        """Each frame's time on the file's own clock, if it has one."""
        for column in ("dts",) if self.container.format.name == "avi" else ("pts", "dts"):
            stamps = np.sort(self._rows[column][self._packet_of])
            if stamps[0] != _UNSTAMPED and self.stream.time_base:
                return stamps * float(self.stream.time_base)
        return None

    def plan(self, frames: Iterable[int], earlier_keyframes: int = 0) -> list[Run]:
        """The least that must be decoded for `frames`, which ascend."""
        runs: list[Run] = []
        for frame in frames:
            packet = int(self._packet_of[frame])
            key = int(np.searchsorted(self._keys, packet, side="right")) - 1
            # In an open GOP, frames shown before their keyframe lean on the GOP before it.
            key -= int(self._frame_of[self._keys[key]] > frame) + earlier_keyframes
            first = int(self._keys[max(key, 0)])
            if runs and first <= runs[-1].last:
                runs[-1].last = max(runs[-1].last, packet)
                runs[-1].frames.append(frame)
            else:
                runs.append(Run(first, packet, [frame]))
        return runs

    def size(self, run: Run) -> int:
        """In bytes."""
        return int(self._rows["size"][run.first : run.last + 1].sum())

    def packets(self, run: Run) -> Iterator[av.Packet]:
        """The run's packets, each stamped with its frame's number, which the decoder hands on."""
        for number, packet in self._read(run.first, run.last):
            packet.pts, packet.dts = int(self._frame_of[number]), None
            yield packet

    def first_picture(self) -> av.VideoFrame | None:
        """The first keyframe, numbered, from the container's own decoder, which alone knows the rotation."""
        decoder = self.stream.codec_context
        decoder.thread_count = 1
        for key in self._keys[:_NEAR] if len(self) else ():
            for _, packet in self._read(key, key):
                whole = av.Packet(bytes(packet))  # Without the flag that hides a trimmed frame.
                whole.pts = int(self._frame_of[key])
                with suppress(av.FFmpegError):
                    for picture in decoder.decode(whole) + decoder.decode(None):
                        return picture
                decoder.flush_buffers()
        return None

    def _open(self) -> None:
        self.container = open_container(self._path)
        self.stream = main_stream(self.container, self._path)
        self.stream.codec_context.options = dict(DECODER_OPTIONS)
        self._ahead, self._next = _demux(self.container, self.stream), 0

    def _read(self, first: int, last: int) -> Iterator[tuple[int, av.Packet]]:
        if not 0 <= first - self._next <= _NEAR and not self._seek(first) and first < self._next:
            self.container.close()
            self._open()
        for packet in itertools.islice(self._ahead, last + 1 - self._next):
            self._next += 1
            if self._next > first:
                yield self._next - 1, packet
        if self._next <= last:
            raise TiretrackError(
                f"{self._path}: it changed, or its disk was unplugged, while it was read. "
                "Run the command again."
            )

    def _seek(self, first: int) -> bool:
        """Go to packet `first` or before it. Demuxers land where they like, so look where this one did."""
        self._next = len(self._rows)
        key = int(np.searchsorted(self._keys, first))
        for row in self._rows[self._keys[[key, max(key - 1, 0)]]]:
            for stamp in (int(row[column]) for column in ("pts", "dts") if row[column] != _UNSTAMPED):
                with suppress(av.FFmpegError, StopIteration):
                    self.container.seek(stamp, stream=self.stream)
                    ahead = _demux(self.container, self.stream)
                    packet = next(ahead)
                    place, size, *_ = _row(packet)
                    here = np.flatnonzero((self._rows["place"] == place) & (self._rows["size"] == size))
                    if len(here) == 1 and here[0] <= first:
                        self._ahead, self._next = itertools.chain([packet], ahead), int(here[0])
                        return True
        return False

    def _shown_packets(self) -> NDArray[np.int64]:
        rows, decoder = self._rows, self.stream.codec_context
        if not len(rows):
            return np.empty(0, np.int64)
        stamped = rows["pts"].min() != _UNSTAMPED and len(np.unique(rows["pts"])) == len(rows)
        # VP8 has packets that are never shown, and a field of interlaced video can be a packet of its own.
        if decoder.name == "vp8" or (decoder.name == "h264" and decoder.field_order > 1):
            return self._decoded_order(len(rows) - 1)
        if not decoder.has_b_frames and not (stamped and "mov" in self.container.format.name):
            order = np.arange(len(rows))
        elif stamped and self.container.format.name != "avi" and self._clock_is_steady():
            order = np.argsort(rows["pts"])
        else:
            return self._decoded_order(len(rows) - 1)
        shown = ~rows["hidden"]
        if not rows["key"][0] or order[0] != 0:  # Cut inside a GOP: only the decoder knows what survives.
            head = int(self._keys[2]) if len(self._keys) > 2 else len(rows)
            shown[:head] &= np.isin(np.arange(head), self._decoded_order(head - 1))
        return order[shown[order]]

    def _clock_is_steady(self) -> bool:
        """False for recordings that were joined end to end, each with its own clock."""
        return bool((np.diff(self._rows["pts"][self._keys]) > 0).all())

    def _decoded_order(self, last: int) -> NDArray[np.int64]:
        """The packets up to `last` that give a frame, in the order that the decoder gives them."""
        self.container.close()
        self._open()
        decoder = self.stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.options = {**decoder.options, "skip_loop_filter": "all", "skip_idct": "all"}
        order: list[int | None] = []
        for number, packet in itertools.chain(self._read(0, last), [(0, None)]):
            if packet is not None:
                packet.pts, packet.dts = number, None
            with suppress(av.FFmpegError):
                order += (frame.pts for frame in decoder.decode(packet))
        self.container.close()
        self._open()
        return np.array([number for number in dict.fromkeys(order) if number is not None], np.int64)


def _demux(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """As a method it would make a reference cycle, which keeps a closed video's frames in memory."""
    end = container.size or np.inf
    with suppress(av.FFmpegError):  # A damaged file ends where it can no longer be read.
        for packet in container.demux(stream):
            half_written = packet.is_corrupt and (packet.pos or 0) + packet.size >= end
            if packet.size and not half_written:
                yield packet


def _recall(file: Path) -> tuple[NDArray[np.void], NDArray[np.int64]] | None:
    with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile), np.load(file) as arrays:
        return arrays["rows"], arrays["shown"]
    return None


def _row(packet: av.Packet) -> tuple[int, int, int, int, bool, bool]:
    pts, dts = (_UNSTAMPED if stamp is None else stamp for stamp in (packet.pts, packet.dts))
    return packet.pos or -1, packet.size, pts, dts, packet.is_keyframe, packet.is_discard

"""Turning runs of packets into frames, on as many cores as the runs allow."""

import itertools
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from tiretrack.media.container import DECODER_OPTIONS
from tiretrack.media.index import PacketIndex, Run
from tiretrack.threads import cores, mapped

_MAX_WORKERS = 8
_SHORT_RUN_FRAMES = 4
_SHORT_RUN_BYTES = 64 * 2**20


def decode(index: PacketIndex, runs: list[Run], gpu: bool) -> Generator[av.VideoFrame, None, None]:
    """The frames that the runs ask for, each with its number as `pts`. Those that fail are left out."""
    workers = min(cores(), _MAX_WORKERS)
    if len(runs) > 1 and all(
        len(run.frames) <= _SHORT_RUN_FRAMES and index.size(run) <= _SHORT_RUN_BYTES for run in runs
    ):
        # A lone keyframe keeps only one of a decoder's threads busy, so each run gets a decoder instead.
        own, settings = threading.local(), _Settings(index.stream.codec_context, gpu)

        def decode_whole(job: tuple[Run, list[av.Packet]]) -> list[av.VideoFrame]:
            if not hasattr(own, "decoder"):
                own.decoder = settings.decoder(threads=1)
            return list(_decode_run(own.decoder, *job))

        for frames in mapped(decode_whole, ((run, list(index.packets(run))) for run in runs), workers):
            yield from frames
    else:
        threads = 1 if all(run.first == run.last for run in runs) else workers + 1
        decoder = _Settings(index.stream.codec_context, gpu).decoder(threads)
        for run in _joined(runs):
            yield from _decode_run(decoder, run, index.packets(run))


class _Settings:
    """What a fresh decoder must be told, since the container's own can serve only one thread."""

    _COPIED = (
        *("extradata", "width", "height", "pix_fmt", "bits_per_coded_sample", "reorder_depth"),
        *("colorspace", "color_range", "color_primaries", "color_trc"),
    )

    def __init__(self, source: VideoCodecContext, gpu: bool) -> None:
        self._codec, self._gpu = source.codec, gpu
        self._values = {name: value for name in self._COPIED if (value := getattr(source, name))}
        with suppress(ValueError):  # Raw formats are told apart by a tag, which need not be text.
            self._values["codec_tag"] = source.codec_tag

    def decoder(self, threads: int) -> VideoCodecContext:
        decoder = None
        if self._gpu:
            with suppress(av.FFmpegError, RuntimeError):  # No driver, or no NVDEC for this codec.
                nvdec = HWAccel("cuda", allow_software_fallback=True)
                decoder = av.CodecContext.create(self._codec, hwaccel=nvdec)
        decoder = decoder or av.CodecContext.create(self._codec)
        assert isinstance(decoder, VideoCodecContext)
        for name, value in self._values.items():
            setattr(decoder, name, value)
        decoder.options = dict(DECODER_OPTIONS)
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        return decoder


def _joined(runs: list[Run]) -> list[Run]:
    """Join runs that touch, so that the decoder's threads are not drained between them."""
    joined: list[Run] = []
    for run in runs:
        if joined and run.first == joined[-1].last + 1:
            joined[-1].last = run.last
            joined[-1].frames += run.frames
        else:
            joined.append(Run(run.first, run.last, list(run.frames)))
    return joined


def _decode_run(
    decoder: VideoCodecContext, run: Run, packets: Iterable[av.Packet]
) -> Iterator[av.VideoFrame]:
    wanted = set(run.frames)
    can_skip = decoder.name in ("h264", "hevc")
    for packet in itertools.chain(packets, [None]):
        if can_skip and packet is not None:
            decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue
        yield from (frame for frame in frames if frame.pts in wanted)
    decoder.flush_buffers()

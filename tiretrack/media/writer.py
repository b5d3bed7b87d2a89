"""H.264 that browsers and phones play."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, VideoReformatter

from tiretrack.boxes import Image
from tiretrack.files import atomic

_TICKS_PER_S = 90_000
_BT709 = 1
_NVENC = {"preset": "p4", "b": "0"}


def tag_colours(target: av.VideoFrame | av.VideoCodecContext) -> None:
    target.colorspace, target.color_range = _BT709, ColorRange.MPEG
    target.color_primaries, target.color_trc = ColorPrimaries.BT709, ColorTrc.BT709


def to_yuv(converter: VideoReformatter, picture: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    """Scale a picture and bring it into the writer's colours, in one step."""
    return converter.reformat(
        picture, width, height, "yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG", threads=1
    )


class VideoWriter:
    def __init__(
        self,
        container: OutputContainer,
        width: int,
        height: int,
        fps: float,
        codec: str,
        options: dict[str, str],
    ) -> None:
        self._container, self._fps, self._count = container, fps, 0
        self._converter = VideoReformatter()
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        self._stream, encoder = stream, stream.codec_context
        # 4:2:0 has one colour sample for 2x2 pixels, so its sides are even.
        encoder.width, encoder.height, encoder.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        tag_colours(encoder)
        encoder.time_base, encoder.gop_size, encoder.thread_type = Fraction(1, _TICKS_PER_S), 30, "FRAME"

    def write(self, image: Image | av.VideoFrame, time_s: float | None = None) -> None:
        """Add a frame, at `time_s` or one frame's time after the last."""
        picture = image if isinstance(image, av.VideoFrame) else av.VideoFrame.from_ndarray(image, "rgb24")
        encoder = self._stream.codec_context
        picture = to_yuv(self._converter, picture, encoder.width, encoder.height)
        picture.pts = round((self._count / self._fps if time_s is None else time_s) * _TICKS_PER_S)
        picture.time_base, picture.pict_type = Fraction(1, _TICKS_PER_S), av.video.frame.PictureType.NONE
        self._count += 1
        self._mux(picture)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = round(_TICKS_PER_S / self._fps)
            self._container.mux(packet)


@contextmanager
def write_video(
    path: Path,
    width: int,
    height: int,
    fps: float,
    crf: int = 23,
    preset: str = "veryfast",
    gpu: bool = False,
) -> Iterator[VideoWriter]:
    """Write an MP4 that appears whole or not at all. With `gpu`, NVENC encodes it where that works."""
    codec, options = "libx264", {"crf": str(crf), "preset": preset, "sc_threshold": "0"}
    if gpu and _nvenc_works(width, height):
        codec, options = "h264_nvenc", {**_NVENC, "cq": str(crf)}
    with (
        atomic(Path(path)) as partial,
        av.open(f"file:{partial.absolute()}", "w", "mp4", {"movflags": "+faststart"}) as container,
    ):
        writer = VideoWriter(container, width, height, fps, codec, options)
        yield writer
        writer.finish()


@cache
def _nvenc_works(width: int, height: int) -> bool:
    """Many cards, the H100 among them, have no encoder."""
    with suppress(av.FFmpegError, ValueError):
        encoder = av.CodecContext.create("h264_nvenc", "w")
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base, encoder.options = Fraction(1, 30), dict(_NVENC)
        encoder.open()
        return True
    return False

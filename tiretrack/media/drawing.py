"""Boxes and captions on a photo, or straight on a video frame's planes, which spares two conversions."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from tiretrack.boxes import Image
from tiretrack.media.video import Video
from tiretrack.media.writer import tag_colours, to_yuv

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


class _Colour(NamedTuple):
    rgb: tuple[int, int, int]
    yuv: tuple[int, int, int]


_YELLOW = _Colour((255, 221, 0), (199, 27, 146))
_BLACK = _Colour((0, 0, 0), (16, 128, 128))


class Canvas:
    """Takes boxes in pixels of the full-size frame, of which it is `zoom` times the size."""

    def __init__(self, width: int, height: int, zoom: float) -> None:
        self._width, self._height, self._zoom = width, height, zoom
        self._unit = max(min(width, height) / 1080, 0.5)

    def box(self, box: Sequence[float], label: str) -> None:
        line = max(2, round(3 * self._unit))
        x1, y1, x2, y2 = np.multiply(box, self._zoom) + np.multiply([-1, -1, 1, 1], line)
        self._rectangle((x1, y1, x2, y2), _YELLOW, line)
        self._tag(label, x1 - line / 2, y1, 0.7, _BLACK, _YELLOW)

    def caption(self, text: str) -> None:
        self._tag(text, 0, 0, 1.3, _YELLOW, _BLACK)

    def _layers(self, colour: _Colour) -> list[tuple[Image, float, Sequence[int]]]:
        """Each array to draw on, with its scale and its share of the colour."""
        raise NotImplementedError

    def _rectangle(self, box: Sequence[float], colour: _Colour, line: int | None = None) -> None:
        for array, scale, value in self._layers(colour):
            x1, y1, x2, y2 = (round((corner * scale - 0.5) * 2**_SUBPIXEL_BITS) for corner in box)
            thickness = cv2.FILLED if line is None else max(1, round(line * scale))
            cv2.rectangle(array, (x1, y1), (x2, y2), value, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _tag(self, text: str, left: float, bottom: float, size: float, ink: _Colour, paper: _Colour) -> None:
        """Text on a patch above a point, moved as far as needed to stay in the picture."""
        size *= self._unit
        weight, margin = max(1, round(2.5 * size)), 7 * size
        width, height = np.add(cv2.getTextSize(text, _FONT, size, weight)[0], 2 * margin)
        left, bottom = max(0, min(left, self._width - width)), max(height, min(bottom, self._height))
        self._rectangle((left, bottom - height, left + width, bottom), paper)
        for array, scale, value in self._layers(ink):
            origin = round((left + margin) * scale), round((bottom - margin) * scale)
            cv2.putText(
                array, text, origin, _FONT, size * scale, value, max(1, round(weight * scale)), cv2.LINE_AA
            )


class PhotoCanvas(Canvas):
    def __init__(self, image: Image) -> None:
        super().__init__(image.shape[1], image.shape[0], 1)
        self.image = image

    def _layers(self, colour: _Colour) -> list[tuple[Image, float, Sequence[int]]]:
        return [(self.image, 1, colour.rgb)]


class VideoCanvas(Canvas):
    def __init__(self, picture: av.VideoFrame, quarter_turns: int, zoom: float) -> None:
        width, height = (picture.width, picture.height)[:: -1 if quarter_turns % 2 else 1]
        super().__init__(width, height, zoom)
        # A copy, since the decoder may still need the picture to predict others from.
        self._samples = np.empty((height * 3 // 2, width), np.uint8)
        self._planes = [self._samples[:height], *self._samples[height:].reshape(2, height // 2, width // 2)]
        for plane, source in zip(self._planes, picture.planes, strict=True):
            rows = np.frombuffer(source, np.uint8).reshape(source.height, source.line_size)
            plane[:] = np.rot90(rows[:, : source.width], quarter_turns)

    def picture(self) -> av.VideoFrame:
        picture = av.VideoFrame.from_numpy_buffer(self._samples, "yuv420p")
        tag_colours(picture)
        return picture

    def _layers(self, colour: _Colour) -> list[tuple[Image, float, Sequence[int]]]:
        return list(zip(self._planes, (1, 0.5, 0.5), [[value] for value in colour.yuv], strict=True))


def video_canvases(video: Video, width: int, height: int) -> Generator[tuple[int, VideoCanvas], None, None]:
    """Every frame, upright, at a size whose sides are even."""
    converter = VideoReformatter()
    stored_size = (width, height)[:: -1 if video.quarter_turns % 2 else 1]
    with closing(video.pictures()) as pictures:
        for frame, picture in pictures:
            yield (
                frame,
                VideoCanvas(
                    to_yuv(converter, picture, *stored_size), video.quarter_turns, width / video.width
                ),
            )

"""Boxes and captions on a photo, or straight on a video frame's planes, which spares two conversions."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from tiretrack.boxes import Boxes, Image, as_boxes, intersections
from tiretrack.media.video import Video
from tiretrack.media.writer import tag_colours, to_yuv

_FONT, _WEIGHT = cv2.FONT_HERSHEY_SIMPLEX, 2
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
        self._unit = max(min(width, height) / 1080, 0.6)

    def boxes(self, boxes: Boxes, labels: Sequence[str]) -> None:
        """A label goes above its box, or inside it where it would hide a neighbour, as in a pile."""
        line, size = max(1, round(2 * self._unit)), 0.7 * self._unit
        boxes = as_boxes(boxes * self._zoom + np.multiply([-1, -1, 1, 1], line / 2))
        tags = as_boxes(
            [self._tag_at(text, box[0], box[1], size) for text, box in zip(labels, boxes, strict=True)]
        )
        hides = intersections(tags, boxes)
        np.fill_diagonal(hides, 0)
        for box, tag, label, hidden in zip(boxes.tolist(), tags.tolist(), labels, hides, strict=True):
            crowded = hidden.any()
            self._rectangle(box, _YELLOW, max(1, line // 2) if crowded else line)
            if crowded:
                self._text(
                    label, box, min(size, max(0.3, 0.8 * (box[2] - box[0]) / _extent(label, 1)[0])), _YELLOW
                )
            else:
                self._rectangle(tag, _YELLOW)
                self._text(label, tag, size, _BLACK)

    def caption(self, text: str) -> None:
        tag = self._tag_at(text, 0, 0, size := 1.3 * self._unit)
        self._rectangle(tag, _BLACK)
        self._text(text, tag, size, _YELLOW)

    def _layers(self, colour: _Colour) -> list[tuple[Image, float, Sequence[int]]]:
        """Each array to draw on, with its scale and its share of the colour."""
        raise NotImplementedError

    def _rectangle(self, box: Sequence[float], colour: _Colour, line: int | None = None) -> None:
        for array, scale, value in self._layers(colour):
            x1, y1, x2, y2 = (round((corner * scale - 0.5) * 2**_SUBPIXEL_BITS) for corner in box)
            thickness = cv2.FILLED if line is None else max(1, round(line * scale))
            cv2.rectangle(array, (x1, y1), (x2, y2), value, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _tag_at(self, text: str, left: float, bottom: float, size: float) -> list[float]:
        """A patch for the text above a point, moved as far as needed to stay in the picture."""
        width, height = np.add(_extent(text, size), 12 * size)
        left, bottom = max(0, min(left, self._width - width)), max(height, min(bottom, self._height))
        return [left, bottom - height, left + width, bottom]

    def _text(self, text: str, box: Sequence[float], size: float, colour: _Colour) -> None:
        """In the middle of the box."""
        width, height = _extent(text, size)
        x, y = (box[0] + box[2] - width) / 2, (box[1] + box[3] + 0.8 * height) / 2
        for array, scale, value in self._layers(colour):
            origin = round(x * scale), round(y * scale)
            cv2.putText(array, text, origin, _FONT, size * scale, value, _WEIGHT, cv2.LINE_AA)


def _extent(text: str, size: float) -> Sequence[int]:
    return cv2.getTextSize(text, _FONT, size, _WEIGHT)[0]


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
        self.luma = self._samples[:height]
        self._planes = [self.luma, *self._samples[height:].reshape(2, height // 2, width // 2)]
        for plane, source in zip(self._planes, picture.planes, strict=True):
            rows = np.asarray(source).reshape(source.height, source.line_size)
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

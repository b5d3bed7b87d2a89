"""Fly a camera over a picture of the ground, for a video whose tires, track and positions are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tiretrack.boxes import Boxes, Image, areas, as_boxes, centres, clip
from tiretrack.files import write_text
from tiretrack.geo.camera import DEFAULT_FOV_DEG, focal_length, levelling
from tiretrack.geo.earth import Site
from tiretrack.labels import LabelledFrame
from tiretrack.labels.writers import coco_text, frame_name
from tiretrack.media.writer import write_video
from tiretrack.synth.route import Plan, Route, route
from tiretrack.telemetry import Telemetry

__all__ = ["Camera", "Ground", "Plan", "RenderedFlight", "Roof", "fly"]

_WALL = (150, 140, 128)
_LEAST_VISIBLE = 0.5


@dataclass(frozen=True)
class Roof:
    """A rectangle of the ground picture that is raised, with the tires on it."""

    box: tuple[float, float, float, float]
    height_m: float


@dataclass(frozen=True)
class Ground:
    image: Image
    """North up, with the tires already on it. Beyond it the ground is blank."""
    cm_per_px: float
    boxes: Boxes
    origin: tuple[float, float] = (-22.9, -43.2)
    """Latitude and longitude of the top left corner."""
    roofs: tuple[Roof, ...] = ()


@dataclass(frozen=True)
class Camera:
    width: int = 1920
    height: int = 1080
    fps: float = 30
    fov_deg: float = DEFAULT_FOV_DEG
    pitch_deg: float = -90
    barrel: float = 0
    """How much further out than they appear the picture's left and right edges really look, as a share."""


@dataclass(frozen=True)
class RenderedFlight:
    ground: Ground
    camera: Camera
    route: Route

    @property
    def frame_count(self) -> int:
        return len(self.route.place)

    @property
    def positions(self) -> NDArray[np.float64]:
        """The true latitude and longitude of each tire."""
        return Site(*self.ground.origin).degrees(centres(self.ground.boxes) @ [1, 1j] * self._m_per_px)

    def frame(self, index: int) -> Image:
        margin = self._margin
        size, inset = (
            (self.camera.width + 2 * margin, self.camera.height + 2 * margin),
            _shift(margin, margin),
        )
        view = _on_pixel_centres(inset @ self._view(index, 0))
        image = cv2.warpPerspective(self.ground.image, view, size, borderValue=_WALL)
        for roof, outline in self._buildings(index):
            left, top, width, height = cv2.boundingRect(outline + margin)
            if left > size[0] or top > size[1] or left + width < 0 or top + height < 0:
                continue
            cv2.fillConvexPoly(image, outline.round().astype(np.int32) + margin, _WALL)
            x1, y1, x2, y2 = (max(round(side), 0) for side in roof.box)
            view = _on_pixel_centres(inset @ self._view(index, roof.height_m) @ _shift(x1, y1))
            top_side = self.ground.image[y1:y2, x1:x2]
            cv2.warpPerspective(top_side, view, size, image, borderMode=cv2.BORDER_TRANSPARENT)
        if self.camera.barrel:
            image = cv2.remap(image, *self._lens, cv2.INTER_LINEAR)
        return np.asarray(image, np.uint8)

    def truth(self, index: int) -> tuple[NDArray[np.int64], Boxes]:
        """The tires that are at least half in view, and their boxes."""
        outlines = [(roof.height_m, outline) for roof, outline in self._buildings(index)]
        turn = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False))
        tires, boxes = [], []
        for tire, (box, height) in enumerate(zip(self.ground.boxes, self._heights, strict=True)):
            rim = (box[:2] + box[2:] + (box[2:] - box[:2]) * np.column_stack([turn.real, turn.imag])) / 2
            if (rim := self._project(index, rim, height)) is None:
                continue
            middle = tuple(rim.mean(axis=0))
            if not any(top > height and cv2.pointPolygonTest(o, middle, False) > 0 for top, o in outlines):
                rim = self._through_lens(rim)
                tires.append(tire)
                boxes.append([*rim.min(axis=0), *rim.max(axis=0)])
        visible = clip(as_boxes(boxes), self.camera.width, self.camera.height)
        keep = areas(visible) >= _LEAST_VISIBLE * areas(as_boxes(boxes))
        return np.array(tires, np.int64)[keep], visible[keep]

    def telemetry(self) -> Telemetry:
        """What a consumer drone records: drifting GPS and a height, but no heading, pitch or lens."""
        latitude, longitude = Site(*self.ground.origin).degrees(self.route.gps).round(6).T
        unknown = np.full(self.frame_count, np.nan)
        times = np.arange(self.frame_count) / self.camera.fps
        height = self.route.height_m.round(1)
        return Telemetry("rendered", times, latitude, longitude, height, unknown, unknown, unknown, 0.11)

    def srt(self) -> str:
        fixes = self.telemetry()
        return "".join(
            f"{row + 1}\n{_clock(time)} --> {_clock(time + 1 / self.camera.fps)}\n"
            f"[latitude: {fixes.latitude[row]:.6f}] [longitude: {fixes.longitude[row]:.6f}] "
            f"[rel_alt: {fixes.height_m[row]:.3f} abs_alt: {fixes.height_m[row] + 12:.3f}]\n\n"
            for row, time in enumerate(fixes.time_s)
        )

    def labels(self, video_name: str = "video.mp4", every: int = 1) -> str:
        """COCO JSON. As in the public datasets, a tire gets a new track each time that it comes into view."""
        frames = []
        tracks: dict[int, int] = {}
        started = 0
        for index in range(0, self.frame_count, every):
            tires, boxes = self.truth(index)
            tracks = {tire: tracks[tire] for tire in tires if tire in tracks}
            for tire in tires:
                if tire not in tracks:
                    tracks[tire], started = started, started + 1
            frame = LabelledFrame(
                video_name,
                index,
                boxes,
                np.zeros(len(tires), np.int64),
                tracks=np.array([tracks[tire] for tire in tires], np.int64),
                size=(self.camera.width, self.camera.height),
            )
            frames.append((frame_name(Path(video_name).stem, index), frame))
        return coco_text(frames, ("tire",))

    def write(self, path: Path, crf: int = 28, every: int = 1, preset: str = "veryfast") -> None:
        """The video, its subtitles, and `gt.json` beside it with the labels of each `every`th frame."""
        camera = self.camera
        with write_video(path, camera.width, camera.height, camera.fps, crf=crf, preset=preset) as writer:
            for index in range(self.frame_count):
                writer.write(self.frame(index))
        write_text(path.with_suffix(".SRT"), self.srt())
        write_text(path.with_name("gt.json"), self.labels(path.name, every))

    @property
    def _m_per_px(self) -> float:
        return self.ground.cm_per_px / 100

    @property
    def _margin(self) -> int:
        """Around the frame, for the ground that a barrel lens draws in."""
        return int(np.ceil(self.camera.barrel * max(self.camera.width, self.camera.height)))

    @cached_property
    def _heights(self) -> list[float]:
        def height(x: float, y: float) -> float:
            under = (r for r in self.ground.roofs if r.box[0] < x < r.box[2] and r.box[1] < y < r.box[3])
            return max((roof.height_m for roof in under), default=0)

        return [height(x, y) for x, y in centres(self.ground.boxes)]

    def _view(self, index: int, height_m: float) -> NDArray[np.float64]:
        """From the ground picture, raised to a height, to the frame of a lens with no distortion."""
        camera, place = self.camera, self.route.place[index] / self._m_per_px
        span_px = (self.route.height_m[index] - height_m) / focal_length(camera.fov_deg) / self._m_per_px
        turn = np.exp(-1j * self.route.heading[index]) / span_px
        level = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]])
        tilt = np.linalg.inv(levelling(90 + camera.pitch_deg + self.route.sway_deg[index], camera.fov_deg))
        pixels = _shift(camera.width / 2, camera.height / 2) @ np.diag([camera.width, camera.width, 1])
        return np.asarray(pixels @ tilt @ level @ _shift(-place.real, -place.imag))

    def _project(self, index: int, points: NDArray[Any], height_m: float) -> Any:
        """None for what lies well to the side of the camera, or behind it."""
        view = self._view(index, height_m)
        x, y, depth = view @ np.column_stack([points, np.ones(len(points))]).T
        return np.column_stack([x / depth, y / depth]) if depth.min() > 0.2 else None

    def _buildings(self, index: int) -> Iterator[tuple[Roof, Any]]:
        """Lowest first, each with the outline of its walls and roof in the frame."""
        for roof in sorted(self.ground.roofs, key=lambda roof: roof.height_m):
            corners = np.array(roof.box)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
            ends = [self._project(index, corners, height) for height in (0, roof.height_m)]
            if all(end is not None for end in ends):
                yield roof, cv2.convexHull(np.concatenate(ends).astype(np.float32))

    def _stretch(self, offsets: NDArray[np.float64]) -> NDArray[np.float64]:
        squared = (offsets**2).sum(axis=-1, keepdims=True) / (self.camera.width / 2) ** 2
        return np.asarray(1 + self.camera.barrel * np.minimum(squared, 2))

    @cached_property
    def _lens(self) -> tuple[Any, Any]:
        middle = np.array([self.camera.width - 1, self.camera.height - 1]) / 2
        offsets = np.dstack(np.meshgrid(range(self.camera.width), range(self.camera.height))) - middle
        source = (self._margin + middle + offsets * self._stretch(offsets)).astype(np.float32)
        return cv2.convertMaps(source[..., 0], source[..., 1], cv2.CV_16SC2)

    def _through_lens(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        middle = np.array([self.camera.width, self.camera.height]) / 2
        offsets = points - middle
        for _ in range(6 if self.camera.barrel else 0):
            offsets = (points - middle) / self._stretch(offsets)
        return np.asarray(middle + offsets)


def fly(ground: Ground, plan: Plan, camera: Camera) -> RenderedFlight:
    """Frames are rendered only when asked for."""
    return RenderedFlight(ground, camera, route(plan, camera.fps))


def _shift(x: float, y: float) -> NDArray[np.float64]:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _on_pixel_centres(view: NDArray[np.float64]) -> NDArray[np.float64]:
    """OpenCV counts from the middle of the first pixel, and boxes from its corner."""
    return _shift(-0.5, -0.5) @ view @ _shift(0.5, 0.5)


def _clock(seconds: float) -> str:
    ms = round(seconds * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

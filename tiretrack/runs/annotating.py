"""A copy of an input with each tire's box and number on it, and the count so far."""

from dataclasses import dataclass
from pathlib import Path

from tiretrack.boxes import Image, as_boxes
from tiretrack.media.drawing import Canvas, PhotoCanvas, video_canvases
from tiretrack.media.inputs import ANNOTATED
from tiretrack.media.photo import read_photo, write_photo
from tiretrack.media.video import Video
from tiretrack.media.writer import write_video
from tiretrack.progress import Progress
from tiretrack.runs import storage
from tiretrack.scans import Footage, Scan
from tiretrack.threads import ahead
from tiretrack.tires import Tire
from tiretrack.tracking.carry import Carrier

DEFAULT_HEIGHT = 1080


@dataclass(frozen=True)
class Drawing:
    scan: Scan
    tires: dict[int, Tire]
    """Those seen in this input, by number."""
    height: int
    """The most that a video's short side may be."""
    gpu: bool
    memory: Path
    path: Path

    def recipe(self, entry: str) -> str:
        """Changes whenever the picture would, given the scan's cache entry."""
        return f"{self.shows(entry)}-{self.height}"

    def shows(self, entry: str) -> str:
        name = self.scan.footage.name
        views = {
            number: [(view.frame, view.row) for view in tire.views if view.source == name]
            for number, tire in self.tires.items()
        }
        return storage.fingerprint(entry, views)


def annotated_name(footage: Footage, stem: str) -> str:
    return f"{ANNOTATED}/{stem}.{'mp4' if footage.kind == 'video' else 'jpg'}"


def annotate(drawing: Drawing, progress: Progress) -> None:
    footage, numbers = drawing.scan.footage, list(drawing.tires)
    carrier = Carrier(drawing.scan, list(drawing.tires.values()))
    seen: set[int] = set()

    def draw(canvas: Canvas, frame: int, picture: Image) -> None:
        shown = dict(carrier.at(frame, picture))
        seen.update(shown)
        canvas.boxes(as_boxes(list(shown.values())), [str(numbers[index]) for index in shown])
        canvas.caption(f"Tires: {len(seen)}")

    if footage.kind == "photo":
        photo = PhotoCanvas(read_photo(footage.path))
        draw(photo, 0, photo.image)
        write_photo(drawing.path, photo.image, quality=90)
        return
    size = _fitted(footage.width, footage.height, drawing.height)
    with (
        Video(footage.path, drawing.gpu, drawing.memory) as video,
        write_video(drawing.path, *size, video.fps, gpu=drawing.gpu) as writer,
        ahead(video_canvases(video, *size), 4) as canvases,
    ):
        for frame, canvas in canvases:
            draw(canvas, frame, canvas.luma)
            writer.write(canvas.picture(), float(video.times[frame]))
            progress(footage.name, frame + 1, video.frame_count)


def _fitted(width: int, height: int, most: int) -> tuple[int, int]:
    """Inside 16:9 at that height, or 9:16 for an upright video, with even sides."""
    scale = min(1, most / min(width, height), most * 16 / 9 / max(width, height))
    return max(2, round(width * scale / 2) * 2), max(2, round(height * scale / 2) * 2)

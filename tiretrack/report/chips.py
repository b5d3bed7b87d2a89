"""The small picture by which a person judges a detection."""

import cv2
import numpy as np

from tiretrack.boxes import Detections, Image
from tiretrack.tires import CANDIDATE_SHARE

SIDE = 160
CLOSE_UP, SURROUNDINGS = 1.8, 12
"""The sides of the two panels, in box lengths."""
LOWEST_SCORE = 0.15
MARK = (255, 214, 0)


def chips(image: Image, detections: Detections, threshold: float) -> dict[int, bytes]:
    """For each likely detection, by row, one JPEG with a close-up beside the surroundings."""
    rows = np.flatnonzero(detections.scores >= min(LOWEST_SCORE, threshold * CANDIDATE_SHARE))
    return {int(row): _chip(image, detections.boxes[row]) for row in rows}


def shrunk(chip: bytes, scale: float) -> bytes:
    picture = cv2.imdecode(np.frombuffer(chip, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None
    return _jpeg(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), 65)


def _chip(image: Image, box: np.ndarray) -> bytes:
    pair = np.hstack([_panel(image, box, CLOSE_UP, 1), _panel(image, box, SURROUNDINGS, 2)])
    pair[:, SIDE - 1 : SIDE + 1] = 255
    return _jpeg(cv2.cvtColor(pair, cv2.COLOR_RGB2BGR), 78)


def _panel(image: Image, box: np.ndarray, reach: float, thickness: int) -> np.ndarray:
    """A square around the box, moved as far as needed to lie inside the picture."""
    size = np.array(image.shape[1::-1])
    side = int(np.clip(reach * (box[2:] - box[:2]).max(), min(16, size.min()), size.min()))
    corner = np.clip((box[:2] + box[2:] - side) / 2, 0, size - side).astype(int)
    square: np.ndarray = image[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
    if side > SIDE:
        square = cv2.resize(square, (2 * SIDE, 2 * SIDE))  # Area averaging is quick only by halves.
    panel = cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_AREA if side > SIDE else cv2.INTER_CUBIC)
    x1, y1, x2, y2 = ((box - np.tile(corner, 2)) * SIDE / side + [-4, -4, 4, 4]).round().astype(int).tolist()
    cv2.rectangle(panel, (x1, y1), (x2, y2), MARK, thickness)
    return panel


def _jpeg(bgr: np.ndarray, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", bgr, options)[1].tobytes()

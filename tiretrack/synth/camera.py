"""What a drone's camera and codec do to a scene."""

from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.random import Generator

from tiretrack.boxes import Image
from tiretrack.synth.solids import log_uniform


def exposed(rng: Generator, image: Image, strength: float = 1) -> Image:
    """Another exposure, contrast, white balance and saturation."""
    levels = np.arange(256, dtype=np.float32)[:, None] / 255
    gain = np.exp(strength * (rng.normal(0, 0.2) + rng.normal(0, 0.04, 3)))
    black = strength * rng.uniform(-0.04, 0.08)
    levels -= strength * rng.uniform(-0.02, 0.11) * np.sin(2 * np.pi * levels)
    curve = black + (1 - black) * gain * levels ** np.exp(strength * rng.normal(0, 0.18))
    image = np.asarray(cv2.LUT(image, (curve.clip(0, 1) * 255).round().astype(np.uint8)[None]), np.uint8)
    saturation = np.exp(strength * rng.normal(0, 0.25))
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]])
    return np.asarray(cv2.transform(image, mix), np.uint8)


def jpeg(image: Image, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)


def _h264(image: Image, quantiser: int) -> Image:
    height, width = image.shape[:2]
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
    encoder.time_base, encoder.thread_count = Fraction(1, 30), 1
    encoder.options = {"qp": str(quantiser), "preset": "superfast", "tune": "zerolatency"}
    even = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    packets = encoder.encode(av.VideoFrame.from_ndarray(even, "rgb24")) + encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    frames = decoder.decode(packets[0]) + decoder.decode(None)
    return np.ascontiguousarray(frames[0].to_ndarray(format="rgb24")[:height, :width], np.uint8)


def filmed(rng: Generator, image: Image, harshness: float = 1) -> Image:
    """Soft focus, motion blur, noise, sharpening and compression, each by chance."""
    picture: cv2.typing.MatLike = image
    if rng.random() < 0.55:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + harshness * log_uniform(rng, 0.1, 1.1))
    if rng.random() < 0.2 * harshness:
        dx, dy = np.clip(rng.normal(0, 1.2, 2), -3, 3).round().astype(int)
        streak = cv2.line(np.zeros((7, 7), np.float32), (3 - dx, 3 - dy), (3 + dx, 3 + dy), (1.0,))
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    if rng.random() < 0.4:
        grain = rng.standard_normal(image.shape[:2], dtype=np.float32) * rng.uniform(1, 5 * harshness + 1)
        picture = cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        amount = rng.uniform(0.2, 1.3)
        picture = cv2.addWeighted(
            picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.8, 2)), -amount, 0
        )
    image = exposed(rng, np.asarray(picture, np.uint8))
    codec = rng.random()
    if codec < 0.3:
        return _h264(image, int(rng.uniform(20, 26 + 9 * harshness)))
    if codec < 0.85:
        return jpeg(image, int(rng.uniform(85 - 50 * harshness, 96)))
    return image

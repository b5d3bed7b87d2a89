"""Photos in and out, upright whatever their orientation tag says."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps

from tiretrack.boxes import Image
from tiretrack.errors import TiretrackError
from tiretrack.files import explained, write_bytes

MAX_PIXELS = 160_000_000
"""The largest drone cameras take 100 megapixels."""

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")


@contextmanager
def open_photo(path: Path) -> Iterator[PIL.Image.Image]:
    """The photo with its tags, not yet decoded. A failure to decode it inside the block is explained too."""
    too_large = TiretrackError(
        f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels. Cut it into smaller pictures."
    )
    with explained(path, "read"):
        file = path.open("rb")
    try:
        with file:
            with warnings.catch_warnings(action="ignore"):
                photo = PIL.Image.open(file, formats=_FORMATS)
            if photo.width * photo.height > MAX_PIXELS:
                raise too_large
            yield photo
    except PIL.Image.DecompressionBombError as error:
        raise too_large from error
    except PIL.UnidentifiedImageError as error:
        raise TiretrackError(f"{path}: not a JPEG, PNG, TIFF, WebP or BMP photo. Copy it again.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise TiretrackError(f"{path}: the photo is damaged ({error}). Copy it again.") from error


def photo_size(path: Path) -> tuple[int, int]:
    """The upright width and height."""
    with open_photo(path) as photo:
        on_its_side = photo.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return photo.size[::-1] if on_its_side and photo.format != "TIFF" else photo.size


def read_photo(path: Path) -> Image:
    with open_photo(path) as photo:
        ImageOps.exif_transpose(photo, in_place=True)
        if photo.mode.startswith("I;16"):
            photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
        return np.array(photo if photo.mode == "RGB" else photo.convert("RGB"))


def encode_photo(image: Image, suffix: str = ".jpg", quality: int = 95) -> bytes:
    import cv2

    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def write_photo(path: Path, image: Image, quality: int = 95) -> None:
    write_bytes(path, encode_photo(image, path.suffix, quality))

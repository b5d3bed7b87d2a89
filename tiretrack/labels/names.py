"""How names in a label file relate to footage and to classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from tiretrack.tables import plain

TIRE = "tire"
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".mts", ".mpg", ".wmv"})
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})

_TIRE_WORDS = {"tire", "tires", "tyre", "tyres", "pneu", "pneus"}
_FRAME = re.compile(r"(.*?)(?:^|[/_ -])frame[_ -]?(\d{1,9})", re.IGNORECASE | re.DOTALL)
_LAYOUT_FOLDERS = {
    "",
    ".",
    "..",
    "ann",
    "annotations",
    "avi",
    "frames",
    "images",
    "jpegimages",
    "labels",
    "videos",
}
_SPLIT_FOLDERS = re.compile(r"(obj_)?(train|val|valid|validation|test|default|data)(_data|\d{4})?")


@lru_cache(maxsize=1024)
def class_name(name: str) -> str:
    """One spelling for each class."""
    return TIRE if plain(name) in _TIRE_WORDS else " ".join(_folded(name).split())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if "." in name else ""


def stem(name: str) -> str:
    """A name without its video or image extension. Any other dot belongs to the name."""
    name = name.replace("\\", "/")
    return name.rpartition(".")[0] if suffix(name) in VIDEO_SUFFIXES | IMAGE_SUFFIXES else name


def frame_name(source: str, frame: int, extension: str = ".jpg") -> str:
    return f"{stem(source)}/frame_{frame:04d}{extension}"


def split_frame(name: str) -> tuple[str, int] | None:
    """The video and frame that an image such as `take/frame_0030.png` shows. The video may be unnamed."""
    match = None if suffix(name) in VIDEO_SUFFIXES else _FRAME.fullmatch(stem(name))
    return (match[1], int(match[2])) if match else None


def parts(name: str) -> tuple[str, ...]:
    """What identifies footage in a name, last part first. Empty for frames that name no video."""
    found = [part.strip() for part in _folded(stem(name)).split("/")]
    return tuple(part for part in reversed(found) if part not in _LAYOUT_FOLDERS)


def is_unnamed(name: str) -> bool:
    """Whether a folder of frames is named only after a dataset's layout, and not after a video."""
    return all(_SPLIT_FOLDERS.fullmatch(part) for part in parts(name))


def shared_parts(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class NameIndex:
    """Finds the names that end the way another does."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            ending = parts(name)[:8]
            for length in range(1, len(ending) + 1):
                self._endings[ending[:length]].append(position)

    def closest(self, name: str) -> list[int]:
        """The positions of the names that share the longest ending with this one."""
        ending = parts(name)[:8]
        fits = next((self._endings[e] for n in range(8, 0, -1) if (e := ending[:n]) in self._endings), [])
        if len(fits) > 1:
            fits = [p for p in fits if parts(self.names[p]) == ending] or fits
            fits = [p for p in fits if suffix(self.names[p]) == suffix(name)] or fits
        return fits

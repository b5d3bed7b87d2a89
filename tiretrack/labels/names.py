"""How names in a label file relate to footage and to classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from tiretrack.media.inputs import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from tiretrack.tables import plain

TIRE = "tire"

_COMPARED_PARTS = 8
_FOOTAGE_SUFFIXES = VIDEO_SUFFIXES | PHOTO_SUFFIXES
_TIRE_WORDS = {"tire", "tires", "tyre", "tyres", "pneu", "pneus"}
_FRAME = re.compile(r"(.*?)(?:^|[/_ -])frame[_ -]?0{0,9}(\d{1,7})", re.IGNORECASE | re.DOTALL)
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
_NO_VIDEO = re.compile(
    r"(obj_)?(train|val|valid|validation|test|default|data)(_data|\d{4})?"
    r"|annotation|label|gt|ground[ _-]?truth|truth|boxes|cvat|zframer|voc|preds|predictions"
)


@lru_cache(maxsize=1024)
def class_name(name: str) -> str:
    """One spelling for each class."""
    return TIRE if plain(name).rstrip(".") in _TIRE_WORDS else " ".join(folded(name).split())


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if "." in name else ""


def stem(name: str) -> str:
    """A name without its video or image extension. Any other dot belongs to the name."""
    name = name.replace("\\", "/")
    return name.rpartition(".")[0] if suffix(name) in _FOOTAGE_SUFFIXES else name


def frame_name(source: str, frame: int, extension: str = ".jpg") -> str:
    return f"{stem(source)}/frame_{frame:04d}{extension}"


def split_frame(name: str) -> tuple[str, int] | None:
    """The video and frame that an image such as `take/frame_0030.png` shows. The video may be unnamed."""
    match = None if suffix(name) in VIDEO_SUFFIXES else _FRAME.fullmatch(stem(name)[-1000:])
    return (match[1], int(match[2])) if match else None


@lru_cache(maxsize=2**17)
def parts(name: str) -> tuple[str, ...]:
    """What identifies footage in a name, last part first. Empty for frames that name no video."""
    found = [part.strip() for part in map(stem, folded(name).replace("\\", "/").split("/"))]
    return tuple(part for part in reversed(found) if part not in _LAYOUT_FOLDERS)


def is_unnamed(name: str) -> bool:
    """Whether labels are named only for what they are, as `gt` or `images/train`, and not after a video."""
    return all(_NO_VIDEO.fullmatch(part) for part in parts(name))


def shared_parts(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def shortened(paths: Sequence[str]) -> list[str]:
    """The last part of each path, with as many folders as tell them all apart."""
    split = [path.split("/") for path in paths]
    for length in range(1, max(map(len, split), default=0)):
        names = ["/".join(one[-length:]) for one in split]
        if len(set(names)) == len(set(paths)):
            return names
    return list(paths)


class NameIndex:
    """Finds the names that end the way another does."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            ending = parts(name)[:_COMPARED_PARTS]
            for length in range(1, len(ending) + 1):
                self._endings[ending[:length]].append(position)

    def closest(self, name: str, allowed: Callable[[int], bool] | None = None) -> list[int]:
        """The positions of the names that share the longest ending with this one."""
        ending = parts(name)[:_COMPARED_PARTS] if self.names else ()
        for length in range(len(ending), 0, -1):
            fits = [p for p in self._endings.get(ending[:length], []) if allowed is None or allowed(p)]
            if len(fits) > 1:
                fits = [p for p in fits if parts(self.names[p]) == ending] or fits
                fits = [p for p in fits if suffix(self.names[p]) == suffix(name)] or fits
            if fits:
                return fits
        return []

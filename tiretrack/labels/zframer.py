"""The text files of Zframer, the tool that labelled CEFET and early MBG."""

import re
from pathlib import Path

from tiretrack.labels.draft import Draft, frame_number, picture_size
from tiretrack.labels.names import TIRE, class_name
from tiretrack.tables import plain, read_text

SIGNATURE = re.compile(r"^[ \t]*(ZMARKER|BOBJECT|NOBJECTS|RECT[ \t]*:)", re.IGNORECASE | re.MULTILINE)

_MBG_CLASSES = (
    *("bottle", "bucket", "pool", "puddle", "watertank", "dumpster", "plastic_bag", "potted_plant"),
    *("large_trash_bin", "small_trash_bin", "storm_drain"),
)
_OTHER_CLASSES = {plain(name): name for name in _MBG_CLASSES}


def read_zframer(path: Path, draft: Draft) -> None:
    clip = draft.video(path.stem)
    clip.open_ended = True
    label, track, last = TIRE, 0, 0
    frames: set[int] = set()
    stated = blocks = unclosed = 0
    ended = False

    def end_track() -> None:
        nonlocal track
        if frames:
            gaps = max(frames) - min(frames) + 1 - len(frames)
            draft.counts["frames inside tracks have no box, and were not interpolated"] += gaps
            track += 1
        frames.clear()

    for number, line in enumerate(read_text(path).splitlines(), 1):
        key, _, value = line.partition(":")
        try:
            match key.strip().upper():
                case "NOBJECTS":
                    stated = int(value)
                case "FRAMESXY":
                    if len(sides := re.findall(r"\d+", value)) == 2:
                        clip.sizes.add(picture_size(*sides))
                case "BOBJECT":
                    end_track()
                    label, blocks, unclosed = TIRE, blocks + 1, number
                case "EOBJECT":
                    unclosed = 0
                case "END":
                    unclosed, ended = 0, True
                case "NAME":
                    end_track()
                    label = _class_of(value, draft)
                case "RECT":
                    cells = re.findall(r"[^\s,;]+", value)
                    if len(cells) != 5:
                        raise ValueError("RECT needs five numbers: frame, left, top, right, bottom")
                    frame = frame_number(cells[0])
                    clip.add(frame, [float(cell) for cell in cells[1:]], label, track)
                    frames.add(frame)
                    last = max(last, frame)
                case other if other.startswith("RECT"):
                    raise ValueError("RECT lacks its colon")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    end_track()
    if unclosed:
        raise ValueError(f"the file is cut off: the object at line {unclosed} has no EOBJECT. Copy it again")
    missing = max(stated - max(blocks, track), 0)
    if missing and not ended:
        raise ValueError(
            f"the file is cut off: it lacks END, and {missing} of its {stated} objects. Copy it again"
        )
    draft.counts["objects that NOBJECTS announces are missing"] += missing
    draft.label(TIRE)
    clip.frames = range(last + 1)


def _class_of(name: str, draft: Draft) -> str:
    """MBG names an object `bucket-3`. CEFET holds tires alone, under any name."""
    word = plain(name.partition("-")[0]).rstrip("0123456789")
    if word not in _OTHER_CLASSES and class_name(word) != TIRE:
        draft.counts["objects whose names give no class were taken for tires"] += 1
    return _OTHER_CLASSES.get(word, TIRE)

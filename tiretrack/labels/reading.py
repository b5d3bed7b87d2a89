"""Recognising a label file's format, and reading it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tiretrack.errors import TiretrackError
from tiretrack.labels.coco import read_coco
from tiretrack.labels.draft import Draft
from tiretrack.labels.footage import with_footage
from tiretrack.labels.types import Labels
from tiretrack.tables import parse_json, read_text

LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt", ".csv", ".tsv"})


def read_labels(path: Path, footage: Sequence[Path] = ()) -> Labels:
    """Read a label file or a dataset folder, and find its footage nearby or among `footage`."""
    draft = Draft()
    data = parse_json(read_text(path), path)
    with blaming(path):
        read_coco(data, draft)
    return with_footage(draft.finish(path, "COCO"), footage)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn a reader's complaint, or its stumble over a wrong shape, into an error that names the file."""
    try:
        yield
    except KeyError as error:
        raise TiretrackError(f"{path}: an entry lacks {error}.") from None
    except (ValueError, OverflowError) as error:
        raise TiretrackError(f"{path}: {str(error)[:300]}.") from None
    except (TypeError, AttributeError) as error:
        raise TiretrackError(f"{path}: an entry has the wrong shape ({error}).") from None

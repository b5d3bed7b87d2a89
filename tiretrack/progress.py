"""How a long job tells its caller where it stands, and what went wrong."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

TRACEBACK_SWITCH = "TIRETRACK_TRACEBACK"

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many steps are finished, and how many there are."""

Messages = Callable[[str], None]
"""Called with each line that the user should read while the job runs."""

Note = tuple[str | None, str]
"""The source or file that a remark concerns, if it concerns one, and the remark."""


def silent(*_: object) -> None:
    """The `Progress` and `Messages` of a caller that wants none."""


def unexpected(error: Exception) -> str:
    """One line about an error that no message was written for. Raises it again if tracebacks are on."""
    if os.environ.get(TRACEBACK_SWITCH):
        raise error
    cause = " ".join(str(error).split())
    return f"unexpected {type(error).__name__}: {cause}. Set {TRACEBACK_SWITCH}=1 to see where."


def listed(names: Sequence[object], most: int = 10) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def grouped(notes: Iterable[Note]) -> list[str]:
    """A line for each different note, after the sources that it concerns."""
    concerning: dict[str, list[str]] = defaultdict(list)
    for source, note in notes:
        concerning[note] += [source] if source else []
    return [f"{listed(sources)}: {note}" if sources else note for note, sources in concerning.items()]

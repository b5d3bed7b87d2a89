"""How a long job tells its caller where it stands, and what went wrong."""

import os
from collections.abc import Callable

TRACEBACK_SWITCH = "TIRETRACK_TRACEBACK"

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many steps are finished, and how many there are."""

Messages = Callable[[str], None]
"""Called with each line that the user should read while the job runs."""


def silent(*_: object) -> None:
    """The `Progress` and `Messages` of a caller that wants none."""


def unexpected(error: Exception) -> str:
    """One line about an error that no message was written for. Raises it again if tracebacks are on."""
    if os.environ.get(TRACEBACK_SWITCH):
        raise error
    return f"unexpected {type(error).__name__}: {error}. Set {TRACEBACK_SWITCH}=1 to see where."

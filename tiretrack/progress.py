"""How a long job tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many steps are finished, and how many there are."""

Messages = Callable[[str], None]
"""Called with each line that the user should read while the job runs."""


def silent(*_: object) -> None:
    """The `Progress` and `Messages` of a caller that wants none."""

"""The errors that reach a user as one line, without a traceback."""


class TiretrackError(Exception):
    """An input cannot be used. The message names the file, the cause and what to do. Exit status 1."""


class UsageError(TiretrackError):
    """The call itself is wrong. Exit status 2."""

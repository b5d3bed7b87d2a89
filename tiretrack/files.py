"""Files that appear whole or not at all, in folders that are marked as the program's own."""

import errno
import hashlib
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tiretrack.errors import TiretrackError

StrPath = str | os.PathLike[str]

MARKER = ".tiretrack"
PARTIAL = ".partial-"
"""Starts the name of a file that is still being written."""


class RunError(TiretrackError):
    """No input is to blame, as when the disk is full, so there is no point in trying the next."""


@contextmanager
def explained(path: Path, action: str) -> Iterator[None]:
    """Turn the operating system's refusal to "read", "write" or "replace" a file into a message."""
    try:
        yield
    except OSError as error:
        cause = f"{path}: cannot {action} it ({error.strerror or error})."
        if action == "read":
            raise TiretrackError(f"{cause} Check the path.") from error
        if isinstance(error, PermissionError) and action in ("replace", "move"):
            advice = "Close the program that has it open, such as Excel, and run the command again."
        elif error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = "Choose another place for the output."
        else:
            advice = "Free some space and run the command again."
        raise RunError(f"{cause} {advice}") from error


def is_marked(folder: Path) -> bool:
    return os.path.isfile(folder / MARKER)  # noqa: PTH113 (Path.is_file raises in a closed folder)


def mark(folder: Path) -> None:
    if not is_marked(folder):
        with explained(folder, "write"):
            (folder / MARKER).write_bytes(
                b"Made by tiretrack, which reads this folder only when it is named.\n"
            )


def make_folder(folder: Path) -> Path:
    """Create a folder and its parents. Those that are new get the marker."""
    with explained(folder, "create"):
        for new in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
            new.mkdir(exist_ok=True)
            mark(new)
    return folder


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` if the block ends without an error."""
    partial = make_folder(path.parent) / f"{PARTIAL}{secrets.token_hex(4)}{path.suffix}"
    try:
        with explained(path, "write"):
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        with explained(path, "replace"):
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8"))


def digest(path: Path) -> str:
    """Identify a file by all of its content."""
    with explained(path, "read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def stamp(path: Path) -> str:
    """Changes when the file does, without reading it."""
    with explained(path, "read"):
        stat = path.stat()
    facts = str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


@contextmanager
def locked(lock_file: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Wait for other runs that hold this lock. The operating system frees the lock of one that was killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(make_folder(lock_file.parent) / lock_file.name)
    with explained(lock_file.parent, "write"):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say("Another run is writing to the same folder. Waiting for it to finish.")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def remove_partials(folder: Path) -> None:
    """Clear away what a killed run was writing. The caller holds the folder's lock."""
    for partial in folder.rglob(f"{PARTIAL}*"):
        with suppress(OSError):
            partial.unlink()


def unused(path: Path) -> Path:
    """`path`, or the first of `name-2.ext`, `name-3.ext` and so on that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered) if not candidate.exists())

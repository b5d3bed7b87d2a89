"""What the commands share: the two consoles, the progress bar and common options."""

import logging
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console, RenderableType

from tiretrack.progress import Progress

# Markup is off, so that a file named "[red].mp4" stays text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

Every = Annotated[
    list[int] | None,
    typer.Option(min=1, metavar="N", help="Take every Nth frame. Repeat it to take the multiples of either."),
]


def show(result: RenderableType) -> None:
    """Print a result on standard output."""
    out.print(result, soft_wrap=isinstance(result, str))


def say(message: str) -> None:
    """Print a message on standard error."""
    err.print(message, soft_wrap=True)


def warn(message: str) -> None:
    err.print(message, style="yellow", soft_wrap=True)


class MessageHandler(logging.Handler):
    """Prints what the library logs, above the progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else say)(record.getMessage())


def complain(errors: Iterable[str]) -> None:
    for error in errors:
        err.print(f"Error: {error}", style="red", soft_wrap=True)


def finish(errors: Collection[str]) -> None:
    """End with status 1 if some of the inputs failed."""
    complain(errors)
    if errors:
        raise typer.Exit(1)


def near(path: Path) -> str:
    """A short path, for a sentence."""
    return "this folder" if path == Path.cwd() else _short(path)


def as_typed(path: Path) -> str:
    """A short path, quoted for a command that the user will paste into a shell, or PowerShell on Windows."""
    text = _short(path)
    text = f".{os.sep}{text}" if text.startswith("-") else text
    if os.name != "nt":
        return shlex.quote(text)
    # PowerShell takes curly quotes for straight ones.
    return (
        text
        if re.fullmatch(r"[\w.:\\-]+", text)
        else "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    )


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn("Stopped. Run the same command again to go on from here.")
        raise


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar, drawn only on a terminal, that starts again whenever its label changes."""
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=out.is_terminal,
        disable=not err.is_terminal,
    ) as bar:
        task = bar.add_task("", visible=False)

        def advance(label: str, done: int, total: int) -> None:
            if label != bar.tasks[0].description:
                bar.reset(task, description=label, completed=done, visible=True)
            bar.update(task, completed=done, total=total)

        yield advance

"""What the commands share: the two consoles, the progress bar and common options."""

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


def complain(errors: Iterable[str]) -> None:
    for error in errors:
        err.print(f"Error: {error}", style="red", soft_wrap=True)


def finish(errors: Collection[str]) -> None:
    """End with status 1 if some of the inputs failed."""
    complain(errors)
    if errors:
        raise typer.Exit(1)


def near(path: Path) -> str:
    """A path as short as the user would type it."""
    here = Path.cwd()
    return (
        "this folder" if path == here else str(path.relative_to(here) if path.is_relative_to(here) else path)
    )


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

"""The `tiretrack` command: registers the subcommands, and turns errors into one line and an exit status."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from tiretrack import __version__
from tiretrack.cli.common import MessageHandler, complain, show
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.progress import TRACEBACK_SWITCH, unexpected

COMMANDS = ("detect", "report", "extract", "score", "info", "models", "train", "synth", "localize")

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for name in COMMANDS:
    app.command(name)(getattr(import_module(f"tiretrack.cli.{name}"), name))


def _show_version(asked: bool) -> None:
    if asked:
        show(f"tiretrack {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find discarded tires in drone video, and list each one once with a place to walk to.

    Example: tiretrack detect DJI_0001.MP4 --out results
    """


def main(args: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A Windows console's code page cannot hold every file name.
            stream.reconfigure(errors="backslashreplace")
    # `train` loads torch without `import_torch`, and the collector would spend a second on its objects.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    log, handler = logging.getLogger("tiretrack"), MessageHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        app(args, prog_name="tiretrack")
    except Exception as error:
        message = str(error) if isinstance(error, TiretrackError) else unexpected(error)
        if os.environ.get(TRACEBACK_SWITCH):
            raise
        complain(message.splitlines())
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        log.removeHandler(handler)

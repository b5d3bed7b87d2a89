from pathlib import Path
from typing import Annotated

import typer

from tiretrack.cli.common import say
from tiretrack.cli.summary import summarise


def report(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A folder that `detect` wrote.")] = Path(),
    review: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Apply a review that was saved from report.html.")
    ] = None,
    undo_review: Annotated[
        bool, typer.Option("--undo-review", help="Take back the last review applied.")
    ] = False,
) -> None:
    """Rebuild the report, tables and map files, and apply a saved review.

    It needs neither the footage nor the model, and never changes a detection.

    Example: tiretrack report results --review Downloads/review.json
    """
    from tiretrack import pipeline

    summarise(pipeline.report(folder, review=review, undo=undo_review, say=say))

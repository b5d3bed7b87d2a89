"""The reviews applied to a results folder, kept in its `reviews/`, and what training takes from them."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tiretrack.errors import TiretrackError
from tiretrack.files import explained, make_folder, unused, write_bytes, write_text
from tiretrack.report.anchors import Box, rounded
from tiretrack.scans import Footage
from tiretrack.tires import Tire

if TYPE_CHECKING:
    from tiretrack.report.decisions import Decision

FOLDER = "reviews"
VIEWS = "views.json"
VIEWS_FORMAT = 1
KEPT = ("confirmed", "collected")


@dataclass(frozen=True)
class ReviewedView:
    path: Path
    kind: Literal["video", "photo"]
    source: str
    frame: int
    box: Box
    label: str
    score: float
    tire: int
    """The same for all views of one object."""
    confirmed: bool


def _applied(out: Path) -> list[Path]:
    return sorted((out / FOLDER).glob("[0-9][0-9][0-9][0-9]-*.json"))


def applied_decisions(out: Path) -> list["Decision"]:
    """In the order in which their files were applied."""
    if not (files := _applied(out)):
        return []
    from tiretrack.report.decisions import read_decisions  # Most runs have no review, and skip pydantic.

    decisions = [decision for file in files for decision in read_decisions(file)]
    # A decision that a script wrote without a time overrules all that were applied before it.
    latest = accumulate((decision.at for decision in decisions), max)
    return [
        decision if decision.at else decision.model_copy(update={"at": at})
        for decision, at in zip(decisions, latest, strict=True)
    ]


def add_review(out: Path, file: Path) -> None:
    """Check a saved review and keep a copy, so that every later run applies it."""
    from tiretrack.report.decisions import read_decisions

    decisions, earlier = read_decisions(file), _applied(out)
    if earlier and read_decisions(earlier[-1]) == decisions:
        return
    number = int(earlier[-1].name[:4]) + 1 if earlier else 1
    write_bytes(out / FOLDER / f"{number:04}-{file.stem[:50]}.json", file.read_bytes())


def undo_review(out: Path) -> str:
    """Take back the review that was applied last, into `reviews/undone/`. Returns its name."""
    if not (files := _applied(out)):
        raise TiretrackError(f"{out}: no review has been applied here, so there is none to undo.")
    with explained(files[-1], "move"):
        files[-1].rename(unused(make_folder(out / FOLDER / "undone") / files[-1].name))
    return files[-1].name[5:]


def write_views(out: Path, footage: Mapping[str, Footage], tires: Iterable[tuple[Tire, str]]) -> None:
    """Record every view of each tire with its status, so that training needs neither cache nor tracking."""
    if not _applied(out):
        (out / FOLDER / VIEWS).unlink(missing_ok=True)
        return
    sources = {}
    for name, item in footage.items():
        paths = [str(item.path.resolve())]
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            paths.insert(0, Path(os.path.relpath(item.path.resolve(), out.resolve())).as_posix())
        sources[name] = {"paths": paths, "kind": item.kind}
    rows = [
        {
            "status": status,
            "label": tire.label,
            "views": [
                [view.source, view.frame, rounded(view.box), round(view.score, 4)] for view in tire.views
            ],
        }
        for tire, status in tires
    ]
    write_text(out / FOLDER / VIEWS, json.dumps({"format": VIEWS_FORMAT, "sources": sources, "tires": rows}))


def is_reviewed(folder: Path) -> bool:
    return (folder / FOLDER / VIEWS).is_file()


def reviewed_views(folder: Path) -> list[ReviewedView]:
    """Every view of the confirmed, collected and rejected tires."""
    return _views(folder, (*KEPT, "rejected"))


def unreviewed_views(folder: Path) -> list[ReviewedView]:
    """The finds that nobody judged. They are neither tires nor background."""
    return _views(folder, ("unreviewed",))


def _views(folder: Path, statuses: tuple[str, ...]) -> list[ReviewedView]:
    if not is_reviewed(folder):
        raise TiretrackError(
            f"{folder}: no review has been applied here. Review report.html, save, and run "
            "`tiretrack report --review FILE` first."
        )
    file = folder / FOLDER / VIEWS
    try:
        saved = json.loads(file.read_bytes())
        if saved["format"] != VIEWS_FORMAT:
            raise ValueError("another format")
        where = {
            name: (_first_present([folder / path for path in source["paths"]]), source["kind"])
            for name, source in saved["sources"].items()
        }
        return [
            ReviewedView(
                *where[source],
                source,
                frame,
                rounded(box),
                tire["label"],
                score,
                index,
                tire["status"] in KEPT,
            )
            for index, tire in enumerate(saved["tires"])
            if tire["status"] in statuses
            for source, frame, box, score in tire["views"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise TiretrackError(
            f"{file}: cannot be read. Run `tiretrack report` on its folder to rebuild it."
        ) from error


def _first_present(paths: list[Path]) -> Path:
    """The results may have moved with their footage, or without it."""
    return next((path for path in paths if path.exists()), paths[0]).resolve()

"""The results folder: one run at a time, and nothing replaced that the new results do not include."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from tiretrack import files
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.media.inputs import ANNOTATED, EARLIER, absolute
from tiretrack.progress import Messages
from tiretrack.runs import storage

STATE = ".tiretrack-state"


class ResultsFolder:
    """Outputs are named by their path inside it, such as `annotated/DJI_0001.mp4`.

    Each has a receipt: the content that the program gave it, and the recipe that it was made by.
    """

    def __init__(self, path: Path) -> None:
        self.path = absolute(path)
        self.state = self.path / STATE
        self.cache = self.state / "cache"
        self.memory = self.state / "videos"
        """What is known about each video, so that an unchanged one is read through only once."""
        self.moved_to: Path | None = None
        """Where files were moved aside, if any were."""
        self._receipts, self._staging = self.state / "receipts", self.state / "staging"

    @contextmanager
    def locked(self, say: Messages) -> Iterator[None]:
        with files.locked(self.state / "lock", say):
            files.remove_partials(self.state)
            try:
                yield
            finally:
                shutil.rmtree(self._staging, ignore_errors=True)

    def check_apart_from(self, inputs: Iterable[Path]) -> None:
        annotated = (self.path / ANNOTATED).resolve()
        if inside := next((path for path in inputs if path.resolve().is_relative_to(annotated)), None):
            raise UsageError(f"{inside}: this run writes its own files in that folder. Choose another --out.")

    def staged(self, name: str) -> Path:
        """Where to write an output, for `publish` to put it in place."""
        return self._staging / f"{storage.fingerprint(name)}{Path(name).suffix}"

    def publish(self, name: str, recipe: str = "") -> None:
        staged, target = self.staged(name), self.path / name
        new, old = files.digest(staged), files.digest(target) if target.is_file() else None
        if old != new and target.exists() and old not in self._receipt(name)["digests"]:
            self.move_aside(name)
        # Both contents are on the receipt while they change places, so a kill is not taken for an edit.
        receipt = {"name": name, "recipe": recipe, "digests": [new, old] if target.exists() else [new]}
        storage.save(self._receipt_file(name), receipt)
        if old != new:
            files.make_folder(target.parent)
            if "/" in name:
                files.mark(self.path / Path(name).parts[0])
            with files.explained(target, "replace"):
                staged.replace(target)

    def recipe(self, name: str) -> str | None:
        return self._receipt(name)["recipe"] if (self.path / name).is_file() else None

    def is_current(self, name: str, recipe: str) -> bool:
        """Whether the output is there, as it was made by this recipe."""
        return (
            self.recipe(name) == recipe
            and [files.digest(self.path / name)] == self._receipt(name)["digests"][:1]
        )

    def written(self) -> list[str]:
        """The outputs of earlier runs that are still in place."""
        names = []
        for file in self._receipts.glob("*.json"):
            with suppress(TiretrackError), storage.loaded(file, "") as receipt:
                name = Path(receipt["name"])
                if not name.anchor and ".." not in name.parts and (self.path / name).is_file():
                    names.append(receipt["name"])
        return sorted(names)

    def move_aside(self, name: str) -> None:
        """A file that cannot be moved now still loses its receipt, and so is never simply replaced."""
        aside = self._aside
        files.make_folder((aside / name).parent)
        try:
            with files.explained(self.path / name, "move"):
                (self.path / name).rename(aside / name)
            self.moved_to = aside
        finally:
            self._receipt_file(name).unlink(missing_ok=True)

    @cached_property
    def _aside(self) -> Path:
        return aside_folder(self.path)

    def _receipt_file(self, name: str) -> Path:
        return self._receipts / f"{storage.fingerprint(name)}.json"

    def _receipt(self, name: str) -> storage.Json:
        with suppress(TiretrackError), storage.loaded(self._receipt_file(name), "") as receipt:
            return {"recipe": receipt["recipe"], "digests": list(receipt["digests"])}
        return {"recipe": None, "digests": []}


def aside_folder(folder: Path) -> Path:
    """A new place, under `folder`, for files that would otherwise be replaced."""
    aside = files.make_folder(files.unused(folder / EARLIER / f"{datetime.now():%Y-%m-%d_%H%M%S}"))
    files.mark(aside.parent)
    return aside

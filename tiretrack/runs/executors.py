"""Where the work on each input runs: in this process, or on the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from tiretrack.errors import TiretrackError, UsageError
from tiretrack.files import RunError
from tiretrack.media.inputs import is_photo
from tiretrack.progress import Messages, Progress, silent, unexpected
from tiretrack.threads import cores, mapped

T = TypeVar("T")
U = TypeVar("U")
Task = Callable[[T, Progress], U]

_PHOTOS_AT_ONCE = 4
_CONNECT_S = 15


@dataclass(frozen=True)
class Failure:
    message: str


class Executor(Protocol):
    def map(self, doing: str, task: Task[T, U], items: Mapping[str, T]) -> Iterator[tuple[str, U | Failure]]:
        """Run the task on each item, by its source's name, and give the outcomes in any order."""


def attempt(task: Task[T, U], name: str, item: T, progress: Progress = silent) -> U | Failure:
    """A broken input costs only itself. A full disk or a wrong call ends the run."""
    try:
        return task(item, progress)
    except (RunError, UsageError):
        raise
    except TiretrackError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"{name}: {unexpected(error)}")


@dataclass(frozen=True)
class Local:
    progress: Progress

    def map(self, doing: str, task: Task[T, U], items: Mapping[str, T]) -> Iterator[tuple[str, U | Failure]]:
        """A video keeps every core busy by itself. Photos go side by side, to be decoded while others run."""
        videos = [name for name in items if not is_photo(name)]
        for number, name in enumerate(videos, 1):
            label = f"{doing} {name}" + (f" ({number} of {len(videos)})" if len(videos) > 1 else "")

            def progress(_: str, done: int, total: int, label: str = label) -> None:
                self.progress(label, done, total)

            progress(name, 0, 1)
            yield name, attempt(task, name, items[name], progress)
        photos = [name for name in items if is_photo(name)]
        workers = min(cores(), _PHOTOS_AT_ONCE)
        with closing(
            mapped(lambda name: (name, attempt(task, name, items[name])), photos, workers)
        ) as outcomes:
            for done, outcome in enumerate(outcomes, 1):
                self.progress(f"{doing} photos", done, len(photos))
                yield outcome


@dataclass(frozen=True)
class Cluster:
    """Workers fill the cache through a shared file system, so one that dies loses nothing."""

    client: Any
    progress: Progress

    def map(self, doing: str, task: Task[T, U], items: Mapping[str, T]) -> Iterator[tuple[str, U | Failure]]:
        from distributed import KilledWorker, as_completed

        names = {
            self.client.submit(_Call(task, name, item), key=None, pure=False): name
            for name, item in items.items()
        }
        self.progress(doing, 0, len(items))
        for done, future in enumerate(as_completed(names, loop=self.client.loop), 1):
            name = names.pop(future)
            self.progress(doing, done, len(items))
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Failure(f"{name}: every worker that took it died. Give the workers more memory.")
            except CancelledError as error:
                raise RunError(
                    "The Dask scheduler has stopped. Start it, and run the same command to go on from here."
                ) from error
            yield name, outcome


@dataclass(frozen=True)
class _Call:
    """Opaque to Dask, which takes a task's arguments apart to look for futures."""

    task: Task[Any, Any]
    name: str
    item: Any

    def __call__(self) -> Any:
        return attempt(self.task, self.name, self.item)


@contextmanager
def open_executor(scheduler: str | None, say: Messages, progress: Progress) -> Iterator[Executor]:
    if scheduler is None:
        yield Local(progress)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError('--scheduler needs Dask. Install it: pip install "distributed"') from error
    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TiretrackError(
            f"{scheduler}: no Dask scheduler answers there. Start one: dask scheduler"
        ) from error
    with client:
        if not client.nthreads():
            say(f"{scheduler} has no workers yet. Waiting for the first.")
        yield Cluster(client, progress)

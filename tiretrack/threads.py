"""Work that overlaps in threads, in bounded memory. Decoders, encoders and networks all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def mapped(function: Callable[[T], U], items: Iterable[T], workers: int) -> Generator[U, None, None]:
    """`map` in threads, in order, never more than `workers` items ahead of its reader."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[U]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def ahead(items: Generator[T, None, None], count: int) -> Iterator[Iterator[T]]:
    """Start a generator in a thread of its own, and keep it up to `count` items ahead of its reader."""
    pool = ThreadPoolExecutor(1)

    def take() -> list[T]:
        return list(islice(items, 1))

    def read() -> Iterator[T]:
        while taken := pending.popleft().result():
            pending.append(pool.submit(take))
            yield taken.pop()

    try:
        pending = deque(pool.submit(take) for _ in range(count))
        yield read()
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()

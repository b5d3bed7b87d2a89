"""Shares work out: in batches on a GPU, and side by side on a CPU."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
Column = np.ndarray


class Batcher:
    """Splits work into batches, and halves them for good when a GPU runs out of memory."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __call__(self, run: Callable[[list[Item]], Iterable[Result]], items: list[Item]) -> list[Result]:
        results: list[Result] = []
        while len(results) < len(items):
            batch = items[len(results) : len(results) + self.size]
            try:
                results += run(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
                torch.cuda.empty_cache()
        return results

    def evenly(
        self, run: Callable[[list[Item]], tuple[Column, Column]], items: list[Item], multiple: int
    ) -> list[tuple[Column, Column]]:
        """The rows of `run`'s two answers. Batches are filled up, as each new size compiles every layer."""

        def filled(batch: list[Item]) -> list[tuple[Column, Column]]:
            spare = -len(batch) % multiple if len(batch) > 2 else 0
            return list(zip(*run(batch + batch[:1] * spare), strict=True))[: len(batch)]

        return self(filled, items)


class Lanes:
    """Threads that divide torch's cores between them. A small network cannot keep several busy itself."""

    def __init__(self, most: int) -> None:
        self._threads = torch.get_num_threads()
        self.count = min(most, self._threads)
        self._pool = ThreadPoolExecutor(self.count, initializer=self._take_share)

    def _take_share(self) -> None:
        torch.get_num_threads()  # Torch sets a thread up on first use, which would undo the next line.
        torch.set_num_threads(self._threads // self.count)

    def run(self, work: Callable[[], Result]) -> Result:
        try:
            return self._pool.submit(work).result()
        finally:
            torch.set_num_threads(self._threads)  # For threads that start later.

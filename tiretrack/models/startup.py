"""Imports torch and torchvision in half the usual time, which is much of a short run."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from tiretrack.collector import collector_paused

_COMPILER = "torch._dynamo.utils"


class _Deferred(ModuleType):
    """Stands in for a module whose functions may never be called, and imports it when one is."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *args, **options: getattr(import_module(self.__name__), name)(*args, **options)


@cache
def import_torch() -> None:
    # Huge pages spare the kernel from mapping each frame's buffers anew, which halves the time on Linux.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # The collector otherwise spends a second on torch's objects, while importing them and at exit.
    atexit.register(gc.freeze)
    with collector_paused():
        import_module("torch")
        # torchvision loads torch's whole compiler for one function, which inference never calls.
        stand_in = sys.modules.setdefault(_COMPILER, _Deferred(_COMPILER))
        try:
            import_module("torchvision")
        finally:
            if isinstance(stand_in, _Deferred):
                del sys.modules[_COMPILER]

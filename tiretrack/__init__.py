"""Find discarded tires in drone video. Each command is a function here, imported on first use."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "extract": "tiretrack.extraction",
    "detect": "tiretrack.pipeline",
    "score": "tiretrack.scoring.score",
    "train": "tiretrack.training.train",
    "localize": "tiretrack.localizing",
    "synth": "tiretrack.synth.dataset",
    "report": "tiretrack.pipeline",
    "info": "tiretrack.info",
    "models": "tiretrack.models.registry",
    "TiretrackError": "tiretrack.errors",
    "UsageError": "tiretrack.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tiretrack' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


class _Package(ModuleType):
    """Importing the subpackage `tiretrack.report` must not replace the function of that name."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package

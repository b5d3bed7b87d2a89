"""Find discarded tires in drone video. Each command is a function here, imported on first use."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tiretrack.errors import TiretrackError as TiretrackError
    from tiretrack.errors import UsageError as UsageError
    from tiretrack.extraction import extract as extract
    from tiretrack.info import info as info
    from tiretrack.localizing import localize as localize
    from tiretrack.models.registry import models as models
    from tiretrack.pipeline import detect as detect
    from tiretrack.pipeline import report as report
    from tiretrack.scoring.score import score as score
    from tiretrack.synth.dataset import synth as synth
    from tiretrack.training.train import train as train

__version__ = "0.4.0"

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

"""What the user chose for a run."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, get_args

from tiretrack.errors import UsageError
from tiretrack.geo.camera import Optics

Decoder = Literal["pyav", "decord"]
Export = Literal["coco", "mot"]
Steps = int | Iterable[int] | None
"""One or more values of --every."""


@dataclass(frozen=True)
class Model:
    """The detector, as a run's record names it."""

    name: str
    summary: str
    digest: str
    classes: tuple[str, ...]
    localizer_digest: str | None = None
    """Of a localizer that the user gave in place of the shipped one."""

    @property
    def digests(self) -> tuple[str, str | None]:
        return self.digest, self.localizer_digest


@dataclass(frozen=True)
class Settings:
    threshold: float
    every: tuple[int, ...] = ()
    """Empty when the flight decides which frames are examined."""
    localize: bool = False
    altitude_m: float | None = None
    fov_deg: float | None = None
    decoder: Decoder = "pyav"

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise UsageError(f"--threshold is a score from 0 to 1, not {self.threshold}.")
        check_choice("--decoder", self.decoder, Decoder)
        if self.decoder == "decord" and not find_spec("decord"):
            raise UsageError("--decoder decord needs decord. Install it: pip install decord")
        _ = self.optics

    @property
    def optics(self) -> Optics:
        return Optics(self.altitude_m, self.fov_deg)


def check_choice(option: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"{option} is {' or '.join(get_args(choices))}, not {value!r}.")


def as_steps(every: Steps) -> tuple[int, ...]:
    steps = tuple(sorted({every} if isinstance(every, int) else set(every or ())))
    if steps and steps[0] < 1:
        raise UsageError(f"--every is 1 or more, not {steps[0]}.")
    return steps


def multiples(steps: tuple[int, ...], frames: Iterable[int]) -> list[int]:
    """The frames that are a multiple of any step; with no step, all."""
    return [frame for frame in frames if not steps or any(frame % step == 0 for step in steps)]


def as_exports(names: Export | Iterable[Export]) -> tuple[Export, ...]:
    exports = tuple(sorted({names} if isinstance(names, str) else set(names)))
    for name in exports:
        check_choice("--export", name, Export)
    return exports

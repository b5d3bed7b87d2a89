"""What a recipe is given, and what it gives back."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tiretrack.models.localizer import Window
from tiretrack.models.weights import Model
from tiretrack.scoring.metrics import Metrics
from tiretrack.scoring.presence import PresenceMetrics
from tiretrack.training.loop import Schedule, Session
from tiretrack.training.split import Split


@dataclass(frozen=True)
class Choices:
    """What the user may set. None leaves it to the recipe."""

    steps: int | None = None
    batch: int | None = None
    rate: float | None = None
    rendered: float | None = None
    short_side_px: int | None = None
    flip: bool = True
    grown: bool = False


@dataclass(frozen=True)
class Job:
    session: Session
    model: str | Path
    classes: tuple[str, ...]
    split: Split
    choices: Choices

    def effort(self, usual_steps: int) -> float:
        """How much longer than usual the main stage is to run. The other stages keep in proportion."""
        return (self.choices.steps or usual_steps) / usual_steps

    def schedule(self, usual: Schedule) -> Schedule:
        """The main stage's schedule, with the user's choices."""
        choices = self.choices
        return replace(
            usual,
            steps=choices.steps or usual.steps,
            batch=choices.batch or usual.batch,
            rate=choices.rate or usual.rate,
        )

    @property
    def tire_label(self) -> int | None:
        return self.classes.index("tire") if "tire" in self.classes else None

    @property
    def rendered_share(self) -> float:
        if self.tire_label is None:
            return 0
        return 0.3 if self.choices.rendered is None else self.choices.rendered


@dataclass(frozen=True)
class Tally:
    """How one model judged the held-out reviews."""

    confirmed_found: int
    confirmed: int
    rejected_found: int
    rejected: int

    @property
    def mistakes(self) -> int:
        return self.confirmed - self.confirmed_found + self.rejected_found


@dataclass
class Outcome:
    model: Model
    trained_on: str
    scores: dict[str, Metrics] = field(default_factory=dict)
    """A detector's, for each of "train", "validation" and "test" that was judged."""
    presence: dict[str, PresenceMetrics] = field(default_factory=dict)
    """A localizer's, likewise."""
    reviews: dict[str, Tally] = field(default_factory=dict)
    """For the "old" and the "new" model."""
    examples: list[Window] = field(default_factory=list)
    """Held-out windows of a localizer, to draw."""

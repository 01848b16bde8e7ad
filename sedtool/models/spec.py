"""What is known of a model without loading it, or torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sedtool.wording import name_part

if TYPE_CHECKING:
    from sedtool.models.card import Card


@dataclass(frozen=True)
class Download:
    file_name: str
    url: str
    size_bytes: int
    sha256: str
    other_copy: str | None = None  # where another program keeps the same file
    lookalikes: dict[str, str] = field(default_factory=dict)  # file names by SHA-256: they load, and mislead


@dataclass(frozen=True)
class LearnedRule:
    """How a trained model's scores for one label are read as events. See events/learned.py."""

    threshold: float
    usual_s: float = 1.0  # the length of its events
    shortest_s: float = 0.0
    hold_share: float = 0.4  # of the peak nearby: a score above it counts for being within an event
    edge_cost: float = -0.7  # of each onset and offset. The higher, the smoother
    has_edges: bool = False  # it was trained on onsets and offsets
    # Set where training did not beat these labels of the base, whose scores and events then stand.
    base_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class EventDefaults:
    """How a model's scores are read as events. `--plain` takes only the threshold."""

    threshold: float
    is_tagger: bool = False  # it learned from whole clips, so some of what it places in time is not there
    evidence_s: float = 0.24  # the mean score over this long must reach the threshold
    pause_s: float = 1.0  # a pause up to this long does not end an event
    spread_s: float = 1.92  # how far it may spread over weaker scores
    # A trained model has a rule for each label. The rest is its base's, for the labels left to that.
    learned: tuple[LearnedRule, ...] = ()
    base_step_frames: int = 1

    def threshold_of(self, column: int) -> float:
        return self.learned[column].threshold if self.learned else self.threshold


@dataclass(frozen=True)
class ModelSpec:
    """Samples make frames, frames make steps, and the network takes a window of steps at a time."""

    name: str
    summary: str
    module: str  # has `read(weights: Path) -> State` and `build(spec, state, backend) -> Network`
    weights: Download | Path
    labels: tuple[str, ...]
    events: EventDefaults
    step_frames: int
    window_steps: int  # context included
    context_steps: int  # on each side of the part of a window that is kept
    rate_hz: int = 32_000
    fft_samples: int = 1024
    hop_samples: int = 320
    least_level_db: float = -20  # a recording whose loud moments are under this level is raised to it
    gains_from_reduced_precision: bool = False
    card: "Card | None" = None  # of a trained model

    @property
    def title(self) -> str:
        """For messages. A file's name must not change a model version."""
        return self.weights.name if self.card and isinstance(self.weights, Path) else self.name

    @property
    def version_name(self) -> str:
        """What a trained model learned, and from how much, tells one night's from the next."""
        if not self.card:
            return self.name
        learned = name_part(self.labels[0]) if len(self.labels) == 1 else f"{len(self.labels)}-labels"
        return f"{self.name}-{learned}-{sum(label.examples for label in self.card.labels)}-examples"

    @property
    def score_columns(self) -> int:
        return len(self.labels) * (3 if self.card else 1)

    @property
    def step_samples(self) -> int:
        return self.step_frames * self.hop_samples

    @property
    def step_s(self) -> float:
        return self.step_samples / self.rate_hz

    @property
    def frame_s(self) -> float:
        return self.hop_samples / self.rate_hz

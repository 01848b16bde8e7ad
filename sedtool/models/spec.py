"""What is known of a model without loading it, or torch."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Download:
    file_name: str
    url: str
    size_bytes: int
    sha256: str
    other_copy: str | None = None  # where another program keeps the same file
    lookalikes: dict[str, str] = field(default_factory=dict)  # file names by SHA-256: they load, and mislead


@dataclass(frozen=True)
class EventDefaults:
    """How a model's scores are read as events. `--plain` takes only the threshold."""

    threshold: float
    is_tagger: bool = False  # it learned from whole clips, so some of what it places in time is not there
    evidence_s: float = 0.24  # the mean score over this long must reach the threshold
    pause_s: float = 1.0  # a pause up to this long does not end an event
    spread_s: float = 1.92  # how far it may spread over weaker scores


@dataclass(frozen=True)
class ModelSpec:
    """Samples make frames, frames make steps, and the network takes a window of steps at a time."""

    name: str
    summary: str
    module: str  # has `load(spec: ModelSpec, weights: Path, backend: Backend) -> Network`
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

    @property
    def step_samples(self) -> int:
        return self.step_frames * self.hop_samples

    @property
    def step_s(self) -> float:
        return self.step_samples / self.rate_hz

    @property
    def frame_s(self) -> float:
        return self.hop_samples / self.rate_hz

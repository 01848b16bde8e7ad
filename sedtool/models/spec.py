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
    evidence_steps: int = 1  # an event needs the mean of this many steps to reach the threshold
    pause_steps: int = 0  # a pause up to this long does not end it
    spread_steps: int = 0  # it takes in up to this many weaker steps on each side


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

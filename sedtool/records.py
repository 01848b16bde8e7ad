"""The nouns that pass between the stages."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sedtool.grid import LEVEL_FLOOR_DB, LEVEL_STEP_DB

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"
Levels: TypeAlias = "NDArray[np.uint8]"


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file. `path` is absolute; `name` is its place in the input tree, unique within a run."""

    path: Path
    name: str
    folder: Path | None = field(default=None, compare=False)  # the outermost named folder that holds it


@dataclass(frozen=True, slots=True)
class AudioFacts:
    """What reading a recording showed. The duration is what decoded, whatever the header claims."""

    duration_s: float
    rate_hz: int
    sha256: str
    channel: int | None = None  # from 1; None for the mix
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    """A model's output for one recording.

    `values` is steps x labels. Step i covers i * step_s to (i + 1) * step_s, and the last ends with the
    recording. `levels` is the log-mel that the model heard, as 10 ms frames x 64 bands.
    """

    values: Floats
    labels: tuple[str, ...]
    step_s: float
    duration_s: float
    levels: Levels

    def __post_init__(self) -> None:
        if self.values.shape[1:] != (len(self.labels),) or not len(self.values):
            raise ValueError(f"scores of shape {self.values.shape} do not fit {len(self.labels)} labels")

    def levels_db(self, start_frame: int, stop_frame: int) -> Floats:
        levels = self.levels[start_frame:stop_frame].astype("float32")
        levels *= LEVEL_STEP_DB
        levels += LEVEL_FLOOR_DB
        return levels


@dataclass(frozen=True, slots=True)
class Event:
    label: str
    onset_s: float
    offset_s: float
    confidence: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.onset_s < self.offset_s and 0 <= self.confidence <= 1):
            raise ValueError(f"{self} needs 0 <= onset < offset and a confidence from 0 to 1")

    @property
    def duration_s(self) -> float:
        return self.offset_s - self.onset_s


@dataclass(frozen=True, slots=True)
class Detection:
    """One recording's events, by onset. `model_version` names the weights and settings that found them."""

    recording: Recording
    audio: AudioFacts
    events: tuple[Event, ...]
    model_version: str
    scores: Scores | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Failure:
    recording: Recording
    cause: str

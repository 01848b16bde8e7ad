"""The nouns that pass between the stages."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"
Numbers: TypeAlias = "NDArray[Any]"  # of any precision
Levels: TypeAlias = "NDArray[np.uint8]"
Span: TypeAlias = tuple[float, float]  # a start and an end, in seconds
Arrays: TypeAlias = "dict[str, NDArray[Any]]"  # a model's outputs by name, with time as the first axis

FRAME_S = 0.01  # of every model
BLOCK_FRAMES = 32  # each of a base's layers has a whole number of rows for so many

# The coarse spectrogram that travels with the scores: one byte for each frame and band.
LEVEL_BANDS = 64
LEVEL_FLOOR_DB = -100.0
LEVEL_STEP_DB = 2 / 3
LAYER = "layer"  # starts the name of an inner layer's array, which ends in the frames that a row stands for


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file. `path` is absolute; `name` is its place in the input tree, unique within a run."""

    path: Path
    name: str
    folder: Path | None = field(default=None, compare=False)  # the outermost named folder that holds it

    @property
    def size_bytes(self) -> int:
        with suppress(OSError):
            return self.path.stat().st_size
        return 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Samples(Recording):
    """A recording in memory, which goes wherever a file does."""

    values: Floats = field(repr=False, compare=False)  # frames x channels
    rate_hz: int
    sha256: str
    is_cached: bool = False  # most are made for one run alone

    @classmethod
    def of(cls, values: Floats, rate_hz: int, name: str = "samples") -> Self:
        """From mono samples, or frames x channels."""
        values = values.astype("float32", "C", copy=False)
        sha256 = hashlib.sha256(values.data).hexdigest()
        return cls(
            Path(name),
            name,
            values=values[:, None] if values.ndim == 1 else values,
            rate_hz=rate_hz,
            sha256=sha256,
        )

    @property
    def size_bytes(self) -> int:
        return self.values.nbytes


@dataclass(frozen=True, slots=True)
class AudioFacts:
    """What reading a recording showed. The duration is what decoded, whatever the header claims."""

    duration_s: float
    rate_hz: int
    sha256: str
    channel: int | None = None  # from 1; None for the mix
    warnings: tuple[str, ...] = ()
    highest_hz: int = 0  # the top of what the model was given


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    """A model's output for one recording.

    `values` is steps x labels. Step i covers i * step_s to (i + 1) * step_s, and the last ends with the
    recording. `levels` is the log-mel that the model heard, as frames x LEVEL_BANDS. `features`, if they
    were asked for, are what the model's head made each step's scores from. A trained model also gives
    `edges`: for each step, every label's onset score, and then every label's offset score.
    """

    values: Floats
    labels: tuple[str, ...]
    step_s: float
    duration_s: float
    levels: Levels
    frame_s: float = FRAME_S
    features: Floats | None = None
    edges: Floats | None = None

    def __post_init__(self) -> None:
        if self.values.shape[1:] != (len(self.labels),) or not len(self.values):
            raise ValueError(f"scores of shape {self.values.shape} do not fit {len(self.labels)} labels")


@dataclass(frozen=True, slots=True)
class RunnerUp:
    """Another label for the same sound, which lost."""

    label: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Event:
    label: str
    onset_s: float
    offset_s: float
    confidence: float = 1.0
    runners_up: tuple[RunnerUp, ...] = field(default=(), compare=False)  # the surest first

    def __post_init__(self) -> None:
        if not (0 <= self.onset_s < self.offset_s and 0 <= self.confidence <= 1):
            raise ValueError(f"{self} needs 0 <= onset < offset and a confidence from 0 to 1")

    @property
    def duration_s(self) -> float:
        return self.offset_s - self.onset_s


@dataclass(frozen=True, slots=True)
class Repeats:
    """What `keep="top"` chose among."""

    bouts: tuple[Event, ...]
    events: tuple[Event, ...]  # the bouts' parts, which `keep="all"` would give


@dataclass(frozen=True, slots=True)
class Detection:
    """One recording's events, by onset. `model_version` names the weights and settings that found them."""

    recording: Recording
    audio: AudioFacts
    events: tuple[Event, ...]
    model_version: str
    scores: Scores | None = field(default=None, repr=False, compare=False)
    repeats_left_out: int = 0  # how many more events `keep="all"` would give
    repeats: Repeats | None = field(default=None, repr=False, compare=False)  # if any were left out
    bands_hz: Mapping[str, tuple[int, int]] = field(
        default_factory=dict, repr=False, compare=False
    )  # by label
    # For results that were read from a table, pulled from a project, or found by a search:
    tags: tuple[str, ...] = ()  # labels without times
    checked_s: tuple[Span, ...] | None = None  # unless all of the recording was


@dataclass(frozen=True, slots=True)
class Failure:
    recording: Recording
    cause: str


@dataclass(frozen=True, slots=True)
class Counts:
    hits: float = 0
    predicted: float = 0
    reference: float = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.hits + other.hits, self.predicted + other.predicted, self.reference + other.reference
        )

    @property
    def precision(self) -> float:
        return self.hits / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return self.hits / max(1, self.reference)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(1, self.predicted + self.reference)

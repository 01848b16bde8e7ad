"""What a reference, or a table of results, says about one recording. Every reader gives this record."""

import math
from dataclasses import dataclass

from sedtool.records import Event

WHOLE_RECORDING = ((0.0, math.inf),)


@dataclass(frozen=True, slots=True)
class Annotations:
    recording: str  # the name, path or URL that the file gives it
    events: tuple[Event, ...] = ()
    tags: tuple[str, ...] = ()  # labels without times
    # Only within these spans does the lack of an event mean that there is none.
    checked_s: tuple[tuple[float, float], ...] = WHOLE_RECORDING
    unsure: tuple[Event, ...] = ()  # where the annotator could not tell whether the label is there
    sha256: str | None = None
    duration_s: float | None = None

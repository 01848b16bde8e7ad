"""What every decoder gives: a stream of sample blocks, and warnings about what it could not read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from sedtool.records import Floats
from sedtool.wording import first_few

BLOCK_SAMPLES = 1 << 19  # over all channels, so memory does not grow with their number
_SPAN_JOIN_S = 0.5


@dataclass
class Stream:
    """`blocks` gives float32 frames x channels, once. `warnings` is complete when they are used up."""

    rate_hz: int
    channels: int
    expected_s: float | None
    blocks: Iterator[Floats]
    warnings: list[str] = field(default_factory=list)


class Spans:
    """Collects troubled stretches of a recording, to name them in one warning."""

    def __init__(self) -> None:
        self._spans: list[list[float]] = []

    def __bool__(self) -> bool:
        return bool(self._spans)

    def add(self, start_s: float, end_s: float) -> None:
        if self._spans and start_s - self._spans[-1][1] < _SPAN_JOIN_S:
            self._spans[-1][1] = end_s
        else:
            self._spans.append([start_s, end_s])

    def __str__(self) -> str:
        return first_few(f"{start:.2f}-{end:.2f} s" for start, end in self._spans)


def regroup(blocks: Iterable[Floats], frames: int, overlap: int = 0) -> Iterator[tuple[Floats, bool]]:
    """Cut a stream into pieces of `frames`, each with whether it is the last, which may be shorter."""
    held: list[Floats] = []
    held_frames = 0
    for block in blocks:
        held.append(block)
        held_frames += len(block)
        if held_frames > frames:
            rest = np.concatenate(held) if len(held) > 1 else block
            while len(rest) > frames:
                yield rest[:frames], False
                rest = rest[frames - overlap :]
            held, held_frames = [rest], len(rest)
    if held_frames:
        yield (np.concatenate(held) if len(held) > 1 else held[0]), True


def energy(samples: Floats) -> float:
    return float(np.vdot(samples, samples))

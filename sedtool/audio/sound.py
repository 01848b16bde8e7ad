"""Samples that can be read again from any place, in memory that does not grow with their length."""

import math
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from sedtool.audio.mono import Mono
from sedtool.audio.stream import BLOCK_SAMPLES, Stream
from sedtool.audio.stream import energy as energy
from sedtool.errors import RecordingError, cause_of
from sedtool.records import Floats

_MEMORY_SAMPLES = 1 << 22


class Sound:
    """Frames x channels. A long one is kept in an unnamed file in `scratch`, or the temporary folder.

    The file is read rather than mapped, as a Spool would be: mapped pages count as the process's memory.
    """

    def __init__(self, blocks: Iterable[Floats], rate_hz: int, scratch: Path | None = None) -> None:
        self.rate_hz, self._scratch = rate_hz, scratch
        self._file: IO[bytes] | None = None
        self._reading = threading.Lock()
        self.frames = 0
        held, rest = [], iter(blocks)
        for block in rest:
            held.append(block)
            self.frames += len(block)
            self.channels: int = block.shape[1]
            if len(held) > 1 and self.frames * self.channels > _MEMORY_SAMPLES:
                self._spill(chain(held, rest))
                return
        self._samples = np.concatenate(held) if len(held) > 1 else held[0]

    @classmethod
    def mono(
        cls,
        stream: Stream,
        rate_hz: int,
        channel: int | None = None,
        span_s: tuple[float, float] = (0, math.inf),
        scratch: Path | None = None,
    ) -> "Sound":
        first = int(span_s[0] * rate_hz)
        last = max(first + 1, round(min(span_s[1] * rate_hz, sys.maxsize)))

        def blocks() -> Iterator[Floats]:
            done = 0
            for block in Mono(stream, rate_hz, channel):
                if len(part := block[max(0, first - done) : last - done]):
                    yield part[:, None]
                if (done := done + len(block)) >= last:
                    return
            if done <= first:
                raise RecordingError(f"it ends at {done / rate_hz:.2f} s; give an earlier --start")

        return cls(blocks(), rate_hz, scratch)

    def like(self, blocks: Iterable[Floats]) -> "Sound":
        return Sound(blocks, self.rate_hz, self._scratch)

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    @cached_property
    def power(self) -> float:
        """The mean square, over all channels."""
        return sum(map(energy, self.blocks())) / (self.frames * self.channels)

    @cached_property
    def variance(self) -> float:
        """The power without any DC offset, which nobody hears."""
        sums = sum(np.ones(len(block), np.float32) @ block for block in self.blocks())
        offsets = np.asarray(sums / self.frames, np.float32)
        return sum(energy(block - offsets) for block in self.blocks()) / (self.frames * self.channels)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        lows, highs = zip(*((block.min(), block.max()) for block in self.blocks()), strict=True)
        return float(min(lows)), float(max(highs))

    @property
    def peak(self) -> float:
        return max(map(abs, self.extremes))

    def spans(self, frames: int | None = None) -> Iterator[tuple[int, int]]:
        frames = frames or BLOCK_SAMPLES // self.channels
        return ((start, min(start + frames, self.frames)) for start in range(0, self.frames, frames))

    def blocks(self) -> Iterator[Floats]:
        return (self.read(start, stop) for start, stop in self.spans())

    def read(self, start: int, stop: int) -> Floats:
        """Silence lies beyond both ends. The result must not be changed."""
        first, last = max(0, start), min(self.frames, stop)
        if (first, last) != (start, stop):
            padded = np.zeros((stop - start, self.channels), np.float32)
            if first < last:
                padded[first - start : last - start] = self.read(first, last)
            return padded
        if self._file is None:
            return self._samples[start:stop]
        frame_bytes = self.channels * np.dtype(np.float32).itemsize
        with self._reading:
            self._file.seek(start * frame_bytes)
            raw = self._file.read((stop - start) * frame_bytes)
        return np.frombuffer(raw, np.float32).reshape(-1, self.channels)

    def _spill(self, blocks: Iterable[Floats]) -> None:
        self.frames = 0
        try:
            self._file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115 (closed with the sound)
            weakref.finalize(self, self._file.close)
            for block in blocks:
                self._file.write(np.ascontiguousarray(block, np.float32).data)
                self.frames += len(block)
            self._file.flush()
        except OSError as error:
            folder = self._scratch or tempfile.gettempdir()
            raise RecordingError(f"cannot keep a working copy in {folder}: {cause_of(error)}") from None

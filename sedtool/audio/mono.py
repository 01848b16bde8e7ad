"""From a recording's own channels and rate to one channel at a chosen rate."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soxr

from sedtool.audio.decode import open_audio
from sedtool.audio.mixing import mix
from sedtool.audio.offset import without_offset
from sedtool.audio.stream import BLOCK_SAMPLES, Stream, energy, regroup
from sedtool.errors import RecordingError
from sedtool.records import Floats

_LEAST_HEARD_SHARE = 0.05  # of the power; white noise at 384 kHz leaves 0.08 under 16 kHz


class Mono:
    """Iterates over a stream as mono blocks at `rate_hz`. `channel` counts from 1; None mixes them."""

    def __init__(
        self,
        stream: Stream,
        rate_hz: int,
        channel: int | None = None,
        *,
        remove_offset: bool = False,
    ) -> None:
        if channel is not None and channel > stream.channels:
            raise RecordingError(f"there is no channel {channel}: the recording has {stream.channels}")
        self._stream, self._rate_hz, self._channel = stream, rate_hz, channel
        self._remove_offset = remove_offset
        self._frames = 0
        self._energy_in = self._energy_out = 0.0

    @property
    def duration_s(self) -> float:
        """How much has been decoded so far."""
        return self._frames / self._stream.rate_hz

    @property
    def is_mostly_lost(self) -> bool:
        """Once all is read: whether nearly all the energy lay above what `rate_hz` can hold."""
        kept = self._energy_out * self._stream.rate_hz / self._rate_hz
        return kept < _LEAST_HEARD_SHARE * self._energy_in

    @property
    def highest_hz(self) -> int:
        return min(self._stream.rate_hz, self._rate_hz) // 2

    @property
    def warnings(self) -> tuple[str, ...]:
        """Once all is read: the stream's own, and whether a model would hear any of it."""
        highest_khz = self.highest_hz / 1000
        lost = f"nearly all of its energy is above {highest_khz:g} kHz, which the model does not hear"
        return (*self._stream.warnings, *([lost] if self.is_mostly_lost else []))

    def __iter__(self) -> Iterator[Floats]:
        for block in resample(self._one_channel(), self._stream.rate_hz, self._rate_hz):
            self._energy_out += energy(block)
            yield block

    def _one_channel(self) -> Iterator[Floats]:
        blocks, rate_hz, channels = self._stream.blocks, self._stream.rate_hz, self._stream.channels
        if (channel := self._channel) is not None:
            blocks, channels = (block[:, channel - 1 : channel] for block in blocks), 1
        if self._remove_offset:
            blocks = without_offset(blocks, rate_hz, channels)
        for block in mix(blocks, rate_hz, channels) if channels > 1 else map(np.ravel, blocks):
            self._frames += len(block)
            self._energy_in += energy(block)
            yield block


def load_mono(path: Path, rate_hz: int = 32_000, channel: int | None = None) -> Floats:
    """A whole recording in memory."""
    with open_audio(path) as stream:
        return np.concatenate(list(Mono(stream, rate_hz, channel)))


def resample(blocks: Iterable[Floats], from_hz: int, to_hz: int) -> Iterator[Floats]:
    """The samples of librosa's default resampling, down to its rounding the length up."""
    if from_hz == to_hz:
        yield from blocks
        return
    resampler = soxr.ResampleStream(from_hz, to_hz, 1, quality="HQ")
    piece_frames = BLOCK_SAMPLES * min(from_hz, to_hz) // to_hz  # a low rate must not swell the blocks
    frames_in = frames_out = 0
    for piece, last in regroup(blocks, piece_frames):
        resampled = resampler.resample_chunk(piece, last=last)
        frames_in += len(piece)
        frames_out += len(resampled)
        yield resampled
    yield np.zeros(max(0, -(-frames_in * to_hz // from_hz) - frames_out), np.float32)

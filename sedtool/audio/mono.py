"""From a recording's own channels and rate to one channel at a chosen rate."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soxr

from sedtool.audio.decode import open_audio
from sedtool.audio.stream import BLOCK_SAMPLES, Stream, regroup
from sedtool.errors import RecordingError
from sedtool.grid import RATE_HZ
from sedtool.records import Floats

_SLICE_S = 0.25
_FADE_S = 0.01
_OPPOSED_CORRELATION = -0.5
_FAINT_POWER_RATIO = 0.01


class Mono:
    """Iterates over a stream as mono blocks at `rate_hz`. `channel` counts from 1; None mixes them."""

    def __init__(self, stream: Stream, rate_hz: int = RATE_HZ, channel: int | None = None) -> None:
        if channel is not None and channel > stream.channels:
            raise RecordingError(f"there is no channel {channel}: the recording has {stream.channels}")
        self._stream, self._rate_hz, self._channel = stream, rate_hz, channel
        self._frames = 0

    @property
    def duration_s(self) -> float:
        """How much has been decoded so far."""
        return self._frames / self._stream.rate_hz

    def __iter__(self) -> Iterator[Floats]:
        return resample(self._one_channel(), self._stream.rate_hz, self._rate_hz)

    def _one_channel(self) -> Iterator[Floats]:
        if self._channel is None and self._stream.channels > 1:
            blocks = _mix(self._stream)
        else:
            blocks = (np.ascontiguousarray(b[:, (self._channel or 1) - 1]) for b in self._stream.blocks)
        for block in blocks:
            self._frames += len(block)
            yield block


def load_mono(path: Path, rate_hz: int = RATE_HZ, channel: int | None = None) -> Floats:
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


def _mix(stream: Stream) -> Iterator[Floats]:
    slice_frames = round(_SLICE_S * stream.rate_hz)
    fade = np.linspace(1, 0, round(_FADE_S * stream.rate_hz), dtype=np.float32)
    slices = max(1, BLOCK_SAMPLES // (slice_frames * stream.channels))
    previous: Floats | None = None
    for block, _ in regroup(stream.blocks, slices * slice_frames):
        padded = np.zeros((stream.channels, -(-len(block) // slice_frames) * slice_frames), np.float32)
        padded[:, : len(block)] = block.T
        sliced = padded.reshape(stream.channels, -1, slice_frames)
        weights = _channel_weights(sliced)
        mixed = np.einsum("cs,csf->sf", weights, sliced)
        # Fade from the slice before, or a change of weights would click.
        before = np.column_stack([weights[:, 0] if previous is None else previous, weights[:, :-1]])
        mixed[:, : len(fade)] += fade * np.einsum("cs,csf->sf", before - weights, sliced[..., : len(fade)])
        previous = weights[:, -1]
        yield mixed.reshape(-1)[: len(block)]


def _channel_weights(sliced: Floats) -> Floats:
    """The plain mean, except where that would lose a sound. Channels x slices.

    A channel in opposite phase to the loudest would cancel it, so it is left out. Idle channels of a
    multitrack recorder would dilute it, so they do not count in the divisor.
    """
    power = np.einsum("csf,csf->cs", sliced, sliced).astype(np.float64)
    # The first of the loud channels leads, or two equals in opposite phase would keep changing places.
    leader = (power >= power.max(axis=0) / 2).argmax(axis=0), np.arange(sliced.shape[1])
    likeness = np.einsum("csf,sf->cs", sliced, sliced[leader])
    kept = likeness >= _OPPOSED_CORRELATION * np.sqrt(power * power[leader])
    active = power >= _FAINT_POWER_RATIO * power[leader]
    kept |= ~active
    divisor = np.maximum((kept & active).sum(axis=0), np.minimum(kept.sum(axis=0), 2))
    return np.asarray(kept / divisor, np.float32)

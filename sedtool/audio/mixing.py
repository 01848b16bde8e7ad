"""Mixing channels into one without losing a sound."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from sedtool.audio.stream import BLOCK_SAMPLES, regroup
from sedtool.records import Floats

_SLICE_S = 0.25
_FADE_S = 0.01
_OPPOSED_CORRELATION = -0.5
# Neither -1 nor 0, which would lose what the channels share or what this one alone holds.
_OPPOSED_WEIGHT = -0.5
_FAINT_POWER_RATIO = 0.01
_HIGHEST_HUM_HZ = 250
_LEAST_SOUND_SHARE = 1e-6  # of a slice's power; less than this above the hum is its leakage or rounding


def mix(blocks: Iterable[Floats], rate_hz: int, channels: int) -> Iterator[Floats]:
    slice_frames = round(_SLICE_S * rate_hz)
    fade = np.linspace(1, 0, round(_FADE_S * rate_hz), dtype=np.float32)
    slices = max(1, BLOCK_SAMPLES // (slice_frames * channels))
    previous: Floats | None = None
    for block, _ in regroup(blocks, slices * slice_frames):
        padded = np.empty((channels, -(-len(block) // slice_frames) * slice_frames), np.float32)
        padded[:, : len(block)], padded[:, len(block) :] = block.T, block[-1:].T
        sliced = padded.reshape(channels, -1, slice_frames)
        weights = _channel_weights(sliced, rate_hz)
        mixed = np.einsum("cs,csf->sf", weights, sliced)
        # Fade from the slice before, or a change of weights would click.
        before = np.column_stack([weights[:, 0] if previous is None else previous, weights[:, :-1]])
        mixed[:, : len(fade)] += fade * np.einsum("cs,csf->sf", before - weights, sliced[..., : len(fade)])
        previous = weights[:, -1]
        yield mixed.reshape(-1)[: len(block)]


def _channel_weights(sliced: Floats, rate_hz: int) -> Floats:
    """Channels x slices: the plain mean, except where that would lose a sound.

    A channel in opposite phase to the loudest would cancel it. Idle channels of a multitrack recorder would
    dilute it, so they do not count in the divisor.
    """
    opposed, active = _compare(sliced)
    # Differences between samples show a sound under louder hum. Spectra are slow, so they only confirm.
    suspects = (opposed | _compare(np.diff(sliced[..., :: max(1, rate_hz // 8000)], n=2))[0]).any(axis=0)
    if suspects.any():
        tapered = sliced[:, suspects] * np.hanning(sliced.shape[2]).astype(np.float32)
        first_bin = round(min(_HIGHEST_HUM_HZ, rate_hz / 8) * _SLICE_S)
        above_hum = np.ascontiguousarray(np.fft.rfft(tapered, norm="ortho")[..., first_bin:]).view(np.float32)
        is_sound = _power(above_hum) > _LEAST_SOUND_SHARE * _power(tapered)
        opposed[:, suspects] = _compare(above_hum)[0] & is_sound
    weights = np.where(opposed, _OPPOSED_WEIGHT, 1)
    divisor = np.maximum(
        (np.abs(weights) * (active | opposed)).sum(axis=0), np.where(opposed.any(axis=0), 1, 2)
    )
    return np.asarray(weights / divisor, np.float32)


def _compare(sliced: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each channel and slice, whether it is opposed to the leading channel, and whether it is active."""
    power = _power(sliced)
    # The first of the loud channels leads, or two equals in opposite phase would keep changing places.
    leader = (power >= power.max(axis=0) / 2).argmax(axis=0), np.arange(sliced.shape[1])
    likeness = np.einsum("csf,sf->cs", sliced, sliced[leader])
    active = power >= _FAINT_POWER_RATIO * power[leader]
    return active & (likeness < _OPPOSED_CORRELATION * np.sqrt(power * power[leader])), active


def _power(sliced: Floats) -> NDArray[np.float64]:
    return np.asarray(np.vecdot(sliced, sliced), np.float64)

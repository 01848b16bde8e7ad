"""Reverberation and band limiting, by FFT convolution. Neither moves a sound in time.

Not with scipy.signal: importing it took 0.75 s, against 0.3 s for a whole `noise` of a short recording, and
its oaconvolve took 2.4 times as long as `convolved`.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from sedtool.audio.sound import Sound, energy
from sedtool.audio.stream import BLOCK_SAMPLES
from sedtool.degradations.sources import load_source
from sedtool.errors import RecordingError, SedtoolError
from sedtool.records import Floats

LONGEST_RESPONSE_S = 30
_MOST_TAPS = 1 << 23  # over all channels
_SHORT_FFT = 1 << 14
# At this RT60 the tail has as much energy as the direct sound. In a given room, that grows with the RT60.
_EQUAL_ENERGY_RT60_S = 0.3
_TAIL_DB = 75
_DIRECT_SHARE = 0.5  # of the peak: a reflection can be louder than the direct sound
_DIRECT_S = 0.001
_TRANSITION_HZ = 20
_KAISER_BETA, _KAISER_CYCLES = 7.86, 5.02  # for a stop band 80 dB down


def convolved(sound: Sound, taps: Floats, centre: int) -> Iterator[Floats]:
    """By overlap-save. Tap number `centre` has no delay."""
    if len(taps) * sound.channels > _MOST_TAPS:
        raise RecordingError(
            f"a filter of {len(taps) / sound.rate_hz:.1f} s is too long for {sound.channels} channels at "
            f"{sound.rate_hz:,} Hz; split the channels or resample it"
        )
    size = 1 << (len(taps) + min(sound.frames, max(len(taps), _SHORT_FFT)) - 1).bit_length()
    step = size - len(taps) + 1
    # Without a norm, NumPy works in float64 and takes several times as long.
    response = np.fft.rfft(taps * size, size, norm="forward")
    # It is also much faster on several pieces at once.
    for start, stop in sound.spans(step * max(1, BLOCK_SAMPLES // (size * sound.channels))):
        first, count = start + centre - len(taps) + 1, -(-(stop - start) // step)
        samples = sound.read(first, first + (count - 1) * step + size)
        spectra = np.fft.rfft(sliding_window_view(samples, size, axis=0)[::step], norm="ortho")
        spectra *= response
        filtered = np.fft.irfft(spectra, size, norm="ortho")[..., len(taps) - 1 :]
        yield np.asarray(filtered.transpose(0, 2, 1).reshape(-1, sound.channels)[: stop - start], np.float32)


def room_response(rt60_s: float, rate_hz: int, rng: Generator) -> Floats:
    """A direct sound, then noise that dies away. Its energy is 1, so the level stays about the same."""
    frames = np.arange(round(rt60_s * rate_hz * _TAIL_DB / 60), dtype=np.float32)
    decay = np.exp(frames * np.float32(-3 * np.log(10) / (rt60_s * rate_hz)))
    tail = np.copysign(decay, rng.random(len(decay), np.float32) - np.float32(0.5))
    taps = np.append(np.float32(1), tail * (rt60_s / _EQUAL_ENERGY_RT60_S / energy(tail)) ** 0.5)
    return np.asarray(taps / energy(taps) ** 0.5, np.float32)


def recorded_response(path: Path, rate_hz: int) -> tuple[Floats, int]:
    """The taps, with an energy of 1, and which of them is the direct sound."""
    source = load_source(path, rate_hz)
    if source.duration_s > LONGEST_RESPONSE_S:
        raise SedtoolError(
            f"{path} is longer than {LONGEST_RESPONSE_S} s, the limit for an impulse response; trim it"
        )
    taps = source.read(0, source.frames)[:, 0]
    arrival = int((np.abs(taps) >= _DIRECT_SHARE * source.peak).argmax())
    reach = max(1, round(_DIRECT_S * rate_hz))
    direct = arrival + int(np.abs(taps[arrival : arrival + reach]).argmax())
    first = max(0, direct - reach)  # anything earlier would sound before the onsets
    return taps[first:] / energy(taps[first:]) ** 0.5, direct - first


@lru_cache(maxsize=16)
def band_taps(low_hz: float, high_hz: float | None, rate_hz: int) -> Floats:
    """A symmetric windowed sinc, 6 dB down at the edges."""
    top_hz = rate_hz / 2
    if low_hz >= top_hz:
        raise RecordingError(f"it holds nothing above {top_hz:g} Hz; give a lower --low")
    high_hz = min(high_hz or top_hz, top_hz)
    transition_hz = max(1, min(_TRANSITION_HZ, (high_hz - low_hz) / 2, (low_hz or high_hz) / 2))
    reach = round(_KAISER_CYCLES * rate_hz / transition_hz / 2)
    times_s = np.arange(-reach, reach + 1) / rate_hz
    ideal = (high_hz * np.sinc(2 * high_hz * times_s) - low_hz * np.sinc(2 * low_hz * times_s)) / top_hz
    return np.asarray(ideal * np.kaiser(len(ideal), _KAISER_BETA), np.float32)

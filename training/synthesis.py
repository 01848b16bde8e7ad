"""Synthetic sounds: more of the labels that have few recordings, and their look-alikes."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, signal

from sedtool.models.catalogue import MODELS

RATE_HZ = MODELS["starter"].rate_hz
Wave = NDArray[np.floating]
Synthesiser = Callable[[Generator], Wave]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng: Generator, length: int, knots: int) -> Wave:
    """A random line through `knots` standard normal values."""
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.normal(size=knots))


def coloured_noise(rng: Generator, duration_s: float, ripple_db: float = 4.0) -> Wave:
    """Noise of unit power, between white and brown, with random resonances."""
    length = round(duration_s * RATE_HZ)
    padded = fft.next_fast_len(length, real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(padded, 1 / RATE_HZ), log_uniform(rng, 10, 200)))
    ripple = np.interp(octaves, np.linspace(4, 14, 16), rng.normal(0, ripple_db, 16))
    gain = 10 ** ((ripple - rng.uniform(0, 6.5) * octaves) / 20)
    noise = fft.irfft(fft.rfft(rng.normal(size=padded)) * gain, padded)[:length]
    return noise / noise.std()


def reverberate(rng: Generator, wave: Wave) -> Wave:
    """The sound as a microphone hears it somewhere in a room, at the same length."""
    decay_s = rng.uniform(0.15, 0.9)
    time = _times(decay_s)
    response = coloured_noise(rng, decay_s, ripple_db=2.0)
    response = signal.lfilter([1, -0.95], [1], response) * 10 ** (-3 * time / decay_s)
    response /= np.linalg.norm(response)
    response[0] += 10 ** (rng.uniform(-10, 10) / 20)
    return signal.fftconvolve(wave, response)[: len(wave)]


def _times(duration_s: float) -> Wave:
    return np.arange(round(duration_s * RATE_HZ)) / RATE_HZ


def _tone(rng: Generator, pitch_hz: Wave, harmonics: int, rolloff: float) -> Wave:
    phase = (2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ % (2 * np.pi)).astype(np.float32)
    below_nyquist = int(RATE_HZ / 2 / pitch_hz.max())
    wave = np.zeros_like(phase)
    for number in range(1, min(harmonics, below_nyquist) + 1):
        wave += rng.lognormal(0, 0.6) / number**rolloff * np.sin(number * phase)
    return wave


def _strike(rng: Generator, modes_hz: Wave, decay_s: float) -> Wave:
    """A struck object: damped modes, the higher ones dying first, and a burst of contact noise."""
    time = _times(min(6 * decay_s + 0.01, 5.0)).astype(np.float32)
    wave = rng.normal(size=len(time)) * np.exp(-time / log_uniform(rng, 0.0005, 0.006))
    wave *= log_uniform(rng, 0.05, 2)
    for mode in modes_hz[modes_hz < RATE_HZ / 2].tolist():
        decay = float(decay_s * rng.uniform(0.5, 1.2) * (modes_hz.min() / mode) ** 0.4)
        wave += rng.lognormal(0, 0.8) * np.sin(2 * np.pi * mode * time) * np.exp(-time / decay)
    return wave


def _modes(rng: Generator, low_hz: float, high_hz: float, count: int) -> Wave:
    return np.geomspace(low_hz, high_hz, count) * rng.lognormal(0, 0.15, count)


def _sequence(rng: Generator, strikes: list[Wave], onsets_s: Wave, duration_s: float, spread: float) -> Wave:
    wave = np.zeros(round(duration_s * RATE_HZ))
    for index, onset_s in enumerate(onsets_s[onsets_s < duration_s]):
        strike = strikes[index % len(strikes)]
        room = wave[round(onset_s * RATE_HZ) :][: len(strike)]
        room += rng.lognormal(0, spread) * strike[: len(room)]
    return wave


def siren(rng: Generator) -> Wave:
    time = _times(5)
    period_s, shape = [
        (rng.uniform(2.5, 9), "wail"),
        (rng.uniform(2.5, 9), "wail"),
        (rng.uniform(0.2, 0.5), "yelp"),
        (rng.uniform(0.9, 2), "two-tone"),
    ][rng.integers(4)]
    phase = 2 * np.pi * (time / period_s + rng.random())
    if shape == "two-tone":
        pitch = rng.uniform(380, 750) * np.where(np.sin(phase) > 0, rng.uniform(1.2, 1.4), 1)
    else:
        sweep = np.sin(np.pi / 2 * (signal.sawtooth(phase, rng.uniform(0.3, 0.6)) + 1) / 2)
        pitch = rng.uniform(400, 750) * (1 + rng.uniform(0.6, 1.4) * sweep)
    wave = _tone(rng, pitch, 10, rng.uniform(0.8, 2.5))
    return reverberate(rng, wave * np.exp(0.3 * wander(rng, len(time), 10)))


def car_horn(rng: Generator) -> Wave:
    time = _times(log_uniform(rng, 0.4, 3))
    pitch = rng.uniform(300, 480) * (1 - 0.06 * np.exp(-time / 0.02))
    pitch *= 1 + 0.002 * wander(rng, len(time), 40)
    rolloff = rng.uniform(0.3, 1.1)
    wave = _tone(rng, pitch, 30, rolloff)
    wave += rng.integers(2) * _tone(rng, pitch * rng.uniform(1.17, 1.27), 30, rolloff)
    return reverberate(rng, np.pad(wave, (0, RATE_HZ // 2)))


def church_bell(rng: Generator) -> Wave:
    # Hum, prime, tierce, quint, nominal and the upper partials of a tuned bell.
    partials = np.array([0.5, 1, 1.2, 1.5, 2, 2.5, 2.67, 3, 4, 5.33, 6.67, 8])
    prime_hz = rng.uniform(180, 600)
    bells = [
        _strike(rng, prime_hz * 1.12**step * partials * rng.lognormal(0, 0.015, 12), 1.5)
        for step in rng.permutation(6)[: rng.integers(1, 5)]
    ]
    gaps_s = rng.uniform(1, 2.5) / len(bells) * rng.lognormal(0, 0.1, 30)
    return reverberate(rng, _sequence(rng, bells, np.cumsum(gaps_s) - gaps_s[0], 5, 0.2))


def clock(rng: Generator) -> Wave:
    modes = _modes(rng, log_uniform(rng, 400, 2500), 11000, 20)
    decay_s = log_uniform(rng, 0.006, 0.04)
    tick_and_tock = [_strike(rng, modes * shift, decay_s) for shift in (1, rng.uniform(0.85, 1))]
    onsets_s = np.arange(30) * rng.choice([0.2, 0.25, 0.4, 0.5, 0.5, 0.7, 1.0])
    wave = _sequence(rng, tick_and_tock, onsets_s, 5, 0.08)
    return reverberate(rng, wave) + 0.1 * wave.std() * coloured_noise(rng, 5)


def helicopter(rng: Generator) -> Wave:
    time = _times(5)
    blade_hz = rng.uniform(9, 28)
    chop = np.exp(-(time * blade_hz % 1) * rng.uniform(3, 9))
    wave = coloured_noise(rng, 5) * chop * rng.uniform(2, 6) + coloured_noise(rng, 5)
    tail_rotor = _tone(rng, np.full(len(time), blade_hz * rng.uniform(4, 6)), 12, 1)
    turbine = _tone(rng, np.full(len(time), rng.uniform(3000, 8000)), 2, 1)
    wave += rng.uniform(0, 0.5) * tail_rotor + rng.uniform(0, 0.08) * turbine
    return wave * np.exp(0.2 * wander(rng, len(time), 4))


def knocks(rng: Generator) -> Wave:
    modes = _modes(rng, log_uniform(rng, 60, 400), log_uniform(rng, 900, 6000), 20)
    knock = _strike(rng, modes, log_uniform(rng, 0.01, 0.12))
    onsets_s = np.cumsum(rng.uniform(0.12, 0.3) * rng.lognormal(0, 0.1, rng.integers(1, 7)))
    return reverberate(rng, _sequence(rng, [knock], onsets_s, onsets_s[-1] + 0.6, 0.25))


def clatter(rng: Generator) -> Wave:
    """Irregular small impacts, from dull keys on a keyboard to jingling metal."""
    low_hz, decay_s = log_uniform(rng, 200, 6000), log_uniform(rng, 0.003, 0.05)
    strikes = [_strike(rng, _modes(rng, low_hz, 15000, 12), decay_s) for _ in range(7)]
    onsets_s = np.cumsum(rng.exponential(log_uniform(rng, 0.015, 0.2), 200))
    return reverberate(rng, _sequence(rng, strikes, onsets_s, rng.uniform(1, 4), 0.7))


def scrape(rng: Generator) -> Wave:
    """Friction: paper, cloth, something sliding, a breath of air."""
    duration_s = log_uniform(rng, 0.3, 2.5)
    wave = coloured_noise(rng, duration_s, ripple_db=7.0)
    wave = signal.lfilter([1, -rng.choice([0, 0.9])], [1], wave)
    grain = rng.uniform(0, 1) * wander(rng, len(wave), round(duration_s * rng.uniform(20, 200)))
    wave *= np.exp(grain + 0.8 * wander(rng, len(wave), 6)) * signal.windows.tukey(len(wave), 0.4)
    return reverberate(rng, np.pad(wave, (0, RATE_HZ // 3)))


def beeper(rng: Generator) -> Wave:
    """Electronic ringers and alarms: a few pitches in turn, switched on and off."""
    time = _times(rng.uniform(1, 4))
    pitches = log_uniform(rng, 400, 3000) * 2 ** rng.uniform(-0.4, 0.4, rng.choice([1, 2, 2, 3, 8]))
    note = (time * log_uniform(rng, 5, 40)).astype(int) % len(pitches)
    wave = _tone(rng, pitches[note], rng.integers(1, 12), rng.uniform(0.3, 2))
    return reverberate(rng, wave * (time / log_uniform(rng, 0.15, 3) % 1 < rng.uniform(0.4, 1)))


def bell_ringer(rng: Generator) -> Wave:
    """A clapper rattling between small gongs, as in an old telephone or alarm clock."""
    low_hz, decay_s = rng.uniform(700, 2500), rng.uniform(0.1, 0.5)
    gongs = [_strike(rng, _modes(rng, low_hz, 12000, 7), decay_s) for _ in range(2)]
    onsets_s = np.arange(0, rng.uniform(0.5, 2.5), 1 / rng.uniform(15, 45))
    return reverberate(rng, _sequence(rng, gongs, onsets_s, onsets_s[-1] + 1, 0.2))


def chime(rng: Generator) -> Wave:
    """Doorbells, notifications, cups and cutlery: a few ringing notes, simpler than a church bell's."""
    pitch_hz, decay_s = log_uniform(rng, 250, 3500), log_uniform(rng, 0.05, 0.5)
    count = rng.integers(1, 6)
    partials = np.arange(1.0, count + 1) ** rng.choice([1, rng.uniform(1.2, 1.7)])
    notes = [_strike(rng, pitch_hz * 2 ** (step / 12) * partials, decay_s) for step in rng.integers(-6, 7, 4)]
    onsets_s = np.arange(rng.integers(1, 7)) * log_uniform(rng, 0.08, 0.5)
    return reverberate(rng, _sequence(rng, notes, onsets_s, onsets_s[-1] + 4 * decay_s + 0.2, 0.2))


def machine(rng: Generator) -> Wave:
    """Fans, motors and vehicles: swelling noise with hums and slowly gliding whines."""
    length = 10 * RATE_HZ
    wave = coloured_noise(rng, 10, ripple_db=6.0)
    wave += coloured_noise(rng, 10, ripple_db=8.0) * np.exp(wander(rng, length, 5) - 1)
    for _ in range(rng.integers(4)):
        glide = np.exp(rng.choice([0.002, 0.02, 0.2]) * wander(rng, length, 3))
        whine = _tone(rng, log_uniform(rng, 50, 3000) * glide, rng.integers(1, 8), 1)
        wave += log_uniform(rng, 0.03, 0.6) * whine * np.exp(0.5 * wander(rng, length, 12))
    return wave * np.exp(0.4 * wander(rng, length, 4))


def steady_noise(rng: Generator) -> Wave:
    return coloured_noise(rng, 10, ripple_db=rng.choice([0.0, 3.0]))

"""Noises made of separate sounds at random times: clicks, and short everyday bursts."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sedtool.audio.sound import Sound, energy
from sedtool.degradations.sources import load_source
from sedtool.records import Floats

CLICKS_PER_SECOND = 10.0
BURSTS_PER_SECOND = 1.0

_CLICK_DECAY_S = 0.0001
_LONGEST_BURST_S = 1.0
_LEAD_S = 0.1  # of a recorded burst, before its peak
_EDGE_S = 0.005
_LEVEL_SPREAD_DB = 10


def scattered(
    like: Sound, rng: Generator, per_second: float, make: Callable[[int, Generator], Floats]
) -> Iterator[Floats]:
    """The same on every channel. The count is fixed, and at least one, so that there is always a noise."""
    total = max(1, round(per_second * like.duration_s))
    carried = np.zeros(0, np.float32)
    for start, stop in like.spans():
        count = rng.binomial(total, (stop - start) / (like.frames - start))
        total -= count
        track = np.zeros(stop - start + round(_LONGEST_BURST_S * like.rate_hz), np.float32)
        track[: len(carried)] = carried
        for place in rng.integers(stop - start, size=count):
            burst = make(like.rate_hz, rng)
            level = rng.choice((-1, 1)) * 10 ** (rng.uniform(-_LEVEL_SPREAD_DB, 0) / 20)
            track[place : place + len(burst)] += burst * np.float32(level / (energy(burst) or 1) ** 0.5)
        carried = track[stop - start :]
        yield np.repeat(track[: stop - start, None], like.channels, axis=1)


def click(rate_hz: int, rng: Generator) -> Floats:
    decay_s = _CLICK_DECAY_S * rng.uniform(0.2, 1)
    return np.asarray(np.exp(-_times_s(8 * decay_s, rate_hz) / decay_s), np.float32)


def everyday(rate_hz: int, rng: Generator) -> Floats:
    """A knock, a clink, a beep or a rustle."""
    kind = rng.choice(("knock", "clink", "beep", "rustle"))
    duration_s = rng.uniform(0.08, 0.4)
    times_s = _times_s(duration_s, rate_hz)
    if kind == "rustle":
        swell = np.sin(np.pi / duration_s * times_s) ** 2
        return np.asarray(rng.standard_normal(len(times_s), np.float32) * swell, np.float32)
    low_hz, high_hz, tones = {"knock": (80, 900, 5), "clink": (1500, 7000, 3), "beep": (700, 3000, 1)}[kind]
    tones_hz = rng.uniform(low_hz, high_hz, (tones, 1)) * min(1, 0.45 * rate_hz / high_hz)
    ringing = np.sin((2 * np.pi * tones_hz).astype(np.float32) * times_s).sum(axis=0)
    if kind == "beep":
        return _softened(ringing, rate_hz)
    return np.asarray(ringing * np.exp(-7 / duration_s * times_s), np.float32)


@lru_cache(maxsize=256)
def recorded(path: Path, rate_hz: int) -> Floats:
    """The second of a recording that holds its peak."""
    source = load_source(path, rate_hz)
    start, stop = max(source.spans(), key=lambda span: float(np.abs(source.read(*span)).max()))
    first = max(0, start + int(np.abs(source.read(start, stop)).argmax()) - round(_LEAD_S * rate_hz))
    last = min(source.frames, first + round(_LONGEST_BURST_S * rate_hz))
    return _softened(source.read(first, last)[:, 0], rate_hz)


def _times_s(duration_s: float, rate_hz: int) -> Floats:
    return np.arange(1 + int(duration_s * rate_hz), dtype=np.float32) / np.float32(rate_hz)


def _softened(burst: Floats, rate_hz: int) -> Floats:
    rising = np.arange(1, len(burst) + 1, dtype=np.float32) / np.float32(_EDGE_S * rate_hz)
    return np.asarray(burst * np.minimum(1, np.minimum(rising, rising[::-1])), np.float32)

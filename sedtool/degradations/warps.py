"""Smooth random changes of a recording's level or speed."""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np
import soxr
from numpy.random import Generator

from sedtool.audio.sound import Sound
from sedtool.degradations.noises import first_frames
from sedtool.records import Floats

_KNOTS = 4
_LEAST_FACTOR = 0.1  # a curve that reached zero would flip the wave, or stop time
_GRID_POINTS = 1025
_STEERS = 256  # changes of speed, at the least
_STEADY_FRAMES = (16, 4096)  # the least and the most between two of them


def random_knots(sigma: float, rng: Generator) -> list[float]:
    return [round(float(knot), 6) for knot in rng.normal(1, sigma, _KNOTS)]


def curve(knots: list[float], shares: Floats) -> Floats:
    """The cubic spline at these shares of the length. Through four knots it is a single cubic."""
    cubic = np.polyfit(np.linspace(0, 1, _KNOTS), knots, 3).astype(np.float32)
    return np.asarray(np.maximum(np.polyval(cubic, shares), _LEAST_FACTOR))


def magnitude_warped(sound: Sound, knots: list[float]) -> Iterator[Floats]:
    for start, stop in sound.spans():
        shares = (np.arange(stop - start, dtype=np.float32) + start) / np.float32(max(1, sound.frames - 1))
        yield sound.read(start, stop) * curve(knots, shares)[:, None]


class TimeWarp:
    """Plays a sound at a changing speed, as a tape would, so that it still ends at the same time."""

    def __init__(self, sound: Sound, knots: list[float]) -> None:
        self._sound = sound
        self._new_s = np.linspace(0, sound.duration_s, _GRID_POINTS)
        middles = (np.arange(_GRID_POINTS - 1, dtype=np.float32) + 0.5) / (_GRID_POINTS - 1)
        travelled = np.append(0, np.cumsum(curve(knots, middles), dtype=np.float64))
        self._old_s = travelled * (sound.duration_s / travelled[-1])

    def new_time_s(self, old_s: float) -> float:
        return float(np.interp(old_s, self._old_s, self._new_s))

    def blocks(self) -> Iterator[Floats]:
        return first_frames(self._resampled(), self._sound.frames)

    def _resampled(self) -> Iterator[Floats]:
        sound = self._sound
        speeds = np.diff(self._old_s) / np.diff(self._new_s)
        slowest, fastest = speeds.min() / 1.5, speeds.max() * 1.5
        resampler = soxr.ResampleStream(fastest, 1, sound.channels, vr=True)
        steady = int(np.clip(sound.frames // _STEERS, *_STEADY_FRAMES))
        silence = np.zeros((steady, sound.channels), np.float32)
        made, used, speed = 0, 0.0, speeds[0]
        for piece in chain((sound.read(*span) for span in sound.spans(steady)), repeat(silence)):
            # Aim at a point ahead on the curve, so that the errors of steady steps do not add up.
            ahead = max(1, min(round(1.5 * steady / speed), sound.frames - made))
            goal = np.interp((made + ahead) / sound.rate_hz, self._new_s, self._old_s) * sound.rate_hz
            speed = min(max((goal - used) / ahead, slowest), fastest)
            resampler.set_io_ratio(speed, 1)
            block = resampler.resample_chunk(np.ascontiguousarray(piece))
            made += len(block)
            used += len(block) * speed
            yield block

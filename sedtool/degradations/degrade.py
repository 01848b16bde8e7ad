"""Applying a degradation. The seed and the samples alone fix the result."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from math import log10
from typing import Any

import numpy as np
from numpy.random import Generator

from sedtool.audio.sound import Sound
from sedtool.audio.stream import energy
from sedtool.degradations import bursts, filters, noises, warps
from sedtool.degradations.degradation import KINDS, NOISES, Degradation
from sedtool.degradations.sources import load_source, pick
from sedtool.errors import RecordingError
from sedtool.records import Floats

FULL_SCALE = 1 - 2**-15  # the most that a 16-bit file holds


def degrade_samples(samples: Floats, rate_hz: int, degradation: Degradation, seed: int = 0) -> Floats:
    """For mono samples in memory, such as `degrade_samples(x, 32_000, Degradation(("pink",), snr_db=10))`.

    Raises RecordingError for silence.
    """
    return Degrader(Sound([samples[:, None]], rate_hz), seed)(degradation).mono()


@dataclass
class Degraded:
    """`sound` times `scale` is the result. `steps` records what was done, in order."""

    sound: Sound
    scale: float = 1.0
    steps: list[dict[str, Any]] = field(default_factory=list)
    achieved_snr_db: float | None = None  # of the last noise added
    time_warps: list[warps.TimeWarp] = field(default_factory=list)

    def blocks(self) -> Iterator[Floats]:
        return self.sound.blocks() if self.scale == 1 else (b * self.scale for b in self.sound.blocks())

    def mono(self) -> Floats:
        samples = self.sound.read(0, self.sound.frames)[:, 0]
        return samples if self.scale == 1 else samples * self.scale

    def new_time_s(self, old_s: float) -> float:
        """Where a moment of the clean recording now lies."""
        for warp in self.time_warps:
            old_s = warp.new_time_s(old_s)
        return old_s


class Degrader:
    """Degrades one recording in any number of ways. Only the strength differs between strengths."""

    def __init__(self, clean: Sound, seed: int) -> None:
        if clean.extremes[0] == clean.extremes[1] or not clean.power:
            raise RecordingError("it is silent, so there is nothing to degrade or to set a noise's level by")
        self._clean, self._seed = clean, seed
        self._checksum = 0
        for block in clean.blocks():
            self._checksum = zlib.crc32(np.ascontiguousarray(block).data, self._checksum)
        self._last_noise: tuple[object, Sound, list[dict[str, Any]]] | None = None

    def __call__(self, degradation: Degradation) -> Degraded:
        result = Degraded(self._clean)
        for is_noise, run in groupby(enumerate(degradation.kinds), lambda step: step[1] in NOISES):
            if is_noise:
                self._add_noise(result, tuple(run), degradation)
            else:
                for place, kind in run:
                    _transform(result, kind, degradation, self._rng(place, kind))
        result.scale = min(1.0, FULL_SCALE / (result.sound.peak or 1))
        return result

    def _rng(self, place: int, kind: str) -> Generator:
        return np.random.default_rng([self._checksum, place, KINDS.index(kind), self._seed])

    def _add_noise(self, result: Degraded, run: tuple[tuple[int, str], ...], how: Degradation) -> None:
        signal = result.sound
        # A sweep asks for one noise at several levels in a row.
        key = (run, how.per_second, how.backgrounds, how.bursts)
        if not self._last_noise or self._last_noise[0] != key:
            made = [_noise(signal, kind, how, self._rng(place, kind)) for place, kind in run]
            self._last_noise = key, _evenly_mixed([noise for noise, _ in made]), [step for _, step in made]
        _, noise, steps = self._last_noise
        if not signal.variance:
            raise RecordingError("the kinds before the noise leave it silent; make them milder")
        gain = np.float32((signal.variance / noise.power) ** 0.5 * 10 ** (-how.snr_db / 20))
        added = 0.0

        def mixed() -> Iterator[Floats]:
            nonlocal added
            for clean, block in zip(signal.blocks(), noise.blocks(), strict=True):
                mix = block * gain
                mix += clean
                added += energy(mix - clean)
                yield mix

        result.sound = signal.like(mixed())
        if not added:
            raise RecordingError("it is too faint for a noise that far below it; give a lower --snr")
        result.achieved_snr_db = 10 * log10(signal.variance * signal.frames * signal.channels / added)
        result.steps += [{**step, "snr_db": round(how.snr_db + 10 * log10(len(run)), 3)} for step in steps]


def _noise(like: Sound, kind: str, how: Degradation, rng: Generator) -> tuple[Sound, dict[str, Any]]:
    step: dict[str, Any] = {"kind": kind}
    if kind == "background":
        step["source"] = str(path := pick(how.backgrounds, rng))
        blocks = noises.looped(like, rng, load_source(path, like.rate_hz))
    elif kind == "impulse":
        step["per_second"] = how.per_second or bursts.CLICKS_PER_SECOND
        blocks = bursts.scattered(like, rng, step["per_second"], bursts.click)
    elif kind == "transient":
        step |= {"per_second": how.per_second or bursts.BURSTS_PER_SECOND, "sources": []}

        def recorded(rate_hz: int, rng: Generator) -> Floats:
            if str(path := pick(how.bursts, rng)) not in step["sources"]:
                step["sources"].append(str(path))
            return bursts.recorded(path, rate_hz)

        blocks = bursts.scattered(like, rng, step["per_second"], recorded if how.bursts else bursts.everyday)
    else:
        blocks = _STEADY_NOISES[kind](like, rng)
    noise = like.like(blocks)
    if not noise.power:
        raise RecordingError(f"the {step.get('source', kind)} noise is silent here; try another --seed")
    return noise, step


_STEADY_NOISES: dict[str, Callable[[Sound, Generator], Iterator[Floats]]] = {
    "white": noises.uniform,
    "gaussian": noises.gaussian,
    "pink": partial(noises.coloured, exponent=1),
    "brown": partial(noises.coloured, exponent=2),
}


def _evenly_mixed(parts: list[Sound]) -> Sound:
    if len(parts) == 1:
        return parts[0]
    return parts[0].like(
        np.sum([part.read(*span) / part.power**0.5 for part in parts], axis=0) for span in parts[0].spans()
    )


def _transform(result: Degraded, kind: str, how: Degradation, rng: Generator) -> None:
    sound = result.sound
    step: dict[str, Any]
    if kind == "gain":
        step = {"gain_db": how.gain_db}
        blocks: Iterator[Floats] = (block * 10 ** (how.gain_db / 20) for block in sound.blocks())
    elif kind == "bandpass":
        step = dict(zip(("low_hz", "high_hz"), how.band_hz, strict=True))
        taps = filters.band_taps(*how.band_hz, sound.rate_hz)
        blocks = filters.convolved(sound, taps, len(taps) // 2)
    elif kind == "reverb" and how.impulse_responses:
        step = {"impulse_response": str(path := pick(how.impulse_responses, rng))}
        blocks = filters.convolved(sound, *filters.recorded_response(path, sound.rate_hz))
    elif kind == "reverb":
        step = {"rt60_s": how.rt60_s}
        blocks = filters.convolved(sound, filters.room_response(how.rt60_s, sound.rate_hz, rng), 0)
    else:
        step = {"sigma": how.sigma, "knots": warps.random_knots(how.sigma, rng)}
        if kind == "time-warp":
            result.time_warps.append(warps.TimeWarp(sound, step["knots"]))
            blocks = result.time_warps[-1].blocks()
        else:
            blocks = warps.magnitude_warped(sound, step["knots"])
    result.sound = sound.like(blocks)
    result.steps.append({"kind": kind, **step})

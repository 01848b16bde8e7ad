"""Random scenes with known times. Sounds are added as mel power, which is far cheaper than as samples."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sedtool.models.starter import BANDS, FRONT_END, SPEC
from sedtool.records import Floats
from training.bank import Source
from training.sources import BACKGROUND, MUSIC, OTHER, SPEECH
from training.synthesis import RATE_HZ, log_uniform, wander

SCENE_FRAMES = 768
EVENT_LABELS = [label for label in SPEC.labels if label not in (SPEECH, MUSIC)]
_ROLE_SHARES = {OTHER: 0.38, SPEECH: 0.11, MUSIC: 0.05} | dict.fromkeys(
    EVENT_LABELS, 0.46 / len(EVENT_LABELS)
)

# An event lasts while it is within this much of its own peak, short pauses included.
_EVENT_RANGE_DB, _EVENT_PAUSE_S = 25, 0.3
_SPEECH_RANGE_DB, _SPEECH_PAUSE_S = 30, 0.7

_BIN_HZ = np.fft.rfftfreq(SPEC.fft_samples, 1 / RATE_HZ)
_FILTERS = FRONT_END.filters.numpy()
_BAND_HZ = _BIN_HZ @ _FILTERS / _FILTERS.sum(axis=0)
_EMPHASIS = np.abs(1 - FRONT_END.preemphasis * np.exp(2j * np.pi * _BAND_HZ / RATE_HZ)) ** 2
# Mel power times this is the mean square of the samples.
_TO_MEAN_SQUARE = (2 / (_EMPHASIS * SPEC.fft_samples * float(FRONT_END.window.square().sum()))).astype(
    np.float32
)


@dataclass(frozen=True)
class Scene:
    mel_power: Floats  # frames x bands
    present: Floats  # frames x labels, 0 or 1
    known: Floats  # the same shape: 0 where `present` may be wrong


class Mixer:
    def __init__(self, bank: Iterable[Source], rng: Generator) -> None:
        self._rng = rng
        self._pools: dict[str, list[Source]] = defaultdict(list)
        for source in bank:
            self._pools[source.role].append(source)
        self._odds = {role: np.cumsum(_shares(role, pool)) for role, pool in self._pools.items()}
        # Two sounds in one band reinforce or cancel each other, the more so the fewer bins the band has.
        depth = 2 / np.sqrt(np.maximum(_FILTERS.sum(axis=0) / 1.5, 1))
        phases = rng.uniform(0, np.pi, (8 * SCENE_FRAMES, BANDS))
        self._interference = (0.98 * depth * np.cos(phases)).astype(np.float32)

    def scene(self) -> Scene:
        rng = self._rng
        shape = (SCENE_FRAMES, len(SPEC.labels))
        scene = Scene(self._background(), np.zeros(shape, np.float32), np.ones(shape, np.float32))
        snr_db = rng.uniform(7, 19) if rng.random() < 0.75 else rng.uniform(19, 50)
        count = rng.choice([1, 2, 3, 4], p=[0.08, 0.32, 0.38, 0.22])
        for role in rng.choice(list(_ROLE_SHARES), count, p=list(_ROLE_SHARES.values())):
            # Were machines only ever in the background, any noise that starts would be a helicopter.
            source = self._pick(BACKGROUND if role == OTHER and rng.random() < 0.08 else role)
            self._add(scene, source, snr_db + rng.uniform(-7, 6))
        scene.mel_power[:] *= self._microphone() * _gain(rng.uniform(-58, -14)) / mean_square(scene.mel_power)
        return scene

    def _pick(self, role: str) -> Source:
        odds = self._odds[role]
        return self._pools[role][np.searchsorted(odds, self._rng.uniform(0, odds[-1]))]

    def _take(self, source: Source) -> Floats:
        return source.takes[self._rng.integers(len(source.takes))].numpy()

    def _background(self) -> Floats:
        take = self._take(self._pick(BACKGROUND))
        frames = (self._rng.integers(len(take)) + np.arange(SCENE_FRAMES)) % len(take)
        power = take[frames] * self._colour(4) + np.float32(1e-12)
        if self._rng.random() < 0.3:  # traffic and trains come and go, and are not thunder
            swell_db = 5 * wander(self._rng, SCENE_FRAMES, self._rng.integers(2, 6))
            power *= (10 ** (swell_db / 10)).astype(np.float32)[:, None]
        return power / mean_square(power)

    def _add(self, scene: Scene, source: Source, snr_db: float) -> None:
        rng = self._rng
        power, active = self._sound(source)
        power = power * self._colour(4)
        if source.role in EVENT_LABELS and active.all() and rng.random() < 0.3:
            power = self._blend(power, self._sound(self._pick(source.role))[0])
        if rng.random() < 0.5:
            reach = 12 if source.role == OTHER else 3  # an unknown sound stays unknown at any pitch
            power = power[:, np.clip(np.arange(BANDS) + rng.integers(-reach, reach + 1), 0, BANDS - 1)]
        power *= _gain(snr_db) / (mean_square(power[active]) + 1e-20)
        overhang = len(power) // 5  # recordings also start and stop in the middle of sounds
        start = rng.integers(-overhang, max(SCENE_FRAMES - len(power), 0) + overhang + 1)
        inside = slice(max(0, -start), SCENE_FRAMES - start)
        power, active = power[inside], active[inside]
        span = slice(max(0, start), max(0, start) + len(power))

        interference = self._interference[rng.integers(7 * SCENE_FRAMES) :][: len(power)]
        scene.mel_power[span] += power + np.sqrt(scene.mel_power[span]) * np.sqrt(power) * interference
        if source.role in SPEC.labels:
            scene.present[span, SPEC.labels.index(source.role)][active] = 1
        for label in source.doubted:
            scene.known[span, SPEC.labels.index(label)] = 0

    def _sound(self, source: Source) -> tuple[Floats, np.ndarray]:
        """A piece of a source, and in which of its frames the sound is going on."""
        rng, power = self._rng, self._take(source)
        if source.role == MUSIC:
            power = self._crop(power, rng.uniform(3, 10))
            return power, np.ones(len(power), bool)
        if source.role == SPEECH:
            power = self._crop(power, min(log_uniform(rng, 0.5, 16), 9))
            return power, _activity(power, _SPEECH_RANGE_DB, _SPEECH_PAUSE_S)
        if source.role == OTHER and len(power) * SPEC.frame_s < 1 and rng.random() < 0.5:
            power = self._repeat(power)
        power = power[np.arange(0, len(power), log_uniform(rng, 0.8, 1.25)).astype(int)]
        # One event cut out of its recording, or else the recording with its pauses and echoes.
        if rng.random() < (0.4 if source.role == OTHER else 0.75):
            runs = _runs(_activity(power, _EVENT_RANGE_DB, _EVENT_PAUSE_S))
            lengths = np.array([run.stop - run.start for run in runs]) ** 2
            power = self._crop(
                power[runs[rng.choice(len(runs), p=lengths / lengths.sum())]], rng.uniform(1.5, 5)
            )
            return power, np.ones(len(power), bool)
        power = self._crop(power, 6)
        return power, _activity(power, _EVENT_RANGE_DB, _EVENT_PAUSE_S if source.role != "Tick-tock" else 1.2)

    def _crop(self, power: Floats, duration_s: float) -> Floats:
        frames = round(duration_s / SPEC.frame_s)
        return power[self._rng.integers(max(0, len(power) - frames) + 1) :][:frames]

    def _blend(self, power: Floats, other: Floats) -> Floats:
        """Two sounds of one label make a third, which is harder to learn by heart."""
        other = other[: len(power)]
        gain = _gain(self._rng.uniform(-8, 2)) * mean_square(power) / (mean_square(other) + 1e-20)
        return power + np.pad(other * gain, ((0, len(power) - len(other)), (0, 0)))

    def _repeat(self, power: Floats) -> Floats:
        """Typing, steps and hammering: uneven in time and strength, which a clock is not."""
        rng = self._rng
        onsets = np.cumsum(rng.gamma(2, log_uniform(rng, 4, 20), rng.integers(2, 14))).astype(int)
        repeated = np.zeros((onsets[-1] + len(power), BANDS), np.float32)
        for onset in onsets:
            repeated[onset : onset + len(power)] += power * self._colour(4)
        return repeated

    def _colour(self, spread_db: float) -> Floats:
        rng = self._rng
        curve = rng.normal() * np.linspace(-1, 1, BANDS) + wander(rng, BANDS, rng.integers(3, 20))
        return (10 ** (spread_db * curve / 10)).astype(np.float32)

    def _microphone(self) -> Floats:
        """Much audio has been through a low sample rate, and some has no bass."""
        rng = self._rng
        top_hz = rng.choice([3800, 7700, 10500, RATE_HZ], p=[0.04, 0.2, 0.06, 0.7])
        bass = 1 / (1 + (log_uniform(rng, 40, 300) / _BAND_HZ) ** 4) if rng.random() < 0.25 else 1
        return (bass / (1 + (_BAND_HZ / top_hz) ** 80)).astype(np.float32)


def mean_square(mel_power: Floats) -> float:
    return float((mel_power @ _TO_MEAN_SQUARE).mean())


def _gain(level_db: float) -> float:
    return float(10 ** (level_db / 10))


def _shares(role: str, pool: list[Source]) -> Floats:
    """How often each source is drawn: synthesis has a fixed share, and no package crowds out the rest."""
    origins = ["clips" if source.origin.startswith("fold") else source.origin for source in pool]
    _, groups, sizes = np.unique(origins, return_inverse=True, return_counts=True)
    shares = np.sqrt(sizes[groups]) / sizes[groups]
    if role in EVENT_LABELS:
        shares = np.ones(len(pool))
    fixed = {OTHER: {"synthesis": 0.3}, BACKGROUND: {"synthesis": 0.45, "clips": 0.35}}.get(
        role, {"synthesis": 0.2}
    )
    masks = {origin: np.equal(origins, origin) for origin in fixed if origin in origins}
    free = ~np.any([np.zeros(len(pool), bool), *masks.values()], axis=0)
    shares *= (1 - sum(fixed[origin] for origin in masks)) / shares[free].sum()
    for origin, mask in masks.items():
        shares[mask] = fixed[origin] / mask.sum()
    return shares


def _activity(mel_power: Floats, range_db: float, pause_s: float) -> np.ndarray:
    level = mel_power @ _TO_MEAN_SQUARE
    loud = np.flatnonzero(level >= level.max() * _gain(-range_db))
    active = np.zeros(len(level), bool)
    for run in np.split(loud, np.flatnonzero(np.diff(loud) * SPEC.frame_s > pause_s) + 1):
        active[run[0] : run[-1] + 1] = True
    return active


def _runs(active: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]

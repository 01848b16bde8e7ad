"""Training examples: excerpts that are warped, coloured and mixed as mel power, with their targets."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator

from sedtool.audio.sound import Sound
from sedtool.degradations.noises import coloured
from sedtool.degradations.warps import curve, random_knots
from sedtool.learning.pieces import Piece
from sedtool.models.frontend import MelFrontEnd
from sedtool.records import FRAME_S, Event, Floats

_Choice = TypeVar("_Choice")

# A target's rows. The first three are a learner's outputs.
WITHIN, ONSET, OFFSET, KNOWN = range(4)

# Chosen by cross-validation; see docs/training.md.
_AROUND_EXAMPLE, _MIXED, _NOISY, _NOISE_ALONE = 0.6, 0.5, 0.3, 0.02  # chances
_SPEED_SIGMA, _WARP_SIGMA, _SHIFT_SIGMA_BANDS = 0.1, 0.05, 1.0
_COLOUR_SIGMA_DB, _COLOUR_KNOTS = 4.0, 6
_GAIN_DB, _BALANCE_DB = 8.0, 6.0
_MOST_MATCHING_GAIN = 10.0
_EDGE_SHARE, _EDGE_FRAMES = 1 / 12, (0.8, 4.0)  # an edge's uncertainty, by its event's length
_NOISE_S = 10
_FAINTEST_POWER = 1e-6


class Mixture(NamedTuple):
    mel_power: Floats
    targets: Floats  # frames x 4 x labels
    tags: list[int]  # labels that are heard near the anchor, at times unknown
    anchor: int
    fold: int  # all of its sound is from this one


class Mixer:
    def __init__(
        self, pieces: Sequence[Piece], labels: Sequence[str], frames: int, noises: Sequence[Floats]
    ) -> None:
        self._frames, self._noises = frames, noises
        self._columns = {label: column for column, label in enumerate(labels)}
        self._everywhere = _Choices(pieces)
        self._in_fold = {
            fold: _Choices([p for p in pieces if p.fold == fold]) for fold in {p.fold for p in pieces}
        }

    def mixture(self, rng: Generator) -> Mixture:
        first = self._excerpt(*self._everywhere.draw(rng), rng)
        power, targets = first.mel_power, first.targets
        if rng.random() < _NOISE_ALONE:  # in case nothing else shows what the lack of a label is like
            targets = np.zeros_like(targets)
            targets[:, KNOWN] = 1
            return first._replace(mel_power=self._noise(power, rng), targets=targets, tags=[])
        if rng.random() < _MIXED:
            second = self._excerpt(*self._in_fold[first.fold].draw(rng), rng)
            gain = np.clip(
                _floor(power) / _floor(second.mel_power), 1 / _MOST_MATCHING_GAIN, _MOST_MATCHING_GAIN
            )
            gain *= _gain(_BALANCE_DB, rng)
            power = (power + second.mel_power * gain) / (1 + gain) ** 0.5
            is_known = np.minimum(targets[:, KNOWN], second.targets[:, KNOWN])
            targets = np.maximum(targets, second.targets)
            targets[:, KNOWN] = np.maximum(is_known, targets[:, WITHIN] > 0)
        if rng.random() < _NOISY:
            power = power + self._noise(power, rng)
        return first._replace(mel_power=(power * _gain(_GAIN_DB, rng)).astype(np.float32), targets=targets)

    def _excerpt(self, piece: Piece, anchor_s: float, rng: Generator) -> Mixture:
        """A piece that is too short repeats."""
        shares = np.linspace(0, 1, self._frames, dtype=np.float32)
        places = np.cumsum(
            curve(random_knots(_WARP_SIGMA, rng), shares) * np.exp(rng.normal(0, _SPEED_SIGMA))
        )
        length, start = len(piece.mel_power), anchor_s / FRAME_S - places[-1] * rng.uniform(0.25, 0.75)
        places += np.clip(start, 0, length - places[-1]) if places[-1] < length else start
        anchor, places = int(np.abs(places - anchor_s / FRAME_S).argmin()), places % length
        power = piece.mel_power[np.minimum(places.round().astype(np.intp), length - 1)]
        tags = [self._columns[label] for label in piece.truth.tags]
        return Mixture(recoloured(power, rng), self._targets(piece, places + 0.5), tags, anchor, piece.fold)

    def _targets(self, piece: Piece, places: Floats) -> Floats:
        def covered(onset_s: float, offset_s: float) -> Floats:
            inside: Floats = np.minimum(places - onset_s / FRAME_S, offset_s / FRAME_S - places)
            return (inside + 0.5).clip(0, 1)

        targets, truth = np.zeros((self._frames, 4, len(self._columns)), np.float32), piece.truth
        for span_s in truth.checked_s:
            targets[covered(*span_s) > 0, KNOWN] = 1
        targets[:, KNOWN, [self._columns[label] for label in truth.tags]] = 0
        for event in truth.unsure:
            if event.label in self._columns:
                targets[covered(event.onset_s, event.offset_s) > 0, KNOWN, self._columns[event.label]] = 0
        first_s, last_s = places.min() * FRAME_S, places.max() * FRAME_S
        for event in (e for e in truth.events if e.offset_s > first_s and e.onset_s < last_s):
            width = min(max(event.duration_s / FRAME_S * _EDGE_SHARE, _EDGE_FRAMES[0]), _EDGE_FRAMES[1])
            within = covered(event.onset_s, event.offset_s)
            edges = np.array([[event.onset_s / FRAME_S + 0.5], [event.offset_s / FRAME_S - 0.5]])
            rows, own = (
                [within, *np.exp(-0.5 * ((places - edges) / width) ** 2), within > 0],
                self._columns[event.label],
            )
            targets[:, :, own] = np.maximum(targets[:, :, own], np.transpose(rows))
        return targets

    def _noise(self, like: Floats, rng: Generator) -> Floats:
        """About as loud as the background of `like`."""
        noise = _one_of(self._noises, rng)
        noise = recoloured(
            noise[(start := rng.integers(len(noise) - self._frames)) : start + self._frames], rng
        )
        return noise * np.float32(_floor(like) / _floor(noise) * _gain(_BALANCE_DB, rng))


class _Choices:
    """Draws labels evenly, so that a rare one is seen as often as the rest."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces, self._by_label = pieces, defaultdict(list)
        for piece in pieces:
            for label in sorted(piece.truth.labels):
                self._by_label[label].append(piece)
        self._labels = list(self._by_label)

    def draw(self, rng: Generator) -> tuple[Piece, float]:
        """A piece and a time in it."""
        events: list[Event] = []
        piece = _one_of(self._pieces, rng)
        if self._labels and rng.random() < _AROUND_EXAMPLE:
            label = _one_of(self._labels, rng)
            piece = _one_of(self._by_label[label], rng)
            events = [event for event in piece.truth.events if event.label == label]
        if events:
            event = _one_of(events, rng)
            return piece, rng.uniform(event.onset_s, event.offset_s)
        if piece.truth.tags:  # the sound that was meant is likelier where something stands out
            power = piece.mel_power + _FAINTEST_POWER
            standing_out = np.cumsum(
                np.log(np.mean(power / np.median(power[::4], axis=0), axis=1)).clip(0.01) ** 2
            )
            return piece, float(np.searchsorted(standing_out, rng.random() * standing_out[-1])) * FRAME_S
        return piece, rng.uniform(*_one_of(piece.truth.checked_s or [(0, piece.duration_s)], rng))


def noise_powers(front_end: MelFrontEnd, rate_hz: int, rng: Generator) -> list[Floats]:
    """White, pink and brown."""
    like = Sound([np.zeros((_NOISE_S * rate_hz, 1), np.float32)], rate_hz)
    noises = (np.concatenate(list(coloured(like, rng, exponent)))[:, 0] for exponent in range(3))
    return [front_end(torch.from_numpy(noise)).cpu().numpy() for noise in noises]


def recoloured(mel_power: Floats, rng: Generator) -> Floats:
    """A little higher or lower, and through another microphone."""
    bands = np.arange(mel_power.shape[1])
    moved = (bands + rng.normal(0, _SHIFT_SIGMA_BANDS)).clip(0, bands[-1] - 1e-3)
    below, share = moved.astype(np.intp), moved % 1
    colour_db = np.interp(
        bands, np.linspace(0, bands[-1], _COLOUR_KNOTS), rng.normal(0, _COLOUR_SIGMA_DB, _COLOUR_KNOTS)
    )
    low, high = (10 ** (colour_db / 10) * [1 - share, share]).astype(np.float32)
    return np.asarray(mel_power.take(below, axis=1) * low + mel_power.take(below + 1, axis=1) * high)


def _one_of(choices: Sequence[_Choice], rng: Generator) -> _Choice:
    return choices[int(rng.integers(len(choices)))]


def _floor(mel_power: Floats) -> float:
    return float(np.exp(np.log(np.median(mel_power[::16], axis=0).clip(_FAINTEST_POWER)).mean()))


def _gain(most_db: float, rng: Generator) -> float:
    return float(10 ** (rng.uniform(-most_db, most_db) / 10))

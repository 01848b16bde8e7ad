"""Events as series of one length for a method to work on, and what it makes put back in their place."""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from sedtool.learning.pieces import Piece, Placed, events_by_label
from sedtool.learning.warping import stretched
from sedtool.records import Numbers

BAND = 4
_STEPS = 32
_MOST_EVENTS = 40  # of a label, to make more from
_MADE_IN_ALL, _MOST_MADE = 200, 40  # and for a label
_BESIDE_FRAMES = 256
_FAINTEST_POWER = 1e-5

Series: TypeAlias = dict[
    str, Numbers
]  # by label: events x steps x bands, as the log of power over the background


class Made(NamedTuple):
    label: str
    number: int  # of the event whose place it takes
    series: Numbers


def made_pieces(method: str, pieces: Sequence[Piece], rng: Generator) -> Iterator[Piece]:
    """Each is the surroundings of a real event, with a made one in its place."""
    events = events_by_label(pieces, _MOST_EVENTS, rng)
    series = {label: np.stack(list(map(_series, some))) for label, some in events.items()}
    count = min(_MOST_MADE, max(4, _MADE_IN_ALL // max(1, len(series))))
    for label, number, made in importlib.import_module(f"sedtool.learning.augment.{method}").make(
        series, count, rng
    ):
        piece, first, stop = events[label][number]
        start = max(0, first - _BESIDE_FRAMES)
        part = piece.part(start, min(stop + _BESIDE_FRAMES, len(piece.mel_power)))
        # As a change to the event, which so keeps the detail that its steps are too coarse for.
        mel_power = part.mel_power.copy()
        mel_power[first - start : stop - start] *= np.exp(
            stretched(made - series[label][number], stop - first)
        )
        yield replace(part, mel_power=mel_power)


def _series(event: Placed) -> Numbers:
    floor = np.median(event.piece.mel_power[::4], axis=0) + _FAINTEST_POWER
    return stretched(np.log1p(event.piece.mel_power[event.first : event.stop] / floor), _STEPS)

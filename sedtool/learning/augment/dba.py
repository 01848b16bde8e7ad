"""Weighted barycentres of an event and its nearest neighbours by DTW (Forestier et al. 2017)."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from sedtool.learning.augment.pieces import BAND, Made, Series
from sedtool.learning.warping import align, barycentre

_OWN_WEIGHT, _NEIGHBOUR_WEIGHT = 0.5, 0.15
_NEAREST, _CHOSEN = 5, 2


def make(series: Series, count: int, rng: Generator) -> Iterator[Made]:
    for label, events in series.items():
        for number in rng.integers(len(events), size=count if len(events) > 1 else 0).tolist():
            order = align(events, events[number], BAND).distances.argsort(kind="stable")
            others = order[order != number]
            chosen = rng.permutation(others[:_NEAREST])[:_CHOSEN]
            rest = (1 - _OWN_WEIGHT - _CHOSEN * _NEIGHBOUR_WEIGHT) / max(1, len(others) - _CHOSEN)
            weights = np.full(len(events), rest, np.float32)
            weights[chosen], weights[number] = _NEIGHBOUR_WEIGHT, _OWN_WEIGHT
            yield Made(label, number, barycentre(events, BAND, weights, start=events[number]))

"""An event with the timing of another: the one that best tells the labels apart (Iwana and Uchida 2020)."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from sedtool.learning.augment.pieces import BAND, Made, Series
from sedtool.learning.warping import align, warped
from sedtool.records import Numbers

_BATCH = 4  # events of the label, and as many of the others, among which a teacher is chosen


def make(series: Series, count: int, rng: Generator) -> Iterator[Made]:
    for label, events in series.items():
        strangers = [event for other, some in series.items() if other != label for event in some]
        for number in rng.integers(len(events), size=count if len(events) > 1 else 0).tolist():
            own = events[rng.permutation(np.delete(np.arange(len(events)), number))[:_BATCH]]
            others = [strangers[place] for place in rng.permutation(len(strangers))[:_BATCH]]
            student = events[number : number + 1]
            yield Made(label, number, warped(student, align(student, teacher(own, others), BAND).paths)[0])


def teacher(own: Numbers, others: list[Numbers]) -> Numbers:
    """The one of `own` whose mean distance to the others most exceeds that to its own kind."""
    batch = np.stack([*own, *others])
    pairs = align(np.tile(batch, (len(own), 1, 1)), np.repeat(own, len(batch), axis=0), BAND)
    to_own, to_others = np.split(pairs.distances.reshape(len(own), -1), [len(own)], axis=1)
    margins = to_others.sum(axis=1) / max(1, len(others)) - to_own.sum(axis=1) / max(1, len(own) - 1)
    return np.asarray(own[int(margins.argmax())])

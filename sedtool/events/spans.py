"""Where scores reach their thresholds, on the model's own time grid."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sedtool.events.hysteresis import Hysteresis
from sedtool.events.vocabulary import Source
from sedtool.records import Floats, Scores

TIME_DECIMALS = 6  # drops the noise of multiplying by a step, and still tells samples apart
CONFIDENCE_DECIMALS = 4
SLACK_S = 10**-TIME_DECIMALS / 2
_BATCH_SCORES = 1 << 19

_Value = TypeVar("_Value", bound=np.generic)


class Span(NamedTuple):
    label: int  # its place among the labels that were heard
    onset_s: float
    offset_s: float
    peak: float


class Curves:
    """The scores of the labels that were heard. Each label has one or more sources."""

    def __init__(
        self, scores: Scores, heard: Sequence[Sequence[Source]], smooth_s: float, hysteresis: Hysteresis
    ) -> None:
        self.scores, self._heard, self._hysteresis = scores, heard, hysteresis
        self._smooth_reach = smooth_reach(smooth_s, scores.step_s)

    def read(self, labels: Sequence[int], steps: slice) -> Floats:
        """Before and after hysteresis x labels x steps: the highest score among each label's sources."""
        unheld, values, _, firsts = self._of_sources(labels, steps)
        return np.stack([_highest(unheld, firsts), _highest(values, firsts)])

    def spans(self) -> Iterator[Span]:
        """Each held run, from its first score at the threshold to its last. Weaker ends are smear."""
        batch = max(1, _BATCH_SCORES // len(self.scores.values))
        for first in range(0, len(self._heard), batch):
            labels = range(len(self._heard))[first : first + batch]
            unheld, values, thresholds, firsts = self._of_sources(labels, slice(None))
            active = values >= thresholds
            # A closing step after each label keeps the labels' runs apart.
            strength = _closed(_highest(np.where(active, values, 0), firsts))
            edges = np.flatnonzero(np.diff(_closed(_highest(active, firsts)), prepend=False))
            peaks = np.maximum.reduceat(strength, edges[::2])
            reached = np.flatnonzero(_closed(_highest(unheld >= thresholds, firsts)))
            runs = np.searchsorted(reached, edges).reshape(-1, 2)
            for (low, high), peak in zip(runs.tolist(), peaks.tolist(), strict=True):
                if low < high:
                    start, stop = int(reached[low]), int(reached[high - 1]) + 1
                    row, step = divmod(start, values.shape[1] + 1)
                    yield Span(labels[row], self._time_s(step), self._time_s(step + stop - start), peak)

    def _time_s(self, step: int) -> float:
        return round(step * self.scores.step_s, TIME_DECIMALS)

    def _of_sources(self, labels: Sequence[int], steps: slice) -> tuple[Floats, Floats, Floats, list[int]]:
        """Sources x steps before and after hysteresis, their thresholds, and each label's first row."""
        sources = [source for label in labels for source in self._heard[label]]
        start, stop, _ = steps.indices(len(self.scores.values))
        first = max(0, start - (reach := self._smooth_reach + self._hysteresis.reach))
        values = self.scores.values[first : stop + reach, [source.column for source in sources]].T
        values, wanted = smoothed(values, self._smooth_reach), slice(start - first, stop - first)
        thresholds = np.array([source.threshold for source in sources], np.float32)[:, None]
        firsts = [0, *accumulate(len(self._heard[label]) for label in labels[:-1])]
        return values[:, wanted], self._hysteresis(values)[:, wanted], thresholds, firsts


def frames_of(start_s: float, end_s: float, scores: Scores) -> slice:
    """At least one of the levels' frames."""
    start = min(round(start_s / scores.frame_s), len(scores.levels) - 1)
    return slice(start, min(max(start + 1, round(end_s / scores.frame_s)), len(scores.levels)))


def _highest(rows: NDArray[_Value], firsts: list[int]) -> NDArray[_Value]:
    return rows if len(rows) == len(firsts) else np.maximum.reduceat(rows, firsts)


def _closed(rows: NDArray[_Value]) -> NDArray[_Value]:
    return np.concatenate([rows, np.zeros((len(rows), 1), rows.dtype)], axis=1).ravel()


def smooth_reach(smooth_s: float, step_s: float) -> int:
    return int(smooth_s / step_s / 2 + SLACK_S)


def smoothed(curves: Floats, reach: int) -> Floats:
    """A running median over the nearest odd number of steps. Unlike a mean, it leaves edges in place."""
    if not (reach := min(reach, curves.shape[1])):
        return curves
    from scipy.ndimage import median_filter

    return np.stack([median_filter(curve, 2 * reach + 1, mode="nearest") for curve in curves])

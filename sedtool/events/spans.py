"""Where scores reach their thresholds, on the model's own time grid."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sedtool.events.vocabulary import Source
from sedtool.models.spec import EventDefaults
from sedtool.records import Floats, Scores

TIME_DECIMALS = 6  # drops the noise of multiplying by a step, and still tells samples apart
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

    def __init__(self, scores: Scores, heard: Sequence[Sequence[Source]], smooth_s: float) -> None:
        self.scores, self._heard = scores, heard
        self._smooth_reach = int(smooth_s / scores.step_s / 2 + SLACK_S)

    def read(self, labels: Sequence[int], steps: slice) -> Floats:
        """Labels x steps: the highest score among each label's sources."""
        values, _, firsts = self._of_sources(labels, steps)
        return _highest(values, firsts)

    def spans(self, defaults: EventDefaults, hold_share: float) -> Iterator[Span]:
        """Hysteresis: a span needs the threshold, and lasts through dips to `hold_share` of it."""
        batch = max(1, _BATCH_SCORES // len(self.scores.values))
        for first in range(0, len(self._heard), batch):
            labels = range(len(self._heard))[first : first + batch]
            values, thresholds, firsts = self._of_sources(labels, slice(None))
            evidence = _running_mean(values, defaults.evidence_steps)
            active = evidence >= thresholds
            # A closing step after each label keeps the labels' runs apart.
            strength = _closed(_highest(np.where(active, evidence, 0), firsts))
            reached = np.flatnonzero(_closed(_highest(active, firsts)))
            if not len(reached):
                continue
            held = _highest(active | (values >= hold_share * thresholds), firsts)
            run_starts, run_stops = _runs(_closed(held), values.shape[1] + 1, defaults.pause_steps)
            runs = np.searchsorted(run_starts, reached, "right") - 1
            is_first = np.append(True, runs[1:] != runs[:-1])
            starts, stops, runs = reached[is_first], reached[np.roll(is_first, -1)] + 1, runs[is_first]
            peaks = np.maximum.reduceat(strength, starts)
            starts = np.maximum(starts - defaults.spread_steps, run_starts[runs])
            stops = np.minimum(stops + defaults.spread_steps, run_stops[runs])
            for start, stop, peak in zip(starts.tolist(), stops.tolist(), peaks.tolist(), strict=True):
                row, step = divmod(start, values.shape[1] + 1)
                yield Span(labels[row], self._time_s(step), self._time_s(step + stop - start), peak)

    def _time_s(self, step: int) -> float:
        return round(step * self.scores.step_s, TIME_DECIMALS)

    def _of_sources(self, labels: Sequence[int], steps: slice) -> tuple[Floats, Floats, list[int]]:
        """Sources x steps, their thresholds, and the row at which each label's sources start."""
        sources = [source for label in labels for source in self._heard[label]]
        values = self.scores.values[steps, [source.column for source in sources]].T
        thresholds = np.array([source.threshold for source in sources], np.float32)[:, None]
        firsts = [0, *accumulate(len(self._heard[label]) for label in labels[:-1])]
        return _smooth(values, self._smooth_reach), thresholds, firsts


def merge(spans: Iterable[Span], gap_s: float) -> list[Span]:
    """A label's spans become one where they overlap, touch, or are at most `gap_s` apart."""
    merged: list[Span] = []
    for span in sorted(spans):
        last = merged[-1] if merged else None
        if last and last.label == span.label and span.onset_s - last.offset_s <= gap_s + SLACK_S:
            merged[-1] = last._replace(
                offset_s=max(last.offset_s, span.offset_s), peak=max(last.peak, span.peak)
            )
        else:
            merged.append(span)
    return merged


def _runs(
    held: NDArray[np.bool_], row_steps: int, pause_steps: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and stops of the runs in rows that lie end to end, joined over short pauses within a row."""
    starts, stops = np.flatnonzero(np.diff(held, prepend=False)).reshape(-1, 2).T
    apart = (starts[1:] - stops[:-1] > pause_steps) | (starts[1:] // row_steps != stops[:-1] // row_steps)
    return starts[np.append(True, apart)], stops[np.append(apart, True)]


def _running_mean(curves: Floats, steps: int) -> Floats:
    if steps == 1:
        return curves
    padded = np.pad(curves, ((0, 0), (steps // 2,) * 2))
    return np.asarray(sum(padded[:, shift : shift + curves.shape[1]] for shift in range(steps)) / steps)


def _highest(rows: NDArray[_Value], firsts: list[int]) -> NDArray[_Value]:
    return rows if len(rows) == len(firsts) else np.maximum.reduceat(rows, firsts)


def _closed(rows: NDArray[_Value]) -> NDArray[_Value]:
    return np.concatenate([rows, np.zeros((len(rows), 1), rows.dtype)], axis=1).ravel()


def _smooth(curves: Floats, reach: int) -> Floats:
    """A running median over the nearest odd number of steps. Unlike a mean, it leaves edges in place."""
    if not (reach := min(reach, curves.shape[1])):
        return curves
    from scipy.ndimage import median_filter

    return np.stack([median_filter(curve, 2 * reach + 1, mode="nearest") for curve in curves])

"""Thresholding scores into events, and choosing which to keep."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sedtool.events.rule import EventRule
from sedtool.events.vocabulary import Source, choose_sources
from sedtool.records import Event, Floats, Scores

_TIME_DECIMALS = 6  # drops the noise of multiplying by a step, and still tells samples apart
_CONFIDENCE_DECIMALS = 4
_SLACK_S = 10**-_TIME_DECIMALS / 2


class EventFinder:
    """Checks the rule's label names when it is made, so that a mistake shows before a model loads."""

    def __init__(self, rule: EventRule, model_labels: tuple[str, ...], model_threshold: float) -> None:
        self.rule = rule
        self.sources = choose_sources(rule, model_labels, model_threshold)
        self.labels = tuple(dict.fromkeys(source.label for source in self.sources))
        self._columns = np.array([source.column for source in self.sources])
        self._thresholds = np.array([source.threshold for source in self.sources], np.float32)

    def __call__(self, scores: Scores) -> tuple[Event, ...]:
        """By onset, then offset, then label."""
        events = []
        for label, sources in self._heard(scores).items():
            found = list(self._label_events(label, sources, scores))
            if found and self.rule.keep == "top":
                found = [
                    max(found, key=lambda event: event.confidence * round(event.duration_s, _TIME_DECIMALS))
                ]
            events += found
        return tuple(sorted(events, key=lambda event: (event.onset_s, event.offset_s, event.label)))

    def _heard(self, scores: Scores) -> dict[str, list[Source]]:
        heard: dict[str, list[Source]] = {}
        for index in np.flatnonzero(scores.values.max(axis=0)[self._columns] >= self._thresholds):
            heard.setdefault(self.sources[index].label, []).append(self.sources[index])
        return heard

    def _label_events(self, label: str, sources: list[Source], scores: Scores) -> Iterator[Event]:
        curves = _smooth(
            scores.values[:, [source.column for source in sources]], self.rule.smooth_s, scores.step_s
        )
        active = curves >= np.array([source.threshold for source in sources], np.float32)
        strength = np.where(active, curves, 0).max(axis=1)
        starts, stops = _runs(np.logical_or.reduce(active, axis=1))
        if not len(starts):
            return
        apart = (starts[1:] - stops[:-1]) * scores.step_s > self.rule.merge_gap_s + _SLACK_S
        starts, stops = starts[np.append(True, apart)], stops[np.append(apart, True)]
        peaks = np.maximum.reduceat(strength, starts)
        for start, stop, peak in zip(starts.tolist(), stops.tolist(), peaks.tolist(), strict=True):
            onset_s = round(start * scores.step_s, _TIME_DECIMALS)
            offset_s = min(round(stop * scores.step_s, _TIME_DECIMALS), scores.duration_s)
            if offset_s > onset_s and offset_s - onset_s >= self.rule.min_duration_s - _SLACK_S:
                yield Event(label, onset_s, offset_s, round(peak, _CONFIDENCE_DECIMALS))


def _runs(active: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run starts and stops. Closing both ends pairs runs that touch the first or last step."""
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _smooth(curves: Floats, span_s: float, step_s: float) -> Floats:
    """A running median over the nearest odd number of steps. Unlike a mean, it leaves edges in place."""
    reach = min(int(span_s / step_s / 2 + _SLACK_S), len(curves))
    if not reach:
        return curves
    from scipy.ndimage import median_filter

    return np.column_stack([median_filter(curve, 2 * reach + 1, mode="nearest") for curve in curves.T])

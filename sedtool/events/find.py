"""From scores to events: whether a label is there, then where, then which events to keep."""

import numpy as np

from sedtool.audioset import NON_EVENTS
from sedtool.events.clutter import collapse, keep_strongest_labels, keep_top, narrower_labels
from sedtool.events.edges import sharpen
from sedtool.events.rule import EventRule
from sedtool.events.spans import SLACK_S, Curves, merge
from sedtool.events.vocabulary import Source, choose_sources
from sedtool.records import Event, Scores

_CONFIDENCE_DECIMALS = 4
_HOLD_SHARE = 0.5  # a dip that stays over this share of the threshold does not split an event


class EventFinder:
    """Checks the rule's label names when it is made, so that a mistake shows before a model loads."""

    def __init__(self, rule: EventRule, model_labels: tuple[str, ...], model_threshold: float) -> None:
        self.rule = rule
        self.sources = choose_sources(rule, model_labels, model_threshold)
        self.labels = tuple(dict.fromkeys(source.label for source in self.sources))
        self._columns = np.array([source.column for source in self.sources])
        self._thresholds = np.array([source.threshold for source in self.sources], np.float32)
        if not (rule.plain or rule.labels or rule.label_map):
            self._thresholds[[source.label in NON_EVENTS for source in self.sources]] = np.inf
        behind: dict[str, set[str]] = {}
        for source in self.sources if rule.collapse else ():
            behind.setdefault(source.label, set()).add(model_labels[source.column])
        self._narrower = narrower_labels(behind)

    def __call__(self, scores: Scores) -> tuple[Event, ...]:
        """By onset, then offset, then label."""
        events = self._every_event(scores)
        if self.rule.keep == "top":
            events = keep_top(events)
        if self.rule.collapse:
            events = collapse(events, self._narrower)
        if self.rule.max_labels:
            events = keep_strongest_labels(events, self.rule.max_labels)
        return tuple(sorted(events, key=lambda event: (event.onset_s, event.offset_s, event.label)))

    def _every_event(self, scores: Scores) -> list[Event]:
        heard = self._heard(scores)
        labels, curves = list(heard), Curves(scores, list(heard.values()), self.rule.smooth_s)
        spans = curves.spans(1) if self.rule.plain else sharpen(list(curves.spans(_HOLD_SHARE)), curves)
        events = []
        for label, onset_s, offset_s, peak in merge(spans, self.rule.merge_gap_s):
            offset_s = min(offset_s, scores.duration_s)
            if offset_s > onset_s and offset_s - onset_s >= self.rule.min_duration_s - SLACK_S:
                events.append(Event(labels[label], onset_s, offset_s, round(peak, _CONFIDENCE_DECIMALS)))
        return events

    def _heard(self, scores: Scores) -> dict[str, list[Source]]:
        heard: dict[str, list[Source]] = {}
        for index in np.flatnonzero(scores.values.max(axis=0)[self._columns] >= self._thresholds).tolist():
            heard.setdefault(self.sources[index].label, []).append(self.sources[index])
        return heard

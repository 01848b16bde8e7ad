"""From scores to events: whether a label is there, then where, then which events to keep."""

from dataclasses import replace

import numpy as np

from sedtool.audioset import NON_EVENTS
from sedtool.events.clutter import collapse, keep_strongest_labels, keep_top, narrower_labels
from sedtool.events.edges import sharpen
from sedtool.events.rule import EventRule
from sedtool.events.spans import SLACK_S, Curves, merge
from sedtool.events.vocabulary import Source, choose_sources
from sedtool.models.spec import EventDefaults
from sedtool.records import Event, Scores
from sedtool.store.identity import digest

_CONFIDENCE_DECIMALS = 4
_HOLD_SHARE = 0.5  # a dip that stays over this share of the threshold does not split an event


class EventFinder:
    """Checks the rule's label names when it is made, so that a mistake shows before a model loads."""

    def __init__(
        self,
        rule: EventRule,
        model_labels: tuple[str, ...],
        defaults: EventDefaults,
        *,
        sharpens: bool = True,
    ) -> None:
        self._sharpens = sharpens and not rule.plain
        self.rule, self._defaults = rule, EventDefaults(defaults.threshold) if rule.plain else defaults
        self.sources = choose_sources(rule, model_labels, defaults.threshold)
        self.labels = tuple(dict.fromkeys(source.label for source in self.sources))
        self._columns = np.array([source.column for source in self.sources])
        self._thresholds = np.array([source.threshold for source in self.sources], np.float32)
        if not (rule.plain or rule.labels or rule.label_map):
            self._thresholds[[source.label in NON_EVENTS for source in self.sources]] = np.inf
        behind: dict[str, set[str]] = {}
        for source in self.sources if rule.collapse else ():
            behind.setdefault(source.label, set()).add(model_labels[source.column])
        self._narrower = narrower_labels(behind)

    @property
    def identity(self) -> str:
        """The same for rules that find the same events, however their labels were spelled or ordered."""
        sources = zip(self.sources, self._thresholds.tolist(), strict=True)
        options = replace(self.rule, threshold=None, labels=(), exclude=(), label_map=()).changed_options()
        return digest(sorted((source.label, source.column, least) for source, least in sources), options)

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
        spans = list(curves.spans(self._defaults, 1 if self.rule.plain else _HOLD_SHARE))
        spans = sharpen(spans, curves) if self._sharpens else spans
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

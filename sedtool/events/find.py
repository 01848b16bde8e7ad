"""From scores to events: whether a label is there, where, under which name, and which events to keep."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from sedtool.audioset import NON_EVENTS
from sedtool.events.competition import Competition
from sedtool.events.edges import sharpen
from sedtool.events.hysteresis import Hysteresis
from sedtool.events.learned import learned_events, on_base_steps
from sedtool.events.ontology import Ontology
from sedtool.events.pauses import split
from sedtool.events.rule import EventRule
from sedtool.events.salience import is_digital_silence
from sedtool.events.selection import group_by_label, keep_top, merge, strongest_labels
from sedtool.events.spans import CONFIDENCE_DECIMALS, SLACK_S, Curves
from sedtool.events.vocabulary import Source, choose_sources
from sedtool.models.spec import EventDefaults
from sedtool.records import Event, Repeats, Scores
from sedtool.store.identity import digest

_Heard: TypeAlias = dict[str, list[Source]]  # the sources that reach their thresholds, by label


class Found(NamedTuple):
    events: tuple[Event, ...]  # by onset, then offset, then label
    repeats_left_out: int  # how many more `keep="all"` would give
    repeats: Repeats | None


class EventFinder:
    """Checks the rule's label names when it is made, so that a mistake shows before a model loads.

    Without `exact_times`, it finds the same asked-for labels, sooner.
    """

    def __init__(
        self,
        rule: EventRule,
        model_labels: tuple[str, ...],
        defaults: EventDefaults,
        *,
        exact_times: bool = True,
    ) -> None:
        self.rule, self._defaults = rule, defaults
        self._refines = exact_times and not rule.plain
        # Labels that the user asked for are never dropped.
        self._declutters = not (rule.plain or rule.labels or rule.label_map or defaults.learned)
        sources = choose_sources(rule, model_labels, defaults)
        self.sources = tuple(s for s in sources if not (self._declutters and s.label in NON_EVENTS))
        self._columns = np.array([source.column for source in self.sources], np.intp)
        self._thresholds = np.array([source.threshold for source in self.sources], np.float32)
        self._model_labels: dict[str, frozenset[str]] = {}
        for source in self.sources:
            names = self._model_labels.get(source.label, frozenset())
            left_to_base = defaults.learned[source.column].base_labels if defaults.learned else ()
            self._model_labels[source.label] = names.union(left_to_base or [model_labels[source.column]])
        self.labels = tuple(self._model_labels)
        self._ontology = Ontology(model_labels)
        self._compete: Competition | None = None
        if self._declutters or rule.collapse:
            thresholds = {source.label: source.threshold for source in self.sources}
            self._compete = Competition(
                self._ontology,
                self._model_labels,
                thresholds,
                is_tagger=defaults.is_tagger,
                relatives_only=not self._declutters,
            )

    @property
    def identity(self) -> str:
        """The same for rules that find the same events, however their labels were spelled or ordered."""
        rule = replace(self.rule, threshold=None, labels=(), exclude=(), label_map=(), keep=None)
        sources = sorted((source.label, source.column, source.threshold) for source in self.sources)
        return digest(sources, self._declutters, self.rule.keeps_top, rule.changed_options())

    def __call__(self, scores: Scores) -> tuple[Event, ...]:
        return self.find(scores).events

    def find(self, scores: Scores) -> Found:
        heard = self._heard(scores)
        learned: list[Event] = []
        if self._defaults.learned and not self.rule.plain:
            learned, heard = self._learned(scores, heard)
            scores = on_base_steps(scores, self._defaults.base_step_frames)
        bouts = self._bouts(scores, heard)
        bouts, every = self._split(bouts, scores, heard) if self._refines else (bouts, bouts)
        bouts, every = bouts + learned, every + learned
        kept = every
        if self.rule.keeps_top:
            kept = keep_top(bouts, (0, 0 if self.rule.plain else scores.duration_s))
        if self.rule.max_labels:
            labels = strongest_labels(kept, self.rule.max_labels)
            kept, every, bouts = ([e for e in some if e.label in labels] for some in (kept, every, bouts))
        ordered = sorted(kept, key=lambda event: (event.onset_s, event.offset_s, event.label))
        left_out = max(0, len(every) - len(kept))
        return Found(tuple(ordered), left_out, Repeats(tuple(bouts), tuple(every)) if left_out else None)

    def _learned(self, scores: Scores, heard: _Heard) -> tuple[list[Event], _Heard]:
        """A trained model's own events, and the sources that it leaves to its base."""
        events: list[Event] = []
        left: _Heard = {}
        for label, sources in heard.items():
            found = []
            for source in sources:
                if (rule := self._defaults.learned[source.column]).base_labels:
                    left.setdefault(label, []).append(source)
                else:
                    every = learned_events(label, scores, source.column, rule, self.rule.smooth_s)
                    found += [event for event in every if event.confidence >= source.threshold]
            # Repeats may touch, so they are joined only on request.
            events += merge(found, self.rule.merge_gap_s) if self.rule.merge_gap_s or sources[1:] else found
        return self._long_enough(events), left

    def _bouts(self, scores: Scores, heard: _Heard) -> list[Event]:
        """As the scores show them, in which quick repeats run together."""
        hysteresis = Hysteresis() if self.rule.plain else Hysteresis.of(self._defaults, scores.step_s)
        labels, curves = list(heard), Curves(scores, list(heard.values()), self.rule.smooth_s, hysteresis)
        spans = list(curves.spans())
        events = self._tidied(
            [
                Event(
                    labels[label],
                    onset_s,
                    min(offset_s, scores.duration_s),
                    round(peak, CONFIDENCE_DECIMALS),
                )
                for label, onset_s, offset_s, peak in (sharpen(spans, curves) if self._refines else spans)
                if onset_s < scores.duration_s
            ]
        )
        if self._refines:
            events = [
                e
                for e in events
                if self._model_labels[e.label] & NON_EVENTS or not is_digital_silence(e, scores)
            ]
        return self._compete(events, scores) if self._compete else events

    def _split(self, bouts: list[Event], scores: Scores, heard: _Heard) -> tuple[list[Event], list[Event]]:
        """The bouts without silence at their ends, and all their parts."""
        rhythms = {label: self._ontology.rhythm(self._model_labels[label]) for label in group_by_label(bouts)}
        found = [split(bout, scores, heard[bout.label], rhythms[bout.label]) for bout in bouts]
        parts = [part for _, some in found for part in some]
        if self.rule.merge_gap_s:  # repeats may touch, so they are joined only on request
            parts = merge(parts, self.rule.merge_gap_s)
        return self._long_enough([bout for bout, _ in found]), self._long_enough(parts)

    def _tidied(self, events: list[Event]) -> list[Event]:
        return self._long_enough(merge(events, self.rule.merge_gap_s))

    def _long_enough(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.duration_s >= self.rule.min_duration_s - SLACK_S]

    def _heard(self, scores: Scores) -> _Heard:
        heard: _Heard = {}
        for index in np.flatnonzero(scores.values.max(axis=0)[self._columns] >= self._thresholds).tolist():
            heard.setdefault(self.sources[index].label, []).append(self.sources[index])
        return heard

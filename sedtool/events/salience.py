"""Telling an event from a tagger's passing doubt about an unchanged background. See docs/accuracy.md."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from sedtool.events.selection import group_by_label
from sedtool.events.spans import frames_of
from sedtool.records import LEVEL_STEP_DB, Event, Floats, Scores
from sedtool.store.mapping import release_pages
from sedtool.store.spool import pieces

_TRUSTED = ("Speech", "Music")  # each is half of AudioSet, and is recognised even under louder sounds
_SURE_THRESHOLDS = 3.0
_LASTING_S, _LASTING_SHARE = 10.0, 0.5
_EDGE_S, _SMEAR_S, _SIDE_S, _AROUND_S = 0.3, 1.0, 3.0, 12.0
_LOUD_SHARE = 0.7  # of a stretch's frames lie under the level that counts
_RISING_BANDS = 8
_MOST_RISE_DB, _MOST_STEP_DB, _LEAST_SCORE_SHARE = 20, 15, 0.01

# What each sign counts for, and the least that they must add up to. Rounded from a logistic fit.
_PER_LOG_EVIDENCE, _PER_DB_OF_RISE, _PER_DB_OF_STEP, _PER_LOG_SCORE_AROUND = 2.3, 0.06, 0.075, -0.75
_LEAST_SALIENCE = 7.0


class Salience:
    """For one recording's events, under the model's own labels."""

    def __init__(self, events: Sequence[Event], scores: Scores) -> None:
        self._scores = scores
        self._by_label = group_by_label(sorted(events, key=lambda event: event.onset_s))

    def is_enough(self, event: Event, evidence: float, threshold: float) -> bool:
        """`evidence` is its confidence, with the support of related labels."""
        if event.label in _TRUSTED or event.confidence >= _SURE_THRESHOLDS * threshold:
            return True
        around_s = max(0, event.onset_s - _AROUND_S), min(event.offset_s + _AROUND_S, self._scores.duration_s)
        repeats = self._by_label[event.label]
        first = bisect_left(repeats, around_s[0], key=lambda other: other.offset_s)
        repeats = repeats[first : bisect_left(repeats, around_s[1], key=lambda other: other.onset_s)]
        # A steady sound cannot stand out from itself.
        heard_s = sum(other.duration_s for other in repeats)
        if heard_s >= min(_LASTING_S, _LASTING_SHARE * (around_s[1] - around_s[0])):
            return True
        score_share = self._score_between(repeats, *around_s) / threshold
        steps_db = self._step_db(event.onset_s, _EDGE_S) + self._step_db(event.offset_s, -_EDGE_S)
        salience = _PER_LOG_EVIDENCE * math.log(evidence / threshold) + _PER_DB_OF_STEP * steps_db
        salience += _PER_LOG_SCORE_AROUND * math.log(score_share + _LEAST_SCORE_SHARE)
        salience += _PER_DB_OF_RISE * self._rise_over_sides_db(event)
        release_pages(self._scores.levels)
        return salience >= _LEAST_SALIENCE

    def _rise_over_sides_db(self, event: Event) -> float:
        before_s = max(0, event.onset_s - _SIDE_S), event.onset_s
        after_s = event.offset_s, min(event.offset_s + _SIDE_S, self._scores.duration_s)
        sides = [
            self._loud_spectrum(start, end) for start, end in (before_s, after_s) if end - start >= _EDGE_S
        ]
        inside = self._loud_spectrum(event.onset_s, event.offset_s)
        return min(_rise_db(inside, np.max(sides, axis=0)), _MOST_RISE_DB) if sides else _MOST_RISE_DB

    def _loud_spectrum(self, start_s: float, end_s: float) -> Floats:
        levels = self._scores.levels[frames_of(start_s, end_s, self._scores)][::2]
        ranked = np.sort(levels, axis=0, kind="stable")
        return np.asarray(ranked[int(_LOUD_SHARE * (len(levels) - 1))], np.float32)

    def _step_db(self, edge_s: float, inward_s: float) -> float:
        spans_s = (sorted((edge_s, max(0.0, edge_s + reach_s))) for reach_s in (inward_s, -inward_s))
        frames = (frames_of(start_s, end_s, self._scores) for start_s, end_s in spans_s)
        inside, outside = (self._scores.levels[some].mean(axis=0, dtype=np.float32) for some in frames)
        return min(_rise_db(inside, outside), _MOST_STEP_DB)

    def _score_between(self, repeats: Sequence[Event], start_s: float, end_s: float) -> float:
        """A label's mean score in a stretch, away from its events."""
        step_s, column = self._scores.step_s, self._scores.labels.index(repeats[0].label)
        curve = self._scores.values[(first := int(start_s / step_s)) : math.ceil(end_s / step_s), column]
        times_s = (first + 0.5 + np.arange(len(curve))) * step_s
        is_away = np.ones(len(curve), bool)
        for event in repeats:
            is_away &= (times_s < event.onset_s - _SMEAR_S) | (times_s > event.offset_s + _SMEAR_S)
        return float(curve[is_away].mean()) if is_away.any() else 0.0


def _rise_db(spectrum: Floats, background: Floats) -> float:
    """In the bands that rise most."""
    return float(np.sort(spectrum - background)[-_RISING_BANDS:].mean()) * LEVEL_STEP_DB


def is_digital_silence(event: Event, scores: Scores) -> bool:
    """Models were never trained on it, and name it at random."""
    levels = scores.levels[frames_of(event.onset_s, event.offset_s, scores)]
    is_silent = not (levels[0].any() or any(piece.any() for piece in pieces(levels)))
    release_pages(levels)
    return is_silent

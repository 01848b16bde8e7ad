"""Counting the hits and false alarms on held-out pieces, for each rule and threshold that might be chosen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sedtool.events.learned import learned_events
from sedtool.events.selection import group_by_label
from sedtool.events.spans import SLACK_S
from sedtool.learning.folds import FOLDS
from sedtool.learning.held_out import HeldOut, Judge, finder_for
from sedtool.learning.pieces import Piece
from sedtool.learning.workers import Workers
from sedtool.models.card import TrainedLabel
from sedtool.models.spec import LearnedRule
from sedtool.quality.tuning import CANDIDATES
from sedtool.records import Event

LEAST_THRESHOLD = 0.1
_THRESHOLDS = [max(threshold, LEAST_THRESHOLD) for threshold in CANDIDATES]

CountArray = NDArray[np.float64]  # the last axis holds hits, predicted and reference


def count_held_out(
    untrained: Sequence[TrainedLabel],
    rules: Sequence[Sequence[LearnedRule]],
    pieces: Sequence[Piece],
    held_out: HeldOut,
    workers: Workers,
) -> tuple[CountArray, CountArray]:
    """Folds x rules x labels x thresholds for the learners, and labels for the base."""
    find_untrained = finder_for(untrained, held_out.listener.spec)
    shape = len(rules[0]), len(rules), len(CANDIDATES), 3

    def count(piece: Piece) -> tuple[CountArray, CountArray]:
        scores, base_scores = held_out.scores(piece.mel_power, piece.fold)
        by_base = group_by_label(find_untrained(base_scores))
        counts, of_base = np.zeros(shape), np.zeros((len(rules), 3))
        for number, (label, own) in enumerate(zip(held_out.labels, rules, strict=True)):
            tally = _Tally(Judge(piece, label), own[0].has_edges)
            of_base[number] = tally.counts(by_base[label], [0.0])[0]
            is_heard = scores.values[:, number].max() >= LEAST_THRESHOLD
            any_length = {replace(rule, shortest_s=0) for rule in own if is_heard}
            found = {rule: learned_events(label, scores, number, rule) for rule in any_length}
            for setting, rule in enumerate(own):
                events = found[replace(rule, shortest_s=0)] if is_heard else []
                long_enough = [event for event in events if event.duration_s > rule.shortest_s - SLACK_S]
                counts[setting, number] = tally.counts(long_enough, _THRESHOLDS)
        return counts * piece.weight, of_base * piece.weight

    counts, of_base = np.zeros((FOLDS, *shape)), np.zeros((len(rules), 3))
    judged = [piece for piece in pieces if piece.fold in held_out.learners]
    for piece, (some, some_of_base) in zip(judged, workers.map(count, judged, "checking"), strict=True):
        counts[piece.fold] += some
        of_base += some_of_base
    return counts, of_base


class _Tally:
    """Of events, or of pieces for a label that never has times."""

    def __init__(self, judge: Judge, is_timed: bool) -> None:
        self._judge, self._is_timed = judge, is_timed
        self._verdicts: dict[tuple[float, float], tuple[bool, bool]] = {}  # the settings find many alike

    def counts(self, events: Sequence[Event], thresholds: Sequence[float]) -> CountArray:
        counts = np.zeros((len(thresholds), 3))
        counts[:, 2] = len(self._judge.truths) if self._is_timed else self._judge.is_tagged
        if events:
            is_kept = np.less_equal.outer(thresholds, [event.confidence for event in events])
            counts[:, :2] = is_kept @ np.array(list(map(self._verdict, events)), float)
        return counts if self._is_timed else counts.clip(max=1)

    def _verdict(self, event: Event) -> tuple[bool, bool]:
        """Whether it is a hit, and whether it counts at all."""
        if (span := (event.onset_s, event.offset_s)) not in self._verdicts:
            is_hit = self._judge.is_hit(event) if self._is_timed else self._judge.is_tagged
            self._verdicts[span] = is_hit, is_hit or self._judge.is_false(event)
        return self._verdicts[span]

"""Choosing each label's threshold, smoothing and shortest length on held-out pieces."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sedtool.events.learned import learned_events
from sedtool.events.selection import group_by_label
from sedtool.events.spans import SLACK_S
from sedtool.learning.folds import FOLDS
from sedtool.learning.held_out import HeldOut, Judge, finder_for
from sedtool.learning.pieces import FRAME_S, Piece
from sedtool.learning.workers import Workers
from sedtool.models.card import Figures, TrainedLabel
from sedtool.models.spec import LearnedRule
from sedtool.quality.tuning import CANDIDATES, choose_thresholds, f1_of
from sedtool.records import Event

# The first of each wins a tie.
_HOLD_SHARES = (0.55, 0.4)
_EDGE_COSTS = (-0.8, -0.4, -1.2, -1.6)
_SHORTEST_SHARES = (0.5, 0.75, 0.25)  # of the length that nine in ten of the label's events reach
_SETTINGS = len(_HOLD_SHARES) * len(_EDGE_COSTS) * len(_SHORTEST_SHARES)
_LONGEST_USUAL_S = 5.0
_USUAL_THRESHOLD = int(np.abs(np.subtract(CANDIDATES, 0.45)).argmin())
_LEAST_THRESHOLD = 0.1
_OWN_SETTING_HITS = 4  # what a label must gain to leave the setting that suits all of them
# The learners disagree on what is new to all of them, so their mean is lower than one's own score.
_AVERAGED_ODDS = 0.6

_Counts = NDArray[np.float64]  # the last axis holds hits, predicted and reference


def calibrate(
    untrained: Sequence[TrainedLabel], pieces: Sequence[Piece], held_out: HeldOut, workers: Workers
) -> list[TrainedLabel]:
    """The figures are cross-validated: no fold is judged by rules that it helped to choose."""
    rules = [_rules_to_try(label, pieces) for label in untrained]
    counts, of_base = _counted(untrained, rules, pieces, held_out, workers)
    examples = np.array(
        [
            [
                len({p.sha256 for p in pieces if p.fold == fold and one.name in p.truth.labels})
                for one in untrained
            ]
            for fold in range(FOLDS)
        ],
        float,
    )
    total, numbers, figures = counts.sum(axis=0), np.arange(len(untrained)), np.zeros_like(of_base)
    for fold, own in zip(counts, examples, strict=True):
        settings, places = _choose(total - fold, examples.sum(axis=0) - own)
        figures += fold[settings, numbers, places]
    labels = []
    for number, (setting, place) in enumerate(zip(*_choose(total, examples.sum(axis=0)), strict=True)):
        label, counted = untrained[number], figures[number]
        base_f1 = float(f1_of(of_base[number])) if label.starts_from else None
        if base_f1 is not None and (base_f1 > f1_of(counted) or not counted[0]):
            counted = of_base[number]
        else:
            odds = _AVERAGED_ODDS * CANDIDATES[place] / (1 - CANDIDATES[place])
            threshold = round(odds / (1 + odds), 2)
            label = replace(label, rule=replace(rules[number][setting], threshold=threshold))
        hits, predicted, reference = counted.round(2).tolist()
        labels.append(
            replace(label, held_out=Figures(hits, predicted, reference, base_f1) if reference else None)
        )
    return labels


def _rules_to_try(label: TrainedLabel, pieces: Sequence[Piece]) -> list[LearnedRule]:
    """Those that differ only in their shortest length follow one another."""
    lengths_s = [e.duration_s for piece in pieces for e in piece.truth.events if e.label == label.name]
    short_s, usual_s = np.percentile(lengths_s, [10, 50]).tolist() if lengths_s else (0.2, 1.0)
    usual_s = round(min(max(usual_s, FRAME_S), _LONGEST_USUAL_S), 3)
    return [
        LearnedRule(0, usual_s, round(share * short_s, 2), hold_share, edge_cost, has_edges=bool(lengths_s))
        for hold_share, edge_cost, share in product(_HOLD_SHARES, _EDGE_COSTS, _SHORTEST_SHARES)
    ]


def _counted(
    untrained: Sequence[TrainedLabel],
    rules: Sequence[Sequence[LearnedRule]],
    pieces: Sequence[Piece],
    held_out: HeldOut,
    workers: Workers,
) -> tuple[_Counts, _Counts]:
    """Folds x settings x labels x thresholds for the learners, and labels for the base."""
    find_untrained, lengths = finder_for(untrained, held_out.listener.spec), len(_SHORTEST_SHARES)

    def count(piece: Piece) -> tuple[_Counts, _Counts]:
        scores, base_scores = held_out.scores(piece.mel_power, piece.fold)
        by_base = group_by_label(find_untrained(base_scores))
        counts, of_base = np.zeros((_SETTINGS, len(rules), len(CANDIDATES), 3)), np.zeros((len(rules), 3))
        for number, (label, own) in enumerate(zip(held_out.labels, rules, strict=True)):
            tally = _Tally(Judge(piece, label), own[0].has_edges)
            of_base[number] = tally.counts(by_base[label], [0.0])[0]
            is_heard = scores.values[:, number].max() >= _LEAST_THRESHOLD
            for first in range(0, _SETTINGS, lengths):
                events = (
                    learned_events(label, scores, number, replace(own[first], shortest_s=0))
                    if is_heard
                    else []
                )
                for setting in range(first, first + lengths):
                    long_enough = [e for e in events if e.duration_s > own[setting].shortest_s - SLACK_S]
                    counts[setting, number] = tally.counts(
                        long_enough, np.maximum(CANDIDATES, _LEAST_THRESHOLD)
                    )
        return counts * piece.weight, of_base * piece.weight

    counts, of_base = np.zeros((FOLDS, _SETTINGS, len(rules), len(CANDIDATES), 3)), np.zeros((len(rules), 3))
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

    def counts(self, events: Sequence[Event], thresholds: Sequence[float] | NDArray[np.float64]) -> _Counts:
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


def _choose(counts: _Counts, examples: _Counts) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """From settings x labels x thresholds, each label's setting and threshold."""
    numbers = np.arange(counts.shape[1])
    places = np.array([choose_thresholds(setting, examples, _USUAL_THRESHOLD) for setting in counts])
    places = places.clip(np.searchsorted(CANDIDATES, _LEAST_THRESHOLD))
    chosen = np.array([setting[numbers, own] for setting, own in zip(counts, places, strict=True)])
    overall = f1_of(chosen.sum(axis=1))
    gains = chosen[..., 0] - overall.max() / 2 * chosen[..., 1]
    gains[overall.argmax()] += _OWN_SETTING_HITS
    settings = gains.argmax(axis=0)
    return settings, places[settings, numbers]

"""Choosing each label's threshold, smoothing and shortest length on held-out pieces."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sedtool.learning.counting import LEAST_THRESHOLD, CountArray, count_held_out
from sedtool.learning.folds import FOLDS
from sedtool.learning.held_out import HeldOut
from sedtool.learning.pieces import Piece
from sedtool.learning.workers import Workers
from sedtool.models.card import Figures, TrainedLabel
from sedtool.models.spec import LearnedRule
from sedtool.quality.tuning import CANDIDATES, blurred, f1_of
from sedtool.records import FRAME_S

# The first of each wins a tie.
_HOLD_SHARES = (0.55, 0.4)
_EDGE_COSTS = (-0.7, -0.4, -1.0, -1.3)
_SHORTEST_SHARES = (0.5, 0.25)  # of the length that nine in ten of the label's events reach
_LONGEST_USUAL_S, _LONGEST_SHORT_S = 5.0, 2.0
_USUAL_THRESHOLD = int(np.abs(np.subtract(CANDIDATES, 0.45)).argmin())
# Chance peaks are common, so a choice must gain this much, in recordings that it gets right. The first two
# are for each squared step from the usual threshold, and from the one that suits all the labels.
_PULL_TO_USUAL, _PULL_TO_SHARED, _PULL_TO_SHARED_SETTING = 0.003, 0.1, 2.0
_AVERAGED_EDGE_COST = 1.2  # the learners together have fewer stray edges than the one that was checked


def calibrate(
    untrained: Sequence[TrainedLabel], pieces: Sequence[Piece], held_out: HeldOut, workers: Workers
) -> list[TrainedLabel]:
    """The figures are cross-validated: no fold is judged by rules that it helped to choose."""
    rules = [_rules_to_try(label, pieces) for label in untrained]
    counts, of_base = count_held_out(untrained, rules, pieces, held_out, workers)
    recordings = np.array(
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
    for fold, own in zip(counts, recordings, strict=True):
        settings, places = _choose(total - fold, recordings.sum(axis=0) - own)
        figures += fold[settings, numbers, places]
    labels = []
    for number, (setting, place) in enumerate(zip(*_choose(total, recordings.sum(axis=0)), strict=True)):
        label, counted = untrained[number], figures[number]
        base_f1 = float(f1_of(of_base[number])) if label.starts_from else None
        if base_f1 is not None and base_f1 >= f1_of(counted):
            counted = of_base[number]
        else:
            rule = rules[number][setting]
            edge_cost = round(_AVERAGED_EDGE_COST * rule.edge_cost, 2)
            label = replace(label, rule=replace(rule, threshold=CANDIDATES[place], edge_cost=edge_cost))
        hits, predicted, reference = counted.round(2).tolist()
        labels.append(
            replace(label, held_out=Figures(hits, predicted, reference, base_f1) if reference else None)
        )
    return labels


def _rules_to_try(label: TrainedLabel, pieces: Sequence[Piece]) -> list[LearnedRule]:
    lengths_s = [e.duration_s for piece in pieces for e in piece.truth.events if e.label == label.name]
    short_s, usual_s = np.percentile(lengths_s, [10, 50]).tolist() if lengths_s else (0.2, 1.0)
    usual_s = round(min(max(usual_s, FRAME_S), _LONGEST_USUAL_S), 3)
    return [
        LearnedRule(
            0,
            usual_s,
            round(share * min(short_s, _LONGEST_SHORT_S), 2),
            hold_share,
            edge_cost,
            has_edges=bool(lengths_s),
        )
        for hold_share, edge_cost, share in product(_HOLD_SHARES, _EDGE_COSTS, _SHORTEST_SHARES)
    ]


def _choose(counts: CountArray, recordings: CountArray) -> tuple[NDArray[np.intp], ...]:
    """From settings x labels x thresholds, each label's setting and threshold, for the best overall F1."""
    counts, places = blurred(counts), np.arange(len(CANDIDATES))
    too_low = np.where(np.less(CANDIDATES, LEAST_THRESHOLD), np.inf, 0)
    pull = _PULL_TO_USUAL / max(1, recordings.sum()) * (places - _USUAL_THRESHOLD) ** 2
    overall = f1_of(counts.sum(axis=1)) - pull - too_low
    setting, place = np.unravel_index(overall.argmax(), overall.shape)
    # What a label adds to the overall F1: each hit counts twice, and each prediction costs that F1.
    gains = (
        (2 * counts[..., 0] - overall.max() * counts[..., 1]) / counts[..., 2].clip(1) * recordings[:, None]
    )
    gains -= _PULL_TO_SHARED * (places - place) ** 2 + too_low
    gains[setting] += _PULL_TO_SHARED_SETTING
    return np.divmod(gains.swapaxes(0, 1).reshape(len(recordings), -1).argmax(axis=1), len(CANDIDATES))

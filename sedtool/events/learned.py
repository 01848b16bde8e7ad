"""A trained model's events: the onsets and offsets that best explain its scores, by dynamic programming."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from sedtool.events.spans import CONFIDENCE_DECIMALS, SLACK_S, TIME_DECIMALS, smooth_reach, smoothed
from sedtool.models.spec import LearnedRule
from sedtool.records import Event, Floats, Scores

# Stored models were calibrated with these, so they are part of the file format.
_FAINTEST_SCORE = 0.05
_USUAL_EVENT_WORTH = 30  # of a score of 1 for a usual length, in the units of the edges' log scores
_EDGE_FLOOR, _OFF_PEAK_SHARE = 0.01, 0.3
_UNSEEN_EDGE = 0.3  # the score of an edge at a recording's end, and of any edge that was never taught
_SURE_EDGE, _EDGE_POWER, _LONG_S = 2 / 3, 0.25, 5.0
_COMPANY_S, _COMPANY_POWER = 4.0, 0.4

_Path: TypeAlias = "tuple[_Path, int] | None"  # the edges before the last, and the last


def learned_events(
    label: str, scores: Scores, column: int, rule: LearnedRule, smooth_s: float = 0
) -> list[Event]:
    """All of one label that are long enough, by onset, however low their confidence."""
    step_s, onsets, offsets, confidences = scores.step_s, [], [], []
    curve = smoothed(scores.values[None, :, column], smooth_reach(smooth_s, step_s))[0]
    usual = max(1.0, rule.usual_s / step_s)
    for start, stop, peak in _stretches(curve, usual):
        part = curve[start:stop].astype(np.float64)
        rises, falls = _edge_scores(scores, column, rule, start, stop)
        sums = np.append(0, part.cumsum())
        worth = (sums - rule.hold_share * peak * np.arange(len(sums))) * (_USUAL_EVENT_WORTH / usual)
        edges = _best_edges(np.log(rises) - rule.edge_cost - worth, np.log(falls) - rule.edge_cost + worth)
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            sharpness = min(1, math.sqrt(rises[first] * falls[last]) / _SURE_EDGE) if rule.has_edges else 1
            power = _EDGE_POWER * min(
                1, _LONG_S / step_s / (last - first)
            )  # a long event may fade in and out
            confidences.append((sums[last] - sums[first]) / (last - first) * sharpness**power)
            onsets.append(round((start + first) * step_s, TIME_DECIMALS))
            offsets.append(min(round((start + last) * step_s, TIME_DECIMALS), scores.duration_s))
    # A faint call is likelier beside a clear one.
    nearby = zip(
        *(np.searchsorted(onsets, np.add(onsets, s)) for s in (-_COMPANY_S, _COMPANY_S)), strict=True
    )
    events = []
    for onset_s, offset_s, own, (first, last) in zip(onsets, offsets, confidences, nearby, strict=True):
        if offset_s - onset_s > max(0, rule.shortest_s - SLACK_S):
            confidence = own ** (1 - _COMPANY_POWER) * max(confidences[first:last]) ** _COMPANY_POWER
            events.append(Event(label, onset_s, offset_s, round(float(confidence), CONFIDENCE_DECIMALS)))
    return events


def on_base_steps(scores: Scores, step_frames: int) -> Scores:
    """The base's scores stand for each frame of their step."""
    step_s = round(scores.step_s * step_frames, TIME_DECIMALS)
    return replace(scores, values=scores.values[::step_frames], step_s=step_s, features=None, edges=None)


def _stretches(curve: Floats, usual: float) -> Iterator[tuple[int, int, float]]:
    """The start, stop and smoothed peak of each stretch that may hold events."""
    reach, margin = int(usual / 8), int(usual / 4) + 1
    sums = np.append(0, np.pad(curve, reach, mode="edge").cumsum(dtype=np.float64))
    means = (sums[2 * reach + 1 :] - sums[: -2 * reach - 1]) / (2 * reach + 1)
    if len(heard := np.flatnonzero(means > _FAINTEST_SCORE)):
        gaps = np.flatnonzero(np.diff(heard) > 2 * margin + 1)
        for first, last in zip(heard[[0, *gaps + 1]].tolist(), heard[[*gaps, -1]].tolist(), strict=True):
            yield max(0, first - margin), min(len(curve), last + 1 + margin), means[first : last + 1].max()


def _edge_scores(
    scores: Scores, column: int, rule: LearnedRule, start: int, stop: int
) -> tuple[Floats, Floats]:
    """For an onset and for an offset at each place before, between and after the steps."""
    rises, falls = np.full((2, stop - start + 1), _UNSEEN_EDGE, np.float32)
    if rule.has_edges and scores.edges is not None:
        rises[:-1], falls[1:] = scores.edges[start:stop, column :: len(scores.labels)].T + _EDGE_FLOOR
        rises[0] = max(rises[0], _UNSEEN_EDGE * (start == 0))
        falls[-1] = max(falls[-1], _UNSEEN_EDGE * (stop == len(scores.values)))
        for edge in (rises, falls):  # or one edge's broad peak would serve for several tiny events
            edge[1:-1] *= np.where(edge[1:-1] < np.maximum(edge[:-2], edge[2:]), _OFF_PEAK_SHARE, 1)
    return rises, falls


def _best_edges(for_onsets: Floats, for_offsets: Floats) -> list[int]:
    """Onsets and offsets in turn, whose gains have the highest sum. An onset may be the last offset."""
    outside, inside = 0.0, -math.inf
    closed: _Path = None
    opened: _Path = None
    for place, (onset, offset) in enumerate(zip(for_onsets.data, for_offsets.data, strict=True)):
        if inside + offset > outside:
            outside, closed = inside + offset, (opened, place)
        if outside + onset > inside:
            inside, opened = outside + onset, (closed, place)
    edges = []
    while closed:
        closed, place = closed
        edges.append(place)
    return edges[::-1]

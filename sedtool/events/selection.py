"""Joining, grouping and choosing among a recording's events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sedtool.events.intervals import overlapping
from sedtool.events.spans import SLACK_S, TIME_DECIMALS
from sedtool.records import Event, Repeats, Span

_TOP_EVERY_S = 60


def merge(events: Iterable[Event], gap_s: float) -> list[Event]:
    """A label's events become one where they overlap, touch, or are at most `gap_s` apart."""
    merged: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset_s)):
        last = merged[-1] if merged else None
        if last and last.label == event.label and event.onset_s - last.offset_s <= gap_s + SLACK_S:
            surer = max(last, event, key=lambda one: one.confidence)
            merged[-1] = replace(surer, onset_s=last.onset_s, offset_s=max(last.offset_s, event.offset_s))
        else:
            merged.append(event)
    return merged


def keep_top(events: Iterable[Event], span: Span) -> list[Event]:
    """For each label and each minute of the span, the first event with the largest confidence x duration.

    An event belongs to the minute that holds its middle, and the last minute runs to the end.
    """
    groups, last = defaultdict(list), max(1, round((span[1] - span[0]) / _TOP_EVERY_S)) - 1
    for event in events:
        minute = int(((event.onset_s + event.offset_s) / 2 - span[0]) / _TOP_EVERY_S)
        groups[event.label, min(max(0, minute), last)].append(event)
    return [
        max(group, key=lambda event: event.confidence * round(event.duration_s, TIME_DECIMALS))
        for group in groups.values()
    ]


def top_in_spans(repeats: Repeats, spans: Sequence[Span]) -> tuple[list[Event], list[int]]:
    """The events that are top in any of the spans, by onset, and how many more each span has."""
    top = {
        event: None
        for span, bouts in zip(spans, overlapping(repeats.bouts, spans), strict=True)
        for event in keep_top(bouts, span)
    }
    counted = zip(overlapping(repeats.events, spans), overlapping(top, spans), strict=True)
    ordered = sorted(top, key=lambda event: (event.onset_s, event.offset_s, event.label))
    return ordered, [max(0, len(every) - len(kept)) for every, kept in counted]


def strongest_labels(events: Sequence[Event], count: int) -> set[str]:
    ranked = sorted(events, key=lambda event: (-event.confidence, event.label))
    return set(list(dict.fromkeys(event.label for event in ranked))[:count])


def covered_shares(events: Sequence[Event], cover: Iterable[Event]) -> list[float]:
    """How much of each event lies under any of the others."""
    times_s, totals_s = [0.0], [0.0]
    for event in sorted(cover, key=lambda event: event.onset_s):
        if (onset_s := max(event.onset_s, times_s[-1])) < event.offset_s:
            times_s += [onset_s, event.offset_s]
            totals_s += [totals_s[-1], totals_s[-1] + event.offset_s - onset_s]
    edges_s = np.array([(event.onset_s, event.offset_s) for event in events]).reshape(-1, 2)
    return list(map(float, (np.diff(np.interp(edges_s, times_s, totals_s)) / np.diff(edges_s)).ravel()))


def group_by_label(events: Iterable[Event]) -> defaultdict[str, list[Event]]:
    groups: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        groups[event.label].append(event)
    return groups

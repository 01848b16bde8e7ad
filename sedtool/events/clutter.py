"""Thinning out a recording's events."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sedtool import audioset
from sedtool.events.spans import TIME_DECIMALS
from sedtool.records import Event

_COVERED_SHARE = 0.5


def keep_top(events: Iterable[Event]) -> list[Event]:
    """For each label, the first event with the largest confidence x duration."""
    return [
        max(group, key=lambda event: event.confidence * round(event.duration_s, TIME_DECIMALS))
        for group in group_by_label(events).values()
    ]


def keep_strongest_labels(events: Sequence[Event], count: int) -> list[Event]:
    ranked = sorted(events, key=lambda event: (-event.confidence, event.label))
    kept = set(list(dict.fromkeys(event.label for event in ranked))[:count])
    return [event for event in events if event.label in kept]


def narrower_labels(model_labels: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """From the model labels behind each label. A label is broader if every one of its own is."""
    above = {
        label: {broader for name in names for broader in audioset.BROADER.get(name, ())}
        for label, names in model_labels.items()
    }
    return {
        label: {other for other in above if names <= above[other]} for label, names in model_labels.items()
    }


def collapse(events: Iterable[Event], narrower: Mapping[str, set[str]]) -> list[Event]:
    """Drops each event of which more than half is covered by events with more specific labels."""
    groups, kept = group_by_label(events), []
    for label, group in groups.items():
        specific = [event for other in narrower[label] & groups.keys() for event in groups[other]]
        covered = zip(group, covered_shares(group, specific), strict=True)
        kept += [event for event, share in covered if share <= _COVERED_SHARE]
    return kept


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

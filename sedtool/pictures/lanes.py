"""What a timeline shows of each label, and which labels come first."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sedtool.annotations import WHOLE_RECORDING, Annotations, labels_of
from sedtool.events.intervals import Intervals, difference, union
from sedtool.events.selection import group_by_label
from sedtool.events.vocabulary import Source
from sedtool.records import Event, Scores


@dataclass(frozen=True)
class Truth:
    """What the reference says of one label, in view."""

    events: list[Event]
    unsure: list[Event]
    unchecked_s: Intervals
    is_untimed: bool

    @property
    def names_label(self) -> bool:
        return bool(self.events or self.unsure or self.is_untimed)


@dataclass(frozen=True)
class Lane:
    label: str
    # Of the scores that feed the label, the one that comes furthest over its threshold. None feeds a
    # label that only the reference has.
    source: Source | None
    peak: float
    events: list[Event]
    truth: Truth | None

    @property
    def weight(self) -> float:
        return sum(event.confidence * event.duration_s for event in self.events)

    @property
    def is_in_reference(self) -> bool:
        return bool(self.truth and self.truth.names_label)


def lanes_in(
    scores: Scores,
    events: Sequence[Event],
    sources: Sequence[Source],
    reference: Annotations | None,
    span_s: tuple[float, float],
) -> list[Lane]:
    """The reference's labels first. Then by their events' confidence x duration, then by highest score."""

    def in_view(events: Iterable[Event]) -> dict[str, list[Event]]:
        return group_by_label(e for e in events if e.onset_s < span_s[1] and e.offset_s > span_s[0])

    peaks = scores.values[steps_in(scores, *span_s)].max(axis=0)
    best = {s.label: s for s in sorted(sources, key=lambda source: peaks[source.column] - source.threshold)}
    truths: dict[str, Truth] = {}
    if reference:
        true, unsure = in_view(reference.events), in_view(reference.unsure)
        checked_s = union(reference.checked_s or WHOLE_RECORDING)
        unchecked_s = difference([span_s], checked_s)
        for label in {*best, *labels_of([reference])}:
            is_untimed = label in reference.tags and all(e.label != label for e in reference.events)
            truths[label] = Truth(true[label], unsure[label], unchecked_s, is_untimed)
    found = in_view(events)
    lanes = [
        Lane(label, source, float(peaks[source.column]), found[label], truths.get(label))
        for label, source in best.items()
    ]
    lanes += [
        Lane(label, None, 0, [], t) for label, t in truths.items() if label not in best and t.names_label
    ]
    return sorted(lanes, key=lambda lane: (not lane.is_in_reference, -lane.weight, -lane.peak, lane.label))


def steps_in(scores: Scores, start_s: float, end_s: float) -> slice:
    first = min(int(start_s / scores.step_s), len(scores.values) - 1)
    return slice(first, min(max(first + 1, math.ceil(end_s / scores.step_s)), len(scores.values)))

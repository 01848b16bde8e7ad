"""Precision, recall and F1 at four levels. Segment and event are sed_eval's (Mesaros et al. 2016)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.events.intervals import Intervals, difference, intersection, length, union
from sedtool.events.selection import group_by_label
from sedtool.quality.agreement import Agreement, Overlapping, WithinCollar
from sedtool.quality.event_pairs import count_pairs
from sedtool.quality.levels import COLLAR_S, IOU, LEVELS, SEGMENT_S
from sedtool.records import Counts, Event

_MOSTLY = 0.5

Spans: TypeAlias = Sequence[tuple[float, float]]


@dataclass
class Tally:
    """Counts over recordings: `add` each, then read `overall("event").f1` or `by_label`."""

    segment_s: float = SEGMENT_S
    collar_s: float = COLLAR_S
    iou: float = IOU
    levels: Sequence[str] = LEVELS  # those that are counted
    by_label: dict[str, dict[str, Counts]] = field(default_factory=dict)  # label, then level

    def add(
        self, reference: Annotations, predicted: Iterable[Event], predicted_tags: Sequence[str] = ()
    ) -> None:
        """A prediction can always be a hit, but it is a false alarm only where the reference can tell."""
        truths, guesses, unsure = map(group_by_label, (reference.events, predicted, reference.unsure))
        agreements: dict[str, Agreement] = {
            "event": WithinCollar(self.collar_s),
            "overlap": Overlapping(self.iou),
        }
        for label in sorted({*truths, *guesses, *reference.tags, *predicted_tags}):
            truth, guess = truths[label], guesses[label]
            judged = judged_events(
                guess, reference.checked_s or WHOLE_RECORDING, unsure[label], self.collar_s
            )
            is_true, is_tagged = bool(truth) or label in reference.tags, label in predicted_tags
            is_found = (
                bool(guess or is_tagged) if is_true else bool(judged or (is_tagged and not unsure[label]))
            )
            # A label without times may be anywhere in its recording.
            checked_s = reference.checked_s if truth or not is_true else ()
            counts = self.by_label.setdefault(label, dict.fromkeys(self.levels, Counts()))
            for level in self.levels:
                if level == "label":
                    counts[level] += Counts(int(is_true and is_found), int(is_found), int(is_true))
                elif level == "segment":
                    counts[level] += self._segment_counts(truth, guess, checked_s, unsure[label])
                else:
                    counts[level] += _pair_counts(
                        truth, guess, judged if checked_s else [], agreements[level]
                    )

    def overall(self, level: str) -> Counts:
        """Micro-averaged: the labels' counts are added up first."""
        return sum((counts[level] for counts in self.by_label.values()), Counts())

    def _segment_counts(
        self, truth: list[Event], guess: list[Event], checked_s: Spans, unsure: list[Event]
    ) -> Counts:
        in_truth, in_guess, in_doubt = (self._segments(_spans(events)) for events in (truth, guess, unsure))
        hits = length(intersection(in_guess, in_truth))
        wrong = intersection(difference(in_guess, union(in_truth + in_doubt)), self._segments(checked_s))
        return Counts(int(hits), int(hits + length(wrong)), int(length(in_truth)))

    def _segments(self, spans_s: Spans) -> Intervals:
        """The numbers of the segments that the spans touch."""
        return union(
            (math.floor(start / self.segment_s), end if math.isinf(end) else math.ceil(end / self.segment_s))
            for start, end in spans_s
        )


def _pair_counts(truth: list[Event], guess: list[Event], judged: list[Event], agreement: Agreement) -> Counts:
    hits = count_pairs(truth, guess, agreement)
    judged_hits = hits if len(judged) == len(guess) else count_pairs(truth, judged, agreement)
    return Counts(hits, hits + len(judged) - judged_hits, len(truth))


def judged_events(events: list[Event], checked_s: Spans, unsure: list[Event], collar_s: float) -> list[Event]:
    """Those of one label that lie mostly in checked time, and neither in nor on a span marked unsure."""
    if not unsure and checked_s == WHOLE_RECORDING:
        return events
    in_doubt = union(_spans(unsure))
    sure_s = difference(union(checked_s), in_doubt)

    def is_judged(event: Event) -> bool:
        span = _spans([event])
        # A short unsure call can be found with edges that lie well outside it, yet within the collar.
        near = [Event(event.label, *part) for part in intersection(span, in_doubt)]
        is_sure = length(intersection(span, sure_s)) > _MOSTLY * event.duration_s
        return is_sure and not count_pairs(near, [event], WithinCollar(collar_s))

    return list(filter(is_judged, events))


def _spans(events: Iterable[Event]) -> Intervals:
    return [(event.onset_s, event.offset_s) for event in events]

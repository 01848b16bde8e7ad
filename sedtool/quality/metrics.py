"""Label, segment and event precision, recall and F1. The last two are sed_eval's (Mesaros et al. 2016)."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sedtool.events.clutter import group_by_label
from sedtool.records import Event

LEVELS = ("label", "segment", "event")
SEGMENT_S = 1.0
COLLAR_S = 0.2
OFFSET_SHARE = 0.2  # of the reference event's length, where that is more than the collar


@dataclass(frozen=True, slots=True)
class Counts:
    hits: int = 0
    predicted: int = 0
    reference: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.hits + other.hits, self.predicted + other.predicted, self.reference + other.reference
        )

    @property
    def precision(self) -> float:
        return self.hits / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return self.hits / max(1, self.reference)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(1, self.predicted + self.reference)


@dataclass
class Tally:
    """Counts over recordings: `add` each, then read `overall("event").f1` or `by_label`."""

    segment_s: float = SEGMENT_S
    collar_s: float = COLLAR_S
    by_label: dict[str, dict[str, Counts]] = field(default_factory=dict)  # label, then level

    def add(self, reference: Iterable[Event], predicted: Iterable[Event]) -> None:
        truths, guesses = group_by_label(reference), group_by_label(predicted)
        for label in sorted({*truths, *guesses}):
            truth, guess = truths[label], guesses[label]
            counts = self.by_label.setdefault(label, dict.fromkeys(LEVELS, Counts()))
            counts["label"] += Counts(int(bool(truth and guess)), int(bool(guess)), int(bool(truth)))
            in_truth, in_guess = self._segments(truth), self._segments(guess)
            counts["segment"] += Counts(
                in_truth + in_guess - self._segments(truth + guess), in_guess, in_truth
            )
            counts["event"] += Counts(self._matches(truth, guess), len(guess), len(truth))

    def overall(self, level: str) -> Counts:
        """Micro-averaged: the labels' counts are added up first."""
        return sum((counts[level] for counts in self.by_label.values()), Counts())

    def _segments(self, events: list[Event]) -> int:
        """How many segments the events touch."""
        count = reached = 0
        for event in sorted(events, key=lambda event: event.onset_s):
            start, stop = (
                math.floor(event.onset_s / self.segment_s),
                math.ceil(event.offset_s / self.segment_s),
            )
            count += max(0, stop - max(start, reached))
            reached = max(reached, stop)
        return count

    def _matches(self, truth: list[Event], guess: list[Event]) -> int:
        """The most pairs that can be made, with each event in one at most."""
        guess = sorted(guess, key=lambda event: event.onset_s)
        onsets, reach_s = [event.onset_s for event in guess], 2 * self.collar_s
        pairs = [
            (row, column)
            for row, true in enumerate(truth)
            for column in range(
                bisect_left(onsets, true.onset_s - reach_s), bisect_right(onsets, true.onset_s + reach_s)
            )
            if abs(true.onset_s - guess[column].onset_s) <= self.collar_s
            and abs(true.offset_s - guess[column].offset_s)
            <= max(self.collar_s, OFFSET_SHARE * true.duration_s)
        ]
        rows, columns = [row for row, _ in pairs], [column for _, column in pairs]
        if len(set(rows)) == len(set(columns)) == len(pairs):
            return len(pairs)
        from scipy.sparse import csgraph, csr_array

        graph = csr_array(([True] * len(pairs), (rows, columns)))
        return int((csgraph.maximum_bipartite_matching(graph) >= 0).sum())


def compare(pairs: Iterable[tuple[Sequence[Event], Sequence[Event]]]) -> Tally:
    """From each recording's (reference, predicted) events."""
    tally = Tally()
    for reference, predicted in pairs:
        tally.add(reference, predicted)
    return tally

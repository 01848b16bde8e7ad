"""How the events found under one condition differ from the baseline's."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

from sedtool.annotations import Annotations
from sedtool.events.selection import group_by_label
from sedtool.quality.metrics import Tally
from sedtool.records import Event


@dataclass(frozen=True)
class Heard:
    """One recording under one condition. `expected` is the baseline, moved as the sound was."""

    expected: Annotations
    events: Sequence[Event]
    peaks: Mapping[str, float]  # each baseline label's highest score, whether or not it made an event

    @property
    def kept(self) -> set[str]:
        return self.expected.labels & {event.label for event in self.events}


@dataclass
class Outcome:
    """One condition, over all recordings. A label counts once for each recording."""

    tally: Tally = field(default_factory=Tally)
    survivors: Counter[str] = field(default_factory=Counter)  # of the labels that the clean run got right
    onset_shifts_s: list[float] = field(default_factory=list)
    offset_shifts_s: list[float] = field(default_factory=list)
    confidence_drops: list[float] = field(default_factory=list)

    def add(self, heard: Heard, clean: Heard) -> None:
        self.tally.add(heard.expected, heard.events)
        self.survivors.update(heard.kept & clean.kept)
        self.confidence_drops += [clean.peaks[label] - heard.peaks[label] for label in sorted(clean.kept)]
        for expected, found in _overlapping_pairs(heard.expected.events, heard.events):
            self.onset_shifts_s.append(abs(found.onset_s - expected.onset_s))
            self.offset_shifts_s.append(abs(found.offset_s - expected.offset_s))


def mean_or_none(values: Sequence[float]) -> float | None:
    return round(fmean(values), 4) + 0.0 if values else None


def half_lost(snrs_db: Sequence[float], shares_kept: Sequence[float]) -> tuple[str, float]:
    """Where the share first falls to a half: "at" an SNR, or "above" or "below" the sweep."""
    if shares_kept[0] <= 0.5:
        return "above" if shares_kept[0] < 0.5 else "at", snrs_db[0]
    for (high_db, before), (low_db, after) in pairwise(zip(snrs_db, shares_kept, strict=True)):
        if after <= 0.5:
            return "at", round(high_db + (low_db - high_db) * (before - 0.5) / (before - after), 1) + 0.0
    return "below", snrs_db[-1]


def _overlapping_pairs(expected: Sequence[Event], found: Sequence[Event]) -> Iterator[tuple[Event, Event]]:
    """Each expected event, with the event of its label that overlaps it most, if any does."""
    by_label = group_by_label(sorted(found, key=lambda event: event.onset_s))
    for label, events in group_by_label(expected).items():
        onsets = [event.onset_s for event in by_label[label]]
        reached = list(accumulate((event.offset_s for event in by_label[label]), max))
        for event in events:
            near = by_label[label][bisect_right(reached, event.onset_s) : bisect_left(onsets, event.offset_s)]
            overlaps = [min(e.offset_s, event.offset_s) - max(e.onset_s, event.onset_s) for e in near]
            if overlaps:
                yield event, near[overlaps.index(max(overlaps))]

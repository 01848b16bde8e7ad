"""Ranking labels that no run of the detector supports, and unlabelled sounds that every run finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.events.find import EventFinder
from sedtool.events.selection import covered_shares, group_by_label
from sedtool.quality.levels import COLLAR_S
from sedtool.quality.metrics import judged_events
from sedtool.records import Event, Floats, Scores

_FAINTEST_SCORE = 1e-5
_NOTHING = -3.0  # the relative log score to compare with where a span has no rival label
_MOSTLY = 0.5


@dataclass(frozen=True)
class Finding:
    """`doubt` only ranks. `score` is the label's peak in the span, as a geometric mean over the runs."""

    recording: str
    onset_s: float
    offset_s: float
    label: str
    finding: Literal["unsupported", "unlabelled"]
    doubt: float
    score: float
    sounds_like: str


@dataclass(frozen=True)
class _Suspect:
    event: Event
    is_given: bool  # by the reference, or else found by the detector
    log_scores: Floats  # of every label, in the event's span
    given_shares: Floats  # for every label, the share of that span that the reference gives it


class Auditor:
    """`finder` must keep all events."""

    def __init__(self, finder: EventFinder) -> None:
        self._finder = finder
        self._numbers = {label: number for number, label in enumerate(finder.labels)}
        self._columns = [source.column for source in finder.sources]
        self._source_labels = np.array([self._numbers[source.label] for source in finder.sources])
        self._thresholds = np.array([source.threshold for source in finder.sources], np.float32)
        # Each label's scores where the reference has it. The threshold counts as one, to steady rare labels.
        self._given_log_scores = [[prior] for prior in self._logs_by_label(self._thresholds).tolist()]
        self._suspects: dict[str, list[_Suspect]] = {}
        self.labels_given = 0

    def add(self, recording: str, annotations: Annotations, runs: Sequence[Scores]) -> None:
        """The first run is of the recording as it is. A label without times is taken to span all of it."""
        untimed = sorted(set(annotations.tags) - {event.label for event in annotations.events})
        reference = [*annotations.events, *(Event(label, 0, runs[0].duration_s) for label in untimed)]
        self.labels_given += len(reference)
        events, unsure = list(reference), group_by_label(annotations.unsure)
        for label, heard in self._always_heard(runs).items():
            events += judged_events(heard, annotations.checked_s or WHOLE_RECORDING, unsure[label], COLLAR_S)
        shares = np.zeros((len(events), len(self._numbers)), np.float32)
        for label, group in group_by_label(reference).items():
            shares[:, self._numbers[label]] = covered_shares(events, group)
        for place, event in enumerate(events):
            number, is_given = self._numbers[event.label], place < len(reference)
            peaks = np.stack([self._peaks(scores, event) for scores in runs])
            log_scores = np.mean([self._logs_by_label(run) for run in peaks], axis=0)
            if is_given:
                self._given_log_scores[number].append(log_scores[number])
                is_fine = (peaks >= self._thresholds)[:, self._source_labels == number].any()
            else:
                is_fine = shares[place, number] > 0
            if not is_fine:
                suspect = _Suspect(event, is_given, log_scores, shares[place].copy())
                self._suspects.setdefault(recording, []).append(suspect)

    def findings(self) -> list[Finding]:
        """The most doubtful first. Some labels always score low, so each is judged by its usual score."""
        usual = np.array([np.median(seen) for seen in self._given_log_scores], np.float32)
        findings = []
        for recording, suspects in self._suspects.items():
            judged = [self._judge(recording, suspect, suspect.log_scores - usual) for suspect in suspects]
            # A wrong label is one finding, and not also a missing right one.
            named = group_by_label(Event(f.sounds_like, f.onset_s, f.offset_s) for f in judged)
            findings += [
                finding
                for finding, suspect in zip(judged, suspects, strict=True)
                if suspect.is_given or not covered_shares([suspect.event], named[finding.label])[0]
            ]
        return sorted(findings, key=lambda finding: -finding.doubt)

    def _judge(self, recording: str, suspect: _Suspect, relative: Floats) -> Finding:
        """Doubt is how much better the span fits a label that it lacks than the one that it has."""
        event, number, sounds_like = suspect.event, self._numbers[suspect.event.label], ""
        if suspect.is_given:
            rivals = np.where(suspect.given_shares > 0, -np.inf, relative)
            rival = int(rivals.argmax())
            doubt = max(rivals[rival], _NOTHING) - relative[number]
            if rivals[rival] > max(_NOTHING / 2, relative[number]):
                sounds_like = self._finder.labels[rival]
        else:
            doubt = relative[number] - relative[suspect.given_shares > _MOSTLY].max(initial=_NOTHING)
        kind: Literal["unsupported", "unlabelled"] = "unsupported" if suspect.is_given else "unlabelled"
        figures = round(float(doubt), 2), round(math.exp(suspect.log_scores[number]), 4)
        return Finding(recording, event.onset_s, event.offset_s, event.label, kind, *figures, sounds_like)

    def _always_heard(self, runs: Sequence[Scores]) -> dict[str, list[Event]]:
        heard = group_by_label(self._finder(runs[0]))
        for scores in runs[1:]:
            again = group_by_label(self._finder(scores))
            for label, events in heard.items():
                shares = covered_shares(events, again[label])
                events[:] = [event for event, share in zip(events, shares, strict=True) if share >= _MOSTLY]
        return heard

    def _peaks(self, scores: Scores, event: Event) -> Floats:
        """For each source. All are 0 for an event past the recording's end."""
        steps = slice(int(event.onset_s / scores.step_s), math.ceil(event.offset_s / scores.step_s))
        peaks: Floats = scores.values[steps].max(axis=0, initial=0)[self._columns]
        return peaks

    def _logs_by_label(self, by_source: Floats) -> Floats:
        highest = np.full(len(self._numbers), _FAINTEST_SCORE, np.float32)
        np.maximum.at(highest, self._source_labels, by_source)
        return np.log(highest)

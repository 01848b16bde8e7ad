"""One region for each sound: labels that describe the same sound compete. See docs/accuracy.md.

Scores are compared only with each other and with their thresholds, so no model's scale is assumed.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sedtool.events.ontology import Ontology, is_vague
from sedtool.events.salience import Salience
from sedtool.records import Event, RunnerUp, Scores

_BROADER_SUPPORT = 0.5  # a narrower label's confidence counts in full
_COVERED_SHARE = 0.5
_SIMILAR_SPAN, _SAME_SPAN = 0.4, 0.75  # as intersection over union
# An unrelated label that is this sure of itself is a second sound.
_SURE_THRESHOLDS, _SURE_SHARE = 2.0, 0.3
_MOST_RUNNERS_UP = 5


@dataclass(frozen=True)
class _Label:
    names: frozenset[str]  # the model's labels behind it
    above: frozenset[str]
    families: frozenset[str]
    is_vague: bool
    threshold: float


@dataclass(eq=False)
class _Candidate:
    event: Event
    label: _Label
    overlaps: list[tuple["_Candidate", float]] = field(default_factory=list)  # with the seconds shared
    beaten: list["_Candidate"] = field(default_factory=list)
    has_won: bool = False


class Competition:
    """With `relatives_only`, a label is dropped only in favour of a broader, narrower or sister label."""

    def __init__(
        self,
        ontology: Ontology,
        model_labels: Mapping[str, frozenset[str]],
        thresholds: Mapping[str, float],
        *,
        is_tagger: bool,
        relatives_only: bool,
    ) -> None:
        self._is_tagger, self._relatives_only = is_tagger, relatives_only
        self._labels = {
            label: _Label(
                names, ontology.above(names), ontology.families(names), is_vague(names), thresholds[label]
            )
            for label, names in model_labels.items()
        }

    def __call__(self, events: Sequence[Event], scores: Scores) -> list[Event]:
        salience = Salience(events, scores) if self._is_tagger and not self._relatives_only else None
        candidates = [_Candidate(event, self._labels[event.label]) for event in events]
        _link_overlaps(candidates)
        for candidate in sorted(candidates, key=_rank):
            if winner := self._beaten_by(candidate, scores.duration_s):
                winner.beaten.append(candidate)
            else:
                candidate.has_won = not salience or salience.is_enough(
                    candidate.event, _evidence(candidate), candidate.label.threshold
                )
        return [_with_runners_up(candidate) for candidate in candidates if candidate.has_won]

    def _beaten_by(self, candidate: _Candidate, duration_s: float) -> _Candidate | None:
        winners = sorted((pair for pair in candidate.overlaps if pair[0].has_won), key=lambda pair: -pair[1])
        relatives = [(other, shared_s) for other, shared_s in winners if _are_related(candidate, other)]
        if sum(shared_s for _, shared_s in relatives) >= _COVERED_SHARE * candidate.event.duration_s:
            return relatives[0][0]
        for other, _ in () if self._relatives_only else winners:
            if _shared_share(candidate.event, other.event) >= _SIMILAR_SPAN and not _is_second_sound(
                candidate, other, duration_s, self._is_tagger
            ):
                return other
        return None


def _link_overlaps(candidates: list[_Candidate]) -> None:
    sounding: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda one: one.event.onset_s):
        event = candidate.event
        sounding = [other for other in sounding if other.event.offset_s > event.onset_s]
        for other in sounding:
            shared_s = min(event.offset_s, other.event.offset_s) - event.onset_s
            candidate.overlaps.append((other, shared_s))
            other.overlaps.append((candidate, shared_s))
        sounding.append(candidate)


def _evidence(candidate: _Candidate) -> float:
    """Its confidence, and that of narrower and broader labels as far as they overlap it."""
    label, support = candidate.label, 0.0
    for other, shared_s in candidate.overlaps:
        if label.names <= other.label.above:
            support += other.event.confidence * shared_s
        elif other.label.names <= label.above:
            support += _BROADER_SUPPORT * other.event.confidence * shared_s
    return candidate.event.confidence + support / candidate.event.duration_s


def _rank(candidate: _Candidate) -> tuple[bool, float, str, float]:
    """Vague labels come last. Length counts, or one bark could take the place of a minute of them."""
    event = candidate.event
    merit = _evidence(candidate) * math.sqrt(event.duration_s)
    return candidate.label.is_vague, -merit, event.label, event.onset_s


def _shared_share(one: Event, other: Event) -> float:
    shared_s = min(one.offset_s, other.offset_s) - max(one.onset_s, other.onset_s)
    return shared_s / (one.duration_s + other.duration_s - shared_s)


def _are_related(one: _Candidate, other: _Candidate) -> bool:
    a, b = one.label, other.label
    return bool(a.families & b.families) or a.names <= b.above or b.names <= a.above


def _is_second_sound(candidate: _Candidate, winner: _Candidate, duration_s: float, is_tagger: bool) -> bool:
    """For two that take up much the same time."""
    (ours, our), (theirs, their) = ((one.label, one.event) for one in (candidate, winner))
    if _are_related(candidate, winner) or ours.is_vague or ours.above & theirs.above:
        return False
    families = ours.families | theirs.families
    if {"Speech", "Music"} <= families:
        return True
    # Two sounds seldom start and stop together, unless the recording does that for them.
    has_own_edges = _shared_share(our, their) < _SAME_SPAN or their.duration_s > _SAME_SPAN * duration_s
    is_sure = our.confidence >= max(_SURE_THRESHOLDS * ours.threshold, _SURE_SHARE * their.confidence)
    # A tagger gives one sound many names, so it must show both signs.
    return is_sure and (has_own_edges or "Speech" in families) if is_tagger else is_sure or has_own_edges


def _with_runners_up(winner: _Candidate) -> Event:
    best: dict[str, RunnerUp] = {}
    for event in sorted((loser.event for loser in winner.beaten), key=lambda e: (-e.confidence, e.label)):
        best.setdefault(event.label, RunnerUp(event.label, event.confidence))
    return replace(winner.event, runners_up=tuple(best.values())[:_MOST_RUNNERS_UP])

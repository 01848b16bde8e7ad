"""What a model gets wrong on held-out pieces, for its report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sedtool.events.selection import group_by_label
from sedtool.events.spans import frames_of
from sedtool.learning.held_out import HeldOut, Judge, finder_for
from sedtool.learning.mixtures import recoloured
from sedtool.learning.pieces import Piece
from sedtool.learning.workers import Workers
from sedtool.models.card import Card
from sedtool.quality.auditing import Auditor
from sedtool.records import Event, Scores

_RERUNS = 3


class Mistake(NamedTuple):
    piece: Piece
    event: Event  # in the piece's time. Its confidence is the model's
    found: Sequence[Event] = ()  # all that the model found in the piece
    sounds_like: str = ""


class Mistakes(NamedTuple):
    """Each with the worst first."""

    misses: list[Mistake]
    false_alarms: list[Mistake]
    disputed: list[Mistake]  # annotations that no run supports, on the audio as it is or on altered copies


def find_mistakes(
    card: Card, pieces: Sequence[Piece], held_out: HeldOut, seed: int, workers: Workers
) -> Mistakes:
    find_events = finder_for(card.labels, held_out.listener.spec)
    is_left_to_base = np.array([bool(label.rule.base_labels) for label in card.labels])
    pieces = [piece for piece in pieces if piece.fold in held_out.learners]

    def check(number: int) -> tuple[list[Scores], Sequence[Event], list[Mistake], list[Mistake]]:
        piece, rng = pieces[number], np.random.default_rng([seed, number])

        def run(is_altered: bool) -> Scores:
            scores, of_base = held_out.scores(
                recoloured(piece.mel_power, rng) if is_altered else piece.mel_power, piece.fold
            )
            return replace(scores, values=np.where(is_left_to_base, of_base.values, scores.values))

        scores, misses, false_alarms = run(is_altered=False), [], []
        by_label = group_by_label(found := find_events(scores))
        for column, label in enumerate(held_out.labels):
            judge, events = Judge(piece, label), by_label[label]
            untimed = [Event(label, 0, piece.duration_s)] if judge.is_tagged and not events else []
            for true in judge.missed(events) + untimed:
                score = scores.values[frames_of(true.onset_s, true.offset_s, scores), column].mean()
                misses.append(Mistake(piece, replace(true, confidence=min(1, float(score))), found))
            false_alarms += [Mistake(piece, event, found) for event in events if judge.is_false(event)]
        return (
            [scores, *(run(is_altered=True) for _ in range(_RERUNS if misses else 0))],
            found,
            misses,
            false_alarms,
        )

    auditor, found_in, misses, false_alarms = Auditor(find_events), [], [], []
    for number, (runs, found, missed, false) in enumerate(
        workers.map(check, range(len(pieces)), "finding mistakes")
    ):
        events = [e for label in held_out.labels for e in Judge(pieces[number], label).truths]
        auditor.add(str(number), replace(pieces[number].truth, events=tuple(events)), runs)
        found_in.append(found)
        misses += missed
        false_alarms += false
    disputed = [
        Mistake(
            pieces[int(f.recording)],
            Event(f.label, f.onset_s, f.offset_s, f.score),
            found_in[int(f.recording)],
            f.sounds_like,
        )
        for f in auditor.findings()
        if f.finding == "unsupported"
    ]
    return Mistakes(
        _varied(sorted(misses, key=lambda miss: miss.event.confidence)),
        _varied(sorted(false_alarms, key=lambda alarm: -alarm.event.confidence)),
        disputed,
    )


def _varied(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """Each recording's worst for a label comes before any one's second worst."""
    seen: Counter[tuple[str, str]] = Counter()

    def turn(mistake: Mistake) -> int:
        seen[key := (mistake.piece.sha256, mistake.event.label)] += 1
        return seen[key]

    return sorted(mistakes, key=turn)

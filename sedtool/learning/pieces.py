"""Annotated audio as pieces of mel power, of which a bounded sample is kept however many hours there are."""

import heapq
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from sedtool.annotations import Annotations
from sedtool.audio.decode import open_recording
from sedtool.audio.mono import Mono
from sedtool.events.intervals import union
from sedtool.failures import attempt
from sedtool.learning.lessons import Lesson
from sedtool.learning.workers import Workers
from sedtool.messages import warn
from sedtool.models.frontend import MelFrontEnd
from sedtool.models.settings import ModelSettings
from sedtool.models.windows import cut_windows
from sedtool.records import FRAME_S, Event, Failure, Floats, Recording

MOST_FRAMES = 360_000  # an hour
_LEAST_COST_FRAMES = 256  # a tiny clip takes as long to score
_UNLABELLED_RARITY = 0.5  # against the pieces of the commonest label
_SHORTEST_S = 1e-3


@dataclass(frozen=True, eq=False)
class Piece:
    """One of the windows that detection would cut. Its truth's times start with it."""

    recording: Recording
    sha256: str
    start_s: float
    mel_power: Floats
    truth: Annotations  # `unsure` includes what was hidden
    kept_s: tuple[float, float]  # the rest also lies in its neighbours
    weight: float = 1.0  # how many pieces it stands for
    fold: int = 0

    @property
    def duration_s(self) -> float:
        return len(self.mel_power) * FRAME_S

    def part(self, first: int, stop: int) -> "Piece":
        start_s, end_s = first * FRAME_S, stop * FRAME_S
        kept_s = max(0, self.kept_s[0] - start_s), min(self.kept_s[1], end_s) - start_s
        truth = Timeline(self.truth).between(start_s, end_s)
        return replace(
            self,
            start_s=self.start_s + start_s,
            mel_power=self.mel_power[first:stop],
            truth=truth,
            kept_s=kept_s,
        )


class Timeline:
    """Cuts a recording's annotations into those of its pieces."""

    def __init__(self, truth: Annotations) -> None:
        self._truth = truth
        # A tick beside regions of its label says nothing more than they do.
        self._tags = tuple(sorted(set(truth.tags) - {event.label for event in truth.events}))
        self._kinds = [
            sorted(
                {Event(e.label, e.onset_s, e.offset_s) for e in events},
                key=lambda e: (e.onset_s, e.offset_s, e.label),
            )
            for events in (truth.events, (*truth.unsure, *truth.hidden))
        ]
        self._spans = [
            np.array([(e.onset_s, e.offset_s) for e in kind]).reshape(-1, 2) for kind in self._kinds
        ]

    def between(self, start_s: float, end_s: float) -> Annotations:
        def within(spans: Floats) -> Iterator[tuple[int, float, float]]:
            cut = spans.clip(start_s, end_s) - start_s
            for number in np.flatnonzero(cut[:, 1] - cut[:, 0] >= _SHORTEST_S).tolist():
                yield number, float(cut[number, 0]), float(cut[number, 1])

        events, unsure = (
            tuple(Event(kind[number].label, start, end) for number, start, end in within(spans))
            for kind, spans in zip(self._kinds, self._spans, strict=True)
        )
        # Labels without times say that the others are nowhere in the recording.
        checked, tags = list(self._truth.checked_s), self._tags
        if ticked := self._truth.tag_spans:
            here = [one for one in ticked if one.onset_s <= (start_s + end_s) / 2 < one.offset_s]
            checked += [(one.onset_s, one.offset_s) for one in here]
            tags = tuple(tag for tag in tags if any(one.label == tag for one in here))
        elif not checked:
            checked = [(0, math.inf)]
        checked_s = tuple((start, end) for _, start, end in within(np.array(union(checked)).reshape(-1, 2)))
        return Annotations(self._truth.recording, events, tags, checked_s, unsure)


def read_pieces(
    lessons: Sequence[Lesson],
    model: ModelSettings,
    front_end: MelFrontEnd,
    seed: int,
    workers: Workers,
    on_failure: Callable[[Failure], object],
) -> tuple[list[Piece], bool]:
    """Also whether every recording could be read."""
    spec, sample, pieces_with = model.spec, _Sample(), _pieces_with(lessons, model)

    def read(number: int) -> tuple[float, tuple[str, ...]]:
        (recording, sha256, truth), rng = lessons[number], np.random.default_rng([seed, number])
        timeline, kept_from = Timeline(truth), 0
        with open_recording(recording, rescale=True) as stream:
            mono = Mono(stream, spec.rate_hz, model.channel, remove_offset=True)
            for window in cut_windows(mono, spec, raise_quiet=True):
                workers.stop_if_asked()
                start_s, kept = (kept_from - window.kept_samples.start) / spec.rate_hz, window.kept_samples
                kept_from, frames = kept_from + len(kept), -(-len(window.samples) // spec.hop_samples)
                part = timeline.between(start_s, start_s + frames * FRAME_S)
                commonness = min((pieces_with[label] for label in part.labels), default=pieces_with[None])
                if (part.checked_s or part.events) and sample.admits(rank := rng.random() * commonness):
                    mel_power = front_end(torch.from_numpy(window.samples))[:frames].cpu().numpy()
                    kept_s = kept.start / spec.rate_hz, kept.stop / spec.rate_hz
                    gained = mel_power * np.float32(10 ** (window.gain_db / 10))
                    sample.add(rank, commonness, Piece(recording, sha256, start_s, gained, part, kept_s))
        return mono.duration_s, mono.warnings

    failed = set()
    results = workers.map(
        lambda n: attempt(lessons[n].recording, partial(read, n)), range(len(lessons)), "reading"
    )
    for lesson, result in zip(lessons, results, strict=True):
        if isinstance(result, Failure):
            on_failure(result)
            failed.add(lesson.recording)
            continue
        lesson.truth.clipped(result[0])  # raises for times that cannot be this recording's
        for warning in result[1]:
            warn(f"{lesson.recording.path}: {warning}")
    return [piece for piece in sample.pieces() if piece.recording not in failed], not failed


def _pieces_with(lessons: Sequence[Lesson], model: ModelSettings) -> Mapping[str | None, float]:
    """About how many pieces have each label. None stands for no label."""
    piece_s, counts = model.spec.window_steps * model.spec.step_s, Counter[str]()
    for _, _, truth in lessons:
        spans = ((e.label, int(e.onset_s / piece_s), int(e.offset_s / piece_s)) for e in truth.events)
        for label, first, last in set(spans):
            counts[label] += last - first + 1
        counts.update(truth.tags)
    return {None: max(counts.values(), default=1) / _UNLABELLED_RARITY} | dict(counts.items())


class _Sample:
    """The pieces of lowest rank that fit, whatever order they come in.

    A rank is a random share of how common the piece's rarest label is, so rare labels are kept whole.
    """

    def __init__(self) -> None:
        self._heap: list[tuple[float, float, Piece]] = []
        self._frames, self._first_left_out = 0, math.inf
        self._lock = threading.Lock()

    def admits(self, rank: float) -> bool:
        return rank < self._first_left_out

    def add(self, rank: float, commonness: float, piece: Piece) -> None:
        with self._lock:
            if self.admits(rank):
                heapq.heappush(self._heap, (-rank, commonness, piece))
                self._frames += max(len(piece.mel_power), _LEAST_COST_FRAMES)
            while self._frames > MOST_FRAMES:
                negated, _, dropped = heapq.heappop(self._heap)
                self._frames -= max(len(dropped.mel_power), _LEAST_COST_FRAMES)
                self._first_left_out = -negated

    def pieces(self) -> list[Piece]:
        """Each weighted by the inverse of its chance, so that figures hold for all the audio."""
        return [
            replace(piece, weight=max(1.0, commonness / self._first_left_out))
            for _, commonness, piece in sorted(self._heap, reverse=True)
        ]


class Placed(NamedTuple):
    piece: Piece
    first: int
    stop: int


def events_by_label(pieces: Sequence[Piece], most: int, rng: Generator) -> dict[str, list[Placed]]:
    """A sample of those with times."""
    found = defaultdict(list)
    for piece in pieces:
        for event in piece.truth.events:
            first, stop = (
                round(event.onset_s / FRAME_S),
                min(round(event.offset_s / FRAME_S), len(piece.mel_power)),
            )
            if first < stop and piece.kept_s[0] <= event.onset_s < piece.kept_s[1]:
                found[event.label].append(Placed(piece, first, stop))
    return {
        label: [some[n] for n in sorted(rng.permutation(len(some))[:most])]
        for label, some in sorted(found.items())
    }

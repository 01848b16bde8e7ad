"""One label's best places so far, in bounded memory, and the close look that turns them into hits."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sedtool.learning.search.query import SEGMENTS, USUAL_ROWS, USUAL_SPAN, Query, steps_of
from sedtool.learning.search.scan import Scan
from sedtool.learning.search.stretches import EXCERPT_ROWS, Excerpts, joined
from sedtool.records import Numbers

_PLACES_PER_HIT, _SPARE_PLACES = 4, 200
_CONTRAST, _LENGTH_COST = 0.1, 0.08  # against the likeness of the shape
_MOVES = (-3, -2, -1, 1, 2, 3)
_SHORTEST, _LONGEST = 0.4, 2.5  # in usual lengths
_MOST_OVERLAP = 0.2  # of the shorter of two hits
_PLACES_AT_ONCE = 256


class Hit(NamedTuple):
    recording: int
    start: float  # in frames
    end: float
    likeness: float


class _Place(NamedTuple):
    rough_likeness: float
    recording: int
    start: float
    excerpt: Excerpts


class Shortlist:
    def __init__(self, query: Query, unlike: Excerpts | None, usual_frames: float, top: int) -> None:
        if unlike:
            query.oppose(unlike, _fitted_spans(unlike, query))
        self.query, self._usual_frames, self._top = query, usual_frames, top
        self._size, self._least = _PLACES_PER_HIT * top + _SPARE_PLACES, -np.inf
        self._places: list[_Place] = []

    def add(self, recording: int, scan: Scan) -> None:
        stretch, (starts, likeness) = scan.stretch, scan.peaks(self.query, self._usual_frames)
        best = np.argsort(-likeness, kind="stable")[: min(self._size, (likeness > self._least).sum())]
        if len(best):
            excerpts = stretch.excerpts(starts[best], np.full(len(best), self._usual_frames))
            for rough, start, *parts in zip(
                likeness[best].tolist(), starts[best].tolist(), *excerpts, strict=True
            ):
                compact = Excerpts(*(part[None].astype(np.float16) for part in parts))
                self._places.append(_Place(rough, recording, stretch.first + start, compact))
        if len(self._places) > 1.2 * self._size:
            self._shorten()

    def hits(self) -> list[Hit]:
        """The best first. No two are the same sound."""
        self._shorten()
        places, found = self._places, []
        for first in range(0, len(places), _PLACES_AT_ONCE):
            found += self._examined(places[first : first + _PLACES_AT_ONCE])
        hits, taken = list[Hit](), defaultdict[tuple[int, int], list[Hit]](list)
        for hit in sorted(found, key=lambda hit: -hit.likeness):
            slot = int(hit.start / self._usual_frames / _LONGEST)
            nearby = (other for side in (-1, 0, 1) for other in taken[hit.recording, slot + side])
            if len(hits) < self._top and not any(_overlap(hit, other) for other in nearby):
                hits.append(hit)
                taken[hit.recording, slot].append(hit)
        return hits

    def _shorten(self) -> None:
        self._places.sort(key=lambda place: -place.rough_likeness)
        if len(self._places) > self._size:
            self._least = self._places[self._size].rough_likeness
            del self._places[self._size :]

    def _examined(self, places: list[_Place]) -> list[Hit]:
        excerpts = Excerpts(
            *(part.astype(np.float32) for part in joined([place.excerpt for place in places]))
        )
        spans = _fitted_spans(excerpts, self.query)
        frames = (spans - USUAL_SPAN[0]) / USUAL_ROWS * self._usual_frames
        return [
            Hit(place.recording, place.start + start, place.start + end, likeness)
            for place, (start, end), likeness in zip(
                places, frames.tolist(), self.query.likeness(excerpts, spans).tolist(), strict=True
            )
        ]


def _fitted_spans(excerpts: Excerpts, query: Query) -> Numbers:
    """Each edge in turn moves to where the shape fits best and the label's bands change most."""
    levels, floors = (
        excerpts.levels[:, None][..., query.lens.bands],
        excerpts.floors[:, None][..., query.lens.bands],
    )
    profile = query.centre.excess.reshape(SEGMENTS, -1).max(axis=0).clip(0) ** 2 + np.float32(1e-9)
    loudness = ((levels - floors).clip(0) @ (profile / profile.sum()))[..., None]
    spans, beside = np.tile(USUAL_SPAN, (len(levels), 1)), USUAL_ROWS / SEGMENTS
    scale = steps_of(loudness, USUAL_SPAN, 1)[..., 0, 0] + 4

    def worth(tried: Numbers) -> Numbers:
        rise, fall = (
            np.diff(steps_of(loudness, tried[..., edge, None] + [-beside, beside], 2)[..., 0])[..., 0]
            for edge in (0, 1)
        )
        share = np.diff(tried)[..., 0] / USUAL_ROWS
        fit = query.shape_likeness(levels, floors, tried) + _CONTRAST * (rise - fall) / scale
        return np.asarray(fit - _LENGTH_COST * np.log(share) ** 2)

    for step in (beside, beside / 2.5):
        for edge in (0, 1):
            tried = np.repeat(spans[:, None], len(_MOVES) + 1, axis=1)
            tried[:, 1:, edge] += np.multiply(_MOVES, step)
            direction = 1 if edge else -1
            lengths = np.diff(tried)[..., 0].clip(_SHORTEST * USUAL_ROWS, _LONGEST * USUAL_ROWS)
            tried[..., edge] = (tried[..., 1 - edge] + direction * lengths).clip(0, EXCERPT_ROWS)
            spans = tried[np.arange(len(spans)), worth(tried).argmax(axis=1)]
    return spans


def _overlap(one: Hit, other: Hit) -> bool:
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared > _MOST_OVERLAP * min(one.end - one.start, other.end - other.start)

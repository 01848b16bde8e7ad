"""Moving the edges of spans to where the sound starts and stops. See docs/accuracy.md.

Each edge is seen through a window of cells that runs from outside its span to inside. An offset's window
runs backwards in time, so one rule serves both, on arrays of edges x cells.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.events.spans import TIME_DECIMALS, Curves, Span
from sedtool.grid import FRAME_S, LEVEL_BANDS, LEVEL_STEP_DB
from sedtool.records import Floats, Scores
from sedtool.store.spool import release_pages

_Indices: TypeAlias = NDArray[np.intp]
_Mask: TypeAlias = NDArray[np.bool_]

_CELL_FRAMES, _CELL_BANDS = 4, 2
_CELL_S = _CELL_FRAMES * FRAME_S
_OUTER_CELLS, _INNER_CELLS = 96, 64  # how far an edge may move
_WINDOW = np.arange(-_OUTER_CELLS, _INNER_CELLS)
_TILE_CELLS = 512  # the edges in a tile share one reading of the levels, and one background
_BATCH_EDGES = 128

_BACKGROUND_SHARE = 0.35  # of the time, a band is at or under its background
_FLUTTER_DB = 2.0  # noise strays this far over its background by itself
_TEMPLATE_FLOOR = 0.3  # bands with less than this share of the highest rise may be another sound's
# The sounds next to an edge are those that it must be told from.
_NEARNESS = 10 * np.exp(-np.abs(_WINDOW * _CELL_S), dtype=np.float32)
_BRIEF_CELLS, _LASTING_CELLS, _PAUSE_CELLS = 2, 8, 16
_CLEAR_RISE, _CLEAR_DB = 0.15, 0.2
_SHORTEST_S = 0.05

# What counts for a place as the edge. Fitted on the tuning scenes, for two models at once, and rounded.
_EACH_SECOND, _EACH_SECOND_SCORED, _EACH_SECOND_AUDIBLE = -1.2, 2.5, 4.5
_SCORE_RISE = 2.5
_SOUND_HERE, _SOUND_AFTER, _SOUND_JUST_BEFORE, _SOUND_LATELY = 1.5, 7.0, -6.0, -2.0


def sharpen(spans: Sequence[Span], curves: Curves) -> list[Span]:
    """`spans` go by label, then time. A label's edges never depend on which other labels are there."""
    cell_count = len(curves.scores.levels) // _CELL_FRAMES
    if not spans or not cell_count:
        return list(spans)
    times_s = np.array([(span.onset_s, span.offset_s) for span in spans]).ravel()
    places = np.rint(times_s / _CELL_S).astype(np.intp).clip(0, cell_count)
    lengths = np.repeat(places[1::2] - places[::2], 2).clip(1)
    labels = np.repeat([span.label for span in spans], 2)
    # Beyond the label's next span lie that span's own edges.
    gaps = np.where(labels[2::2] == labels[:-2:2], places[2::2] - places[1:-1:2], _OUTER_CELLS)
    rooms = np.concatenate([[_OUTER_CELLS], gaps.repeat(2), [_OUTER_CELLS]])
    inward = np.tile([1, -1], len(spans))
    tiles = places // _TILE_CELLS
    order = np.argsort(tiles, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        tile = _Tile(curves, int(tiles[members[0]]), cell_count)
        for first in range(0, len(members), _BATCH_EDGES):
            edges = members[first : first + _BATCH_EDGES]
            within = (-rooms[edges, None] <= _WINDOW) & (lengths[edges, None] > _WINDOW)
            found_s, clear = tile.find(places[edges], inward[edges], labels[edges], within)
            times_s[edges[clear]] = found_s[clear]
        release_pages(curves.scores.levels)
    return [
        Span(span.label, onset_s, offset_s, span.peak)
        if min(offset_s, curves.scores.duration_s) - onset_s >= _SHORTEST_S
        else span
        for span, (onset_s, offset_s) in zip(
            spans, times_s.round(TIME_DECIMALS).reshape(-1, 2).tolist(), strict=True
        )
    ]


class _Tile:
    def __init__(self, curves: Curves, number: int, cell_count: int) -> None:
        self._curves, self._cell_count = curves, cell_count
        self._stop = min(cell_count, (number + 1) * _TILE_CELLS + _OUTER_CELLS)
        self._start = max(0, self._stop - _TILE_CELLS - 2 * _OUTER_CELLS)
        self._excess_db = _excess_db(curves.scores, self._start, self._stop)

    def find(
        self, places: _Indices, inward: _Indices, labels: _Indices, within: _Mask
    ) -> tuple[NDArray[np.float64], _Mask]:
        """Each edge's best time, and whether the sound clearly changes there."""
        cells = (places - (inward < 0))[:, None] + inward[:, None] * _WINDOW
        real = (cells >= 0) & (cells < self._cell_count)
        allowed = real & within
        inside = allowed & (_WINDOW >= 0)
        score = self._scores(cells, labels) * real
        score = np.minimum(score / ((score * inside).max(axis=1, keepdims=True) + 1e-9), 1)
        elsewhere = np.square(np.square(1 - score)) * (real & ~inside)
        excess_db = self._excess_db.take(np.where(real, cells - self._start, -1), axis=0)
        heard = np.square(score) * inside
        template, contrast_db, audible, prominent = _listen(excess_db, heard, elsewhere * _NEARNESS)

        merit, rise = _merit(score, audible, prominent, real)
        best = np.where(allowed, merit, -np.inf).argmax(axis=1)
        rows = np.arange(len(best))
        # Where the model hears the label all around, a passing sound must not be taken for its start.
        onward = inside & (_WINDOW[best, None] <= _WINDOW)
        is_sustained = ((audible + prominent - 1) * onward).sum(axis=1) > _PAUSE_CELLS
        clear = (rise[rows, best] >= _CLEAR_RISE) & (contrast_db >= _CLEAR_DB)
        clear &= is_sustained | (elsewhere.sum(axis=1) >= 1)
        return self._exact_times_s(cells[rows, best] + (inward < 0), inward, template), clear

    def _scores(self, cells: _Indices, labels: _Indices) -> Floats:
        """Each edge's label's score at its cells, on straight lines between the middles of the steps."""
        steps_per_cell = _CELL_S / self._curves.scores.step_s
        last = len(self._curves.scores.values) - 1
        steps = ((np.arange(self._start, self._stop) + 0.5) * steps_per_cell - 0.5).clip(0, last)
        before = steps.astype(np.intp)
        wanted, rows = np.unique(labels, return_inverse=True)
        curves = self._curves.read(wanted.tolist(), slice(before[0], before[-1] + 2))
        low, high = (curves.take(before - before[0] + ahead, axis=1, mode="clip") for ahead in (0, 1))
        fine: Floats = low + (high - low) * (steps - before).astype(np.float32)
        return fine.take(cells + (rows * len(steps) - self._start)[:, None], mode="clip")

    def _exact_times_s(self, places: _Indices, inward: _Indices, template: Floats) -> NDArray[np.float64]:
        """Within a cell of each place, the frame at which the level passes halfway."""
        scores, nearby = self._curves.scores, np.arange(-_CELL_FRAMES, _CELL_FRAMES)
        frames = (places * _CELL_FRAMES - (inward < 0))[:, None] + inward[:, None] * nearby
        levels = scores.levels.take(frames, axis=0, mode="clip").astype(np.float32)
        level = (levels @ template.repeat(_CELL_BANDS, axis=1)[:, :, None])[:, :, 0]
        over = level - (level.min(axis=1, keepdims=True) + level.max(axis=1, keepdims=True)) / 2
        shifts = nearby[(over - over.cumsum(axis=1)).argmax(axis=1)]
        times_s = (places * _CELL_FRAMES + inward * shifts) * FRAME_S
        times_s[places == 0] = 0
        times_s[places == self._cell_count] = scores.duration_s + FRAME_S  # it is cut to the duration later
        return np.asarray(times_s, np.float64)


def _excess_db(scores: Scores, start: int, stop: int) -> Floats:
    """Cells x bands: the level over the background. A last row of zeros stands for beyond the recording."""
    frames = scores.levels[start * _CELL_FRAMES : stop * _CELL_FRAMES].reshape(-1, _CELL_FRAMES, LEVEL_BANDS)
    sums = frames.sum(axis=1, dtype=np.uint16).reshape(len(frames), -1, _CELL_BANDS).astype(np.float32)
    level_db = np.einsum("cbn->cb", sums) * np.float32(LEVEL_STEP_DB / _CELL_FRAMES / _CELL_BANDS)
    background_db = np.sort(level_db, axis=0)[int(_BACKGROUND_SHARE * len(level_db))]
    excess_db: Floats = np.maximum(np.vstack([level_db, background_db]) - background_db - _FLUTTER_DB, 0)
    return excess_db


def _listen(excess_db: Floats, heard: Floats, elsewhere: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The bands that are louder where the model hears the label than elsewhere, and by how much.

    Then, from 0 to 1 for each cell, whether those bands are over the background, and over the sounds nearby.
    """
    weights = np.stack([heard, elsewhere], axis=1)
    weights /= weights.sum(axis=2, keepdims=True) + np.array([[1e-9], [1]], np.float32)
    spectra_db = weights @ excess_db
    template = np.maximum(spectra_db[:, 0] - spectra_db[:, 1], 0)
    template = np.maximum(template - _TEMPLATE_FLOOR * template.max(axis=1, keepdims=True), 0)
    template /= template.sum(axis=1, keepdims=True) + 1e-9
    activity_db = (excess_db @ template[:, :, None])[:, :, 0]
    heard_db, elsewhere_db = (spectra_db @ template[:, :, None]).swapaxes(0, 1)
    contrast_db = heard_db - elsewhere_db
    prominent = ((activity_db - elsewhere_db) / (contrast_db + 1)).clip(0, 1)
    return template, contrast_db[:, 0], np.tanh(activity_db), prominent


def _merit(score: Floats, audible: Floats, prominent: Floats, real: _Mask) -> tuple[Floats, Floats]:
    """How good the start of each cell is as the edge, and how much the sound rises there."""
    gain = (np.sqrt(score) * (_EACH_SECOND_SCORED + _EACH_SECOND_AUDIBLE * audible) + _EACH_SECOND) * real
    after = _over((audible + prominent) / 2, _LASTING_CELLS, np.add) / _LASTING_CELLS
    just_before = _over((audible + 3 * prominent) / 4, -_BRIEF_CELLS, np.add) / _BRIEF_CELLS
    score_rise = _over(score, _LASTING_CELLS, np.add) - _over(score, -_LASTING_CELLS, np.add)
    merit: Floats = (gain - gain.cumsum(axis=1)) * _CELL_S + _SCORE_RISE / _LASTING_CELLS * score_rise
    merit += _SOUND_HERE * prominent + _SOUND_AFTER * after + _SOUND_JUST_BEFORE * just_before
    merit += _SOUND_LATELY * _over(audible, -_PAUSE_CELLS, np.maximum)
    return merit, np.subtract(after, just_before)


def _over(values: Floats, cells: int, join: np.ufunc) -> Floats:
    """Joins that many cells, a power of two, from each cell's start, or before it if negative.

    The window's last cells are taken to go on, or a sound would seem to start there.
    """
    first = min(cells, 0)
    joined = values.T.take(np.arange(first, first + len(_WINDOW) + abs(cells) - 1), axis=0, mode="clip")
    for doubling in range(abs(cells).bit_length() - 1):
        joined = join(joined[: -(2**doubling)], joined[2**doubling :])
    return joined.T

"""Moving the edges of spans to where the sound starts and stops. See docs/accuracy.md.

Each edge is seen through a window of cells that runs from outside its span to inside. An offset's window
runs backwards in time, so one rule serves both, on arrays of edges x cells.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.events.evidence import edge_merit, listen
from sedtool.events.spans import TIME_DECIMALS, Curves, Span
from sedtool.records import LEVEL_BANDS, LEVEL_STEP_DB, Floats, Scores
from sedtool.store.mapping import release_pages

_Indices: TypeAlias = NDArray[np.intp]
_Mask: TypeAlias = NDArray[np.bool_]

_CELL_FRAMES, _CELL_BANDS = 4, 2
_OUTER_CELLS, _INNER_CELLS = 96, 64  # how far an edge may move
_WINDOW = np.arange(-_OUTER_CELLS, _INNER_CELLS)
_TILE_CELLS = 512  # the edges in a tile share one reading of the levels
_BATCH_EDGES = 128

_HEARD_SHARE = 0.3  # of the peak score
# A band is under its background for this share of the time, if the label is seldom heard, and if always.
_BACKGROUND_SHARE, _LEAST_BACKGROUND_SHARE = 0.45, 0.05
_FLUTTER_DB = 2.0  # noise strays this far over its background by itself
# The sounds next to an edge are those that it must be told from.
_NEAR_CELLS = 25
_NEARNESS = 10 * np.exp(-np.abs(_WINDOW / _NEAR_CELLS), dtype=np.float32)
_CLEAR_RISE, _CLEAR_DB = 0.15, 0.5
_SUSTAINED_CELLS = 16
_SHORTEST_S = 0.05


def sharpen(spans: Sequence[Span], curves: Curves) -> list[Span]:
    """`spans` go by label, then time. A label's edges never depend on which other labels are there."""
    cell_count = len(curves.scores.levels) // _CELL_FRAMES
    if not spans or not cell_count:
        return list(spans)
    times_s = np.array([(span.onset_s, span.offset_s) for span in spans]).ravel()
    places = np.rint(times_s / (_CELL_FRAMES * curves.scores.frame_s)).astype(np.intp).clip(0, cell_count)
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
        self._cell_s = _CELL_FRAMES * curves.scores.frame_s
        self._stop = min(cell_count, (number + 1) * _TILE_CELLS + _OUTER_CELLS)
        self._start = max(0, self._stop - _TILE_CELLS - 2 * _OUTER_CELLS)
        self._level_db = _level_db(curves.scores, self._start, self._stop)
        self._ranked_db = np.sort(self._level_db, axis=0)

    def find(
        self, places: _Indices, inward: _Indices, labels: _Indices, within: _Mask
    ) -> tuple[NDArray[np.float64], _Mask]:
        """Each edge's best time, and whether the sound clearly changes there."""
        cells = (places - (inward < 0))[:, None] + inward[:, None] * _WINDOW
        real = (cells >= 0) & (cells < self._cell_count)
        allowed = real & within
        inside = allowed & (_WINDOW >= 0)
        in_tile = (cells - self._start).clip(0, len(self._level_db) - 1)
        curves = self._scores(labels)
        both = np.take_along_axis(curves, in_tile[None], axis=2) * real
        peaks = (both * inside).max(axis=2, keepdims=True) + 1e-9
        unheld, score = np.minimum(both / peaks, 1)
        elsewhere = np.square(np.square(1 - score)) * (real & ~inside)
        excess_db = self._excess_db(in_tile, (curves[1] < _HEARD_SHARE * peaks[1]).mean(axis=1))
        excess_db[~real] = 0
        heard = np.square(unheld) * inside  # held scores would take in the sound next to it
        template, contrast_db, audible, prominent = listen(excess_db, heard, elsewhere * _NEARNESS)

        merit, rise = edge_merit(score, audible, prominent, real, self._cell_s)
        best = np.where(allowed, merit, -np.inf).argmax(axis=1)
        rows = np.arange(len(best))
        # Where the model hears the label all around, a passing sound must not be taken for its start.
        onward = inside & (_WINDOW[best, None] <= _WINDOW)
        is_sustained = ((audible + prominent - 1) * onward).sum(axis=1) > _SUSTAINED_CELLS
        clear = (rise[rows, best] >= _CLEAR_RISE) & (contrast_db >= _CLEAR_DB)
        clear &= is_sustained | (elsewhere.sum(axis=1) >= 1)
        return self._exact_times_s(cells[rows, best] + (inward < 0), inward, template), clear

    def _excess_db(self, in_tile: _Indices, unheard_shares: NDArray[np.float64]) -> Floats:
        """Edges x cells x bands: the level over the background.

        The more of the time a label is heard, the lower that lies among the levels, or it would be the sound.
        """
        shares = np.maximum(_BACKGROUND_SHARE * unheard_shares, _LEAST_BACKGROUND_SHARE)
        excess_db = self._level_db.take(in_tile, axis=0)
        excess_db -= self._ranked_db[(shares * len(self._ranked_db)).astype(np.intp), None] + _FLUTTER_DB
        return np.maximum(excess_db, 0, out=excess_db)

    def _scores(self, labels: _Indices) -> Floats:
        """`Curves.read` for the tile's cells, on straight lines between the middles of the steps."""
        steps_per_cell = self._cell_s / self._curves.scores.step_s
        last = len(self._curves.scores.values) - 1
        steps = ((np.arange(self._start, self._stop) + 0.5) * steps_per_cell - 0.5).clip(0, last)
        before = steps.astype(np.intp)
        wanted, rows = np.unique(labels, return_inverse=True)
        curves = self._curves.read(wanted.tolist(), slice(before[0], before[-1] + 2))
        low, high = (curves.take(before - before[0] + ahead, axis=2, mode="clip") for ahead in (0, 1))
        fine: Floats = low + (high - low) * (steps - before).astype(np.float32)
        return fine[:, rows]

    def _exact_times_s(self, places: _Indices, inward: _Indices, template: Floats) -> NDArray[np.float64]:
        """Within a cell of each place, the frame at which the level passes halfway."""
        scores, nearby = self._curves.scores, np.arange(-_CELL_FRAMES, _CELL_FRAMES)
        frames = (places * _CELL_FRAMES - (inward < 0))[:, None] + inward[:, None] * nearby
        levels = scores.levels.take(frames, axis=0, mode="clip").astype(np.float32)
        level = (levels @ template.repeat(_CELL_BANDS, axis=1)[:, :, None])[:, :, 0]
        over = level - (level.min(axis=1, keepdims=True) + level.max(axis=1, keepdims=True)) / 2
        shifts = nearby[(over - over.cumsum(axis=1)).argmax(axis=1)]
        times_s = (places * _CELL_FRAMES + inward * shifts) * scores.frame_s
        times_s[places == 0] = 0
        times_s[places == self._cell_count] = (
            scores.duration_s + scores.frame_s
        )  # it is cut to the duration later
        return np.asarray(times_s, np.float64)


def _level_db(scores: Scores, start: int, stop: int) -> Floats:
    """Cells x bands, over an arbitrary zero."""
    frames = scores.levels[start * _CELL_FRAMES : stop * _CELL_FRAMES].reshape(-1, _CELL_FRAMES, LEVEL_BANDS)
    sums = frames.sum(axis=1, dtype=np.uint16).reshape(len(frames), -1, _CELL_BANDS).astype(np.float32)
    level_db: Floats = np.einsum("cbn->cb", sums) * np.float32(LEVEL_STEP_DB / _CELL_FRAMES / _CELL_BANDS)
    return level_db

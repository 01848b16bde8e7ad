"""The quick first look at all of the audio: where a label's sound may be, if it has its usual length.

A label's own scales and bands go into its few vectors, so that all labels can share a stretch's many rows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sedtool.learning.search.query import SEGMENTS, Query, unit
from sedtool.learning.search.stretches import Stretch
from sedtool.records import LEVEL_BANDS, Numbers

_RUNS_PER_WIDTH = 3


class _Runs(NamedTuple):
    """The means of some rows in a row."""

    stride: int
    means: Numbers
    squares: Numbers


class Scan:
    def __init__(self, stretch: Stretch) -> None:
        self.stretch, excess = stretch, (stretch.levels - stretch.floor).clip(0)
        self._runs = cache(lambda frames, width: _runs(stretch.layers.get(frames, excess), width))

    def peaks(self, query: Query, usual_frames: float) -> tuple[Numbers, Numbers]:
        """The first frames of the spans that beat their neighbours, and their rough likeness."""
        hop, reach, kept = usual_frames / SEGMENTS, SEGMENTS // 2, self.stretch.kept
        middles = np.arange(0, len(self.stretch.levels), hop)
        likeness = query.weights[1:].sum() * self._shape_likeness(query, hop, middles)
        likeness += query.weights[0] * self._layer_likeness(query, usual_frames, middles)
        around = sliding_window_view(np.pad(likeness, reach, constant_values=-np.inf), len(likeness))
        is_peak = (likeness > around[:reach].max(axis=0)) & (likeness >= around[reach:].max(axis=0))
        is_peak &= (kept.start <= middles) & (middles < kept.stop)
        return middles[is_peak] - usual_frames / 2, likeness[is_peak]

    def _shape_likeness(self, query: Query, hop: float, middles: Numbers) -> Numbers:
        """The correlation of the excess over the background."""
        vectors, bands = np.zeros((SEGMENTS + 1, LEVEL_BANDS), np.float32), query.lens.bands
        vectors[:-1, bands], vectors[-1, bands] = unit(query.centre.excess).reshape(SEGMENTS, -1), 1
        stride, means, squares = self._runs(1, max(1, round(hop)))
        places = (middles / stride).astype(np.intp).clip(0, len(means) - 1)
        terms = np.zeros((SEGMENTS + 2, len(middles) + SEGMENTS - 1), np.float32)
        terms[:, SEGMENTS // 2 :][:, : len(middles)] = np.vstack([vectors @ means.T, squares @ vectors[-1]])[
            :, places
        ]
        by_segment = sliding_window_view(terms, len(middles), axis=1)
        products, (sums, squares) = by_segment[:SEGMENTS].trace(), by_segment[SEGMENTS:].sum(axis=1)
        return np.asarray(products / np.sqrt((squares - sums**2 / (SEGMENTS * len(bands))).clip(0) + 1))

    def _layer_likeness(self, query: Query, usual_frames: float, middles: Numbers) -> Numbers:
        """A counter-example that is nearer counts against it."""
        lens, layers, total = query.lens, self.stretch.layers, np.zeros(len(middles), np.float32)
        parts = map(lens.by_layer, (lens.layer_means, lens.layer_scales, query.layer_targets))
        for frames, mean, scale, targets in zip(layers, *parts, strict=True):
            width = min(max(1, round(usual_frames / frames)), len(layers[frames]))
            stride, means, squares = self._runs(frames, width)
            vectors = np.vstack([targets, mean * scale]) * scale
            products = vectors @ means.T - (vectors @ mean)[:, None]
            lengths = squares @ scale**2 - 2 * products[-1] - vectors[-1] @ mean
            cosines = products[:-1] / np.sqrt(lengths.clip(0) + 0.01)
            own = cosines[0] - (cosines[1:] - cosines[0]).max(axis=0, initial=0)
            total += np.interp(middles, (np.arange(len(own)) * stride + width / 2) * frames, own)
        return total / np.float32(len(layers) ** 0.5)


def _runs(rows: Numbers, width: int) -> _Runs:
    stride, width = max(1, width // _RUNS_PER_WIDTH), min(width, len(rows))
    means = rows[: len(rows) - width + 1 : stride].astype(np.float32)
    for number in range(1, width):
        means += rows[number::stride][: len(means)]
    means *= np.float32(1 / width)
    return _Runs(stride, means, np.square(means))

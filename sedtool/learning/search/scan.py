"""The quick first look at all of the audio: where a label's sound may be, if it has its usual length."""

import numpy as np

from sedtool.learning.search.query import SEGMENTS, Query, unit
from sedtool.learning.search.stretches import Stretch
from sedtool.records import Numbers


def scan(stretch: Stretch, query: Query, usual_frames: float) -> tuple[Numbers, Numbers]:
    """The first frames of the spans that beat their neighbours, and their rough likeness."""
    hop = usual_frames / SEGMENTS
    shape = _shape_likeness(stretch, query, hop)
    middles = np.arange(len(shape)) * hop
    likeness = query.weights[1:].sum() * shape + query.weights[0] * _layer_likeness(
        stretch, query, usual_frames, middles
    )
    reach = SEGMENTS // 2
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(likeness, reach, constant_values=-np.inf), len(likeness)
    )
    is_peak = (likeness > around[:reach].max(axis=0)) & (likeness >= around[reach:].max(axis=0))
    is_peak &= (stretch.kept.start <= middles) & (middles < stretch.kept.stop)
    return middles[is_peak] - usual_frames / 2, likeness[is_peak]


def _shape_likeness(stretch: Stretch, query: Query, hop: float) -> Numbers:
    """The correlation of the excess, for a span around each hop."""
    excess, template = stretch.excess, unit(query.centre.excess).reshape(SEGMENTS, -1)
    starts = np.arange(0, len(excess), hop).astype(np.intp)
    segments = _run_means(excess[:, query.lens.bands], starts, max(1, round(hop)))
    segments = np.pad(segments, ((SEGMENTS // 2, SEGMENTS // 2 - 1), (0, 0)))
    by_segment, count = segments @ template.T, len(starts)
    products = sum(by_segment[n : n + count, n] for n in range(SEGMENTS))
    sums, squares = (
        np.convolve(each, np.ones(SEGMENTS), "valid")
        for each in (segments.sum(axis=1), np.einsum("ij,ij->i", segments, segments))
    )
    return np.asarray(products / np.sqrt((squares - sums**2 / template.size).clip(0) + 1))


def _layer_likeness(stretch: Stretch, query: Query, usual_frames: float, middles: Numbers) -> Numbers:
    lens, total = query.lens, np.zeros(len(middles), np.float32)
    targets = unit(query.centre.layers)[None]
    if query.unlike_layers is not None:
        targets = np.vstack([targets, query.unlike_layers])
    parts = map(lens.by_layer, (lens.layer_means, lens.layer_scales, targets))
    for (frames, layer), mean, scale, target in zip(stretch.layers.items(), *parts, strict=True):
        width = min(max(1, round(usual_frames / frames)), len(layer))
        starts = np.arange(0, len(layer) - width + 1, max(1, width // 3))
        rows = _run_means(layer, starts, width)
        rows -= mean
        rows *= scale
        cosines = rows @ target.T / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-6)[:, None]
        own = cosines[:, 0] - (cosines[:, 1:] - cosines[:, :1]).max(axis=1, initial=0)
        total += np.interp(middles, (starts + width / 2) * frames, own)
    return total / np.float32(len(stretch.layers) ** 0.5)


def _run_means(rows: Numbers, starts: Numbers, width: int) -> Numbers:
    """Of `width` rows from each start."""
    total = rows.take(starts, axis=0).astype(np.float32, copy=False)
    for number in range(1, width):
        total += rows.take(starts + number, axis=0, mode="clip")
    total *= np.float32(1 / width)
    return total

"""Dynamic time warping (DTW) within a band, and barycentres under it (DBA; Petitjean et al. 2011).

A series is steps x features. Many pairs go at once. dtaidistance has no wheel for Linux on ARM, and
tslearn takes longer to compile than a search may take.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sedtool.records import Numbers

_DBA_ROUNDS = 5


class Alignment(NamedTuple):
    distances: Numbers  # for each pair, the root of the squared differences along its path
    paths: Numbers  # pairs x the target's steps x the series' steps: 1 where the path goes


def align(series: Numbers, targets: Numbers, band: int) -> Alignment:
    """Each series to its target, or all to one, of the same length. No step moves further than `band`."""
    pairs, steps = np.arange(len(series)), series.shape[1]
    squares = np.square(targets).sum(axis=-1)[..., None] + np.square(series).sum(axis=-1)[:, None]
    costs = (squares - 2 * targets @ series.transpose(0, 2, 1)).clip(0).transpose(1, 2, 0)
    totals = np.full((steps + 1, steps + 1, len(pairs)), np.inf, costs.dtype)
    totals[0, 0] = 0
    for i in range(steps):
        above = np.minimum(totals[i, :-1], totals[i, 1:])
        for j in range(max(0, i - band), min(steps, i + band + 1)):
            totals[i + 1, j + 1] = costs[i, j] + np.minimum(above[j], totals[i + 1, j])
    paths = np.zeros((len(pairs), steps, steps), series.dtype)
    rows, columns = np.full((2, len(pairs)), steps - 1)
    while (rows | columns).any():
        paths[pairs, rows, columns] = 1
        before = (
            totals[rows, columns, pairs],
            totals[rows, columns + 1, pairs],
            totals[rows + 1, columns, pairs],
        )
        move = np.argmin(before, axis=0)
        rows, columns = (rows - (move != 2)).clip(0), (columns - (move != 1)).clip(0)
    paths[:, 0, 0] = 1
    return Alignment(np.sqrt(totals[-1, -1]), paths)


def warped(series: Numbers, paths: Numbers) -> Numbers:
    """With the timing of their targets."""
    return np.asarray(paths @ series / paths.sum(axis=2, keepdims=True))


def barycentre(
    series: Numbers, band: int, weights: Numbers | None = None, start: Numbers | None = None
) -> Numbers:
    """The series that lies nearest to them all. By default it starts from their plain mean."""
    shares = (np.ones(len(series)) if weights is None else weights).astype(series.dtype)[:, None, None]
    centre = (shares * series).sum(axis=0) / shares.sum() if start is None else start
    for _ in range(_DBA_ROUNDS):
        paths = shares * align(series, centre, band).paths
        centre = (paths @ series).sum(axis=0) / paths.sum(axis=(0, 2))[:, None]
    return centre


def stretched(rows: Numbers, steps: int) -> Numbers:
    """The mean of each of that many equal parts of the last axis but one."""
    edges = np.linspace(0, rows.shape[-2], steps + 1)
    return span_weights(edges[:-1], edges[1:], rows.shape[-2]) @ rows


def span_weights(starts: Numbers, ends: Numbers, rows: int) -> Numbers:
    """For each span, the weights of that many rows that give their mean over it."""
    places = np.arange(rows, dtype=np.float32)
    starts = np.minimum(starts, rows - 0.01, dtype=np.float32)[..., None]
    ends = np.maximum(ends, 0.01, dtype=np.float32)[..., None]
    covered: Numbers = (np.minimum(ends, places + 1) - np.maximum(starts, places)).clip(0)
    return np.asarray(covered / covered.sum(axis=-1, keepdims=True))

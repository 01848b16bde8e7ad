"""Shrinking a long series to a picture's pixels. Each keeps its largest value, so short sounds show."""

from collections.abc import Iterable

import numpy as np

from sedtool.records import Floats


def pooled(blocks: Iterable[Floats], rows: int, most: int) -> Floats:
    """From `rows` rows, which arrive in blocks, to at most `most`."""
    count, done = min(rows, most), 0
    for block in blocks:
        if not done:
            result = np.full((count, *block.shape[1:]), -np.inf, np.float32)
        if len(block):
            places = np.arange(done, done + len(block)) * count // rows
            starts = np.flatnonzero(np.diff(places, prepend=-1))
            filled = places[starts]
            result[filled] = np.maximum(result[filled], np.maximum.reduceat(block, starts))
            done += len(block)
    return result

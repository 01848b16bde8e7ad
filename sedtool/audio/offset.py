"""Removing a recorder's DC offset, which nobody hears but a model does."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from sedtool.audio.stream import BLOCK_SAMPLES, regroup
from sedtool.records import Floats

_SLICE_S = 0.25


def without_offset(blocks: Iterable[Floats], rate_hz: int, channels: int) -> Iterator[Floats]:
    """Subtracts straight lines between the means around the slices' ends, so that an offset may drift.

    SciPy's high-pass filters take longer to import than a short recording takes to detect.
    """
    size = round(_SLICE_S * rate_hz)
    lines, halves = _ramps(size), _taper(2 * size).reshape(2, size).T
    piece_frames = size * max(2, BLOCK_SAMPLES // (size * channels))
    start: Floats | None = None  # the offset where a piece starts
    # Each piece's last slice only lends its samples to the mean before it.
    for piece, is_last in regroup(blocks, piece_frames, overlap=size):
        samples, whole = np.ascontiguousarray(piece.T), len(piece) // size
        if start is None:
            start = samples[:, :size] @ _taper(min(size, len(piece)))[:, None]
        shares = samples[:, : whole * size].reshape(channels, whole, size) @ halves
        means = np.hstack([start, shares[:, :-1, 0] + shares[:, 1:, 1]])
        start = means[:, -1:]
        means = np.hstack([means, start, start])  # the last offset holds to the recording's end
        offsets = np.stack([means[:, :-1], means[:, 1:]], axis=2).reshape(-1, 2) @ lines
        offsets = offsets.reshape(channels, -1)[:, : len(piece) if is_last else len(piece) - size]
        yield np.subtract(samples[:, : offsets.shape[1]], offsets, out=offsets).T


@lru_cache(4)
def _ramps(frames: int) -> Floats:
    ramp = np.linspace(0, 1, frames, dtype=np.float32)
    return np.stack([1 - ramp, ramp])


@lru_cache(8)
def _taper(frames: int) -> Floats:
    """Weights that keep low notes out of a mean."""
    weights = np.sin(np.linspace(0, np.pi, frames + 2, dtype=np.float32)[1:-1]) ** 2
    return np.asarray(weights / weights.sum(), np.float32)

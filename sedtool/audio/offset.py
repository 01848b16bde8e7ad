"""Removing a recorder's DC offset, which nobody hears but a model does."""

from collections.abc import Iterable, Iterator

import numpy as np

from sedtool.audio.stream import BLOCK_SAMPLES, regroup
from sedtool.records import Floats

_SLICE_S = 0.1


def without_offset(blocks: Iterable[Floats], rate_hz: int, channels: int) -> Iterator[Floats]:
    """Subtracts a line from each slice's mean to the next, so that an offset may drift.

    SciPy's high-pass filters take longer to import than a short recording takes to detect.
    """
    slice_frames = round(_SLICE_S * rate_hz)
    ramp = np.linspace(0, 1, slice_frames, dtype=np.float32)
    lines, taper = np.stack([1 - ramp, ramp]), _taper(slice_frames)
    previous: Floats | None = None
    for block, _ in regroup(blocks, slice_frames * max(1, BLOCK_SAMPLES // (slice_frames * channels))):
        by_channel, whole = np.ascontiguousarray(block.T), len(block) // slice_frames
        means = by_channel[:, : whole * slice_frames].reshape(channels, whole, slice_frames) @ taper
        if previous is None:
            previous = means[:, :1] if whole else by_channel @ _taper(len(block))[:, None]
        means = np.hstack([previous, means])
        previous = means[:, -1:]
        # A last, partial slice is too short to have a mean of its own.
        ends = np.stack([means, np.hstack([means[:, 1:], previous])], axis=2)
        offsets = (ends.reshape(-1, 2) @ lines).reshape(channels, -1)[:, : len(block)]
        yield np.subtract(by_channel, offsets, out=offsets).T


def _taper(frames: int) -> Floats:
    """Weights that keep low notes out of a mean."""
    weights = np.sin(np.linspace(0, np.pi, frames + 2, dtype=np.float32)[1:-1]) ** 2
    return np.asarray(weights / weights.sum(), np.float32)

"""Slaney's mel scale and filters. They equal librosa's, whose import takes longer than most whole jobs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_KNEE_HZ, _KNEE_MEL = 1000, 15  # linear below, logarithmic above
_MELS_PER_LOG = 27 / np.log(6.4)


def to_mel(hz: ArrayLike) -> NDArray[np.float64]:
    knees = np.asarray(hz, np.float64) / _KNEE_HZ
    return np.asarray(_KNEE_MEL * np.minimum(knees, 1) + _MELS_PER_LOG * np.log(np.maximum(knees, 1)))


def band_edges_hz(bands: int, low_hz: float, high_hz: float) -> NDArray[np.float64]:
    """Band i rises from edge i, peaks at the next, and ends at the one after."""
    mels = np.linspace(to_mel(low_hz), to_mel(high_hz), bands + 2)
    above = np.exp(np.maximum(mels - _KNEE_MEL, 0) / _MELS_PER_LOG)
    return np.asarray(_KNEE_HZ * np.minimum(mels / _KNEE_MEL, 1) * above)


def mel_filters(bins_hz: NDArray[np.float64], edges_hz: NDArray[np.float64]) -> NDArray[np.float32]:
    """Bins x bands: triangles of equal area."""
    filters = np.empty((len(bins_hz), len(edges_hz) - 2), np.float32)
    for band in range(filters.shape[1]):
        low, peak, high = edges_hz[band : band + 3]
        filters[:, band] = np.interp(bins_hz, (low, peak, high), (0, 2 / (high - low), 0))
    return filters

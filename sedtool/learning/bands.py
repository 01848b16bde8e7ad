"""Which frequencies matter to a label: the bands in which its examples rise and fall together."""

import numpy as np
from numpy.typing import NDArray

from sedtool.records import Numbers

_LEAST_AGREEMENT, _LEAST_EXCESS = 0.4, 0.3  # as shares of the best band's
_BLUR_BANDS = 1.5  # examples differ a little in pitch


def agreeing_bands(excess: Numbers) -> NDArray[np.bool]:
    """From examples x steps x bands, of levels above the background. The steps begin and end outside them."""
    apart = np.subtract.outer(*[np.arange(excess.shape[2])] * 2)
    blur = np.exp(-0.5 * (apart / _BLUR_BANDS) ** 2)
    excess, count = excess @ (blur / blur.sum(axis=0)), len(excess)
    strength = np.ptp(excess.mean(axis=0), axis=0)
    kept: NDArray[np.bool] = strength >= _LEAST_EXCESS * strength.max()
    if count > 1:
        centred = excess - excess.mean(axis=1, keepdims=True)
        units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)
        # The mean of the Pearson correlations of all pairs.
        agreement = (np.square(units.sum(axis=0)) - np.square(units).sum(axis=0)).sum(axis=0) / (
            count**2 - count
        )
        if (best := agreement[kept].max()) > 0:
            kept &= agreement >= _LEAST_AGREEMENT * best
    return kept


def band_range_hz(kept: NDArray[np.bool], bands_hz: Numbers) -> tuple[int, int]:
    """`bands_hz` has each band's lowest and highest frequency."""
    return round(float(bands_hz[kept, 0].min())), round(float(bands_hz[kept, 1].max()))

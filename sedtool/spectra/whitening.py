"""Giving features a mean of zero and a variance of one, and with pca or zca no correlation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sedtool.errors import RecordingError, SedtoolError
from sedtool.records import Floats
from sedtool.spectra.analysis import Whitening

MOST_FEATURES = 2049  # the covariance's memory grows as their square
_LEAST_WHITENED_VARIANCE = 0.99
_ROUNDING_SHARE = 1e-12  # of the largest variance


@dataclass(frozen=True)
class WhiteningRule:
    method: Whitening
    epsilon: float
    components: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.epsilon < np.inf:
            raise SedtoolError(f"--epsilon is {self.epsilon:g}; give 0 or more")
        if self.components is not None and self.method != "pca":
            raise SedtoolError(f"{self.method} keeps one row for each frequency; --components needs pca")


class Whitener:
    """Fitted to one recording: whitened = matrix @ (features - mean). For std the matrix is its diagonal."""

    def __init__(self, blocks: Iterable[Floats], features: int, rule: WhiteningRule) -> None:
        if rule.method != "std" and features > MOST_FEATURES:
            raise RecordingError(
                f"{features:,} frequencies pass the limit of {MOST_FEATURES:,} for {rule.method}; "
                "use --mel, --fmax or a smaller --n-fft"
            )
        if (rule.components or 0) > features:
            raise RecordingError(f"it has only {features:,} frequencies; give fewer --components")
        self.mean, moments = _moments(blocks, diagonal=rule.method == "std")
        variances, directions = moments, np.ones((1, 1))
        if rule.method != "std":
            variances, directions = np.linalg.eigh(moments)
            variances = variances[::-1][: rule.components]
            directions = directions[:, ::-1][:, : rule.components]
        variances = np.where(variances > _ROUNDING_SHARE * variances.max(), variances, 0)
        flat = int((variances <= _LEAST_WHITENED_VARIANCE * (variances + rule.epsilon)).sum())
        shortfall = (
            f"{flat:,} of {len(variances):,} directions vary too little to reach a variance of 1; "
            "use --mel, --fmax, --components, a smaller --epsilon or a longer recording"
        )
        if flat and not rule.epsilon:
            raise RecordingError(shortfall.replace("a smaller --epsilon", "an --epsilon above 0"))
        self.warnings = [shortfall] if flat else []
        self.matrix: NDArray[np.float64] = 1 / np.sqrt(variances + rule.epsilon)
        if rule.method != "std":
            self.matrix = (directions * self.matrix).T
        if rule.method == "zca":
            self.matrix = directions @ self.matrix

    def __call__(self, block: Floats) -> Floats:
        centred = block - self.mean
        return np.asarray(
            centred * self.matrix if self.matrix.ndim == 1 else centred @ self.matrix.T, np.float32
        )


def _moments(blocks: Iterable[Floats], *, diagonal: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean, and the covariance or its diagonal. Sums are taken around the first frame, for precision."""
    count = 0
    for block in blocks:
        if not count:
            origin = block[0].astype(np.float64)
            sums, products = np.zeros(len(origin)), np.zeros((len(origin),) * (1 if diagonal else 2))
        shifted = block - origin
        count += len(block)
        sums += shifted.sum(axis=0)
        products += np.square(shifted).sum(axis=0) if diagonal else shifted.T @ shifted
    mean = sums / count
    products -= sums * mean if diagonal else np.outer(sums, mean)
    return origin + mean, products / max(1, count - 1)

"""Window shapes, and how well each tells frequencies apart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHAPES: dict[str, Callable[[int], NDArray[Any]]] = {
    "rectangular": np.ones,
    "hamming": np.hamming,
    "hann": np.hanning,
    "blackman": np.blackman,
}
_FIRST_NULL_BINS = {"rectangular": 1, "hamming": 2, "hann": 2, "blackman": 3}
_POINTS_PER_BIN = 64
_FLOOR = 1e-10


def window_shape(name: str, samples: int) -> NDArray[np.float64]:
    """The periodic form, as spectral analysis uses."""
    return np.asarray(_SHAPES[name](samples + 1)[:-1], np.float64)


def main_lobe_hz(name: str, samples: int, rate_hz: int) -> float:
    return 2 * _FIRST_NULL_BINS[name] * rate_hz / samples


@dataclass(frozen=True)
class Response:
    name: str
    shape: NDArray[np.float64]
    hz: NDArray[np.float64]
    db: NDArray[np.float64]
    null: int  # places in `hz` and `db`
    side_lobe: int

    def __str__(self) -> str:
        null_hz, lobe_db = self.hz[self.null], self.db[self.side_lobe]
        decimals = 1 if null_hz < 100 else 0
        return f"{self.name}: first null {null_hz:.{decimals}f} Hz, highest side lobe {lobe_db:.1f} dB"


def response(name: str, samples: int, rate_hz: int) -> Response:
    """Measured from the window's spectrum."""
    shape, size = window_shape(name, samples), samples * _POINTS_PER_BIN
    gain = np.abs(np.fft.rfft(shape, size)) / shape.sum()
    rising = np.flatnonzero(np.diff(gain) > 0)
    null = int(rising[0]) if len(rising) else len(gain) - 1
    hz, db = np.linspace(0, rate_hz / 2, len(gain)), 20 * np.log10(np.maximum(gain, _FLOOR))
    return Response(name, shape, hz, db, null, null + int(gain[null:].argmax()))

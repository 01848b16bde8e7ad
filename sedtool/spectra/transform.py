"""The short-time Fourier transform, a few frames at a time. Frames are centred, as librosa's are."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sedtool.audio.sound import Sound
from sedtool.errors import RecordingError
from sedtool.spectra.analysis import LONGEST_FFT, Analysis, Quantity
from sedtool.spectra.mel import band_edges_hz, mel_filters
from sedtool.spectra.windows import main_lobe_hz, window_shape

_PIECE_SAMPLES = 1 << 18  # keeps the spectra in the processor's cache
_LEAST_POWER = 1e-10


class Transform:
    """An analysis at one sample rate."""

    def __init__(self, analysis: Analysis, rate_hz: int) -> None:
        self.analysis, self.rate_hz = analysis, rate_hz
        self.window_samples = analysis.window_samples(rate_hz, RecordingError)
        self.hop = analysis.hop.samples(rate_hz) if analysis.hop else self.window_samples // 4
        low_hz, high_hz = analysis.fmin_hz, min(analysis.fmax_hz or rate_hz, rate_hz / 2)
        if low_hz >= high_hz:
            raise RecordingError(f"it holds nothing above {high_hz:g} Hz; give a lower --fmin")
        self.n_fft = analysis.n_fft or 1 << (self.window_samples - 1).bit_length()
        self._bins, self._filters = slice(None), None
        if analysis.mel_bands:
            edges_hz = band_edges_hz(analysis.mel_bands, low_hz, high_hz)
            narrowest_hz = edges_hz[2] - edges_hz[0]
            while not analysis.n_fft and self.n_fft < LONGEST_FFT and rate_hz / self.n_fft >= narrowest_hz:
                self.n_fft *= 2
            self._filters, self.frequencies_hz = mel_filters(self._bins_hz(), edges_hz), edges_hz[1:-1]
            if not self._filters.any(axis=0).all():
                raise RecordingError(
                    "some mel bands hold no FFT bin; give a larger --n-fft or fewer --mel-bands"
                )
        else:
            inside = np.flatnonzero((self._bins_hz() >= low_hz) & (self._bins_hz() <= high_hz))
            if len(inside) < 2:
                raise RecordingError(
                    "fewer than two FFT bins lie from --fmin to --fmax; give a larger --n-fft"
                )
            self._bins = slice(inside[0], inside[-1] + 1)
            self.frequencies_hz = self._bins_hz()[self._bins]
        shape = window_shape(analysis.window, self.window_samples)
        self.full_scale_power = float(shape.sum() / 2) ** 2  # a sine of amplitude 1, in its bin
        if self._filters is not None:
            self.full_scale_power *= float(self._filters.max())
        spare = self.n_fft - len(shape)
        self._weights = np.pad(shape * self.n_fft, (spare // 2, spare - spare // 2)).astype(np.float32)

    def _bins_hz(self) -> NDArray[np.float64]:
        return np.asarray(np.fft.rfftfreq(self.n_fft, 1 / self.rate_hz), np.float64)

    def frame_count(self, sound: Sound) -> int:
        return 1 + (sound.frames - self.n_fft % 2) // self.hop

    def blocks(self, sound: Sound, quantity: Quantity) -> Iterator[NDArray[Any]]:
        """Frames x frequencies, of a mono sound."""
        total, most = self.frame_count(sound), max(1, _PIECE_SAMPLES // max(self.n_fft, self.hop))
        for first in range(0, total, most):
            start = first * self.hop - self.n_fft // 2
            samples = sound.read(start, start + (min(most, total - first) - 1) * self.hop + self.n_fft)
            frames = sliding_window_view(samples[:, 0], self.n_fft)[:: self.hop]
            # The weights undo this norm, without which NumPy works in float64.
            spectra = np.fft.rfft(frames * self._weights, norm="forward")[:, self._bins]
            yield spectra if quantity == "complex" else self._real(np.abs(spectra), quantity)

    def _real(self, magnitude: NDArray[Any], quantity: Quantity) -> NDArray[Any]:
        if quantity == "magnitude" and self._filters is None:
            return magnitude
        power = np.square(magnitude, out=magnitude)
        if self._filters is not None:
            power = power @ self._filters
        if quantity == "db":
            return np.asarray(10 * np.log10(np.maximum(power, _LEAST_POWER)))
        return np.asarray(np.sqrt(power)) if quantity == "magnitude" else power

    def title(self) -> str:
        window = f"{self.analysis.window}, {self._ms(self.window_samples)} ({self.window_samples:,} samples)"
        return f"{self.analysis.name}: {window}" if self.analysis.name else window

    def resolution(self) -> str:
        lobe_hz = main_lobe_hz(self.analysis.window, self.window_samples, self.rate_hz)
        return (
            f"{self.title()}; time resolution {self._ms(self.window_samples)}, a frame every "
            f"{self._ms(self.hop)}; frequency resolution {self.rate_hz / self.window_samples:.1f} Hz, "
            f"a bin every {self.rate_hz / self.n_fft:.1f} Hz, main lobe {lobe_hz:.1f} Hz wide"
        )

    def _ms(self, samples: int) -> str:
        return f"{1000 * samples / self.rate_hz:.{1 if samples * 1000 >= self.rate_hz else 3}f} ms"


transform_at = lru_cache(maxsize=8)(Transform)

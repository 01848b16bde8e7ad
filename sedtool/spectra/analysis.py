"""The settings of a short-time Fourier transform, as a user gives them."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from sedtool.errors import SedtoolError

WINDOWS = ("rectangular", "hamming", "hann", "blackman")
Quantity = Literal["magnitude", "power", "db", "complex"]
Whitening = Literal["std", "pca", "zca"]
LONGEST_FFT = 1 << 16
MOST_MEL_BANDS = 512


@dataclass(frozen=True)
class Length:
    """A number of samples, or a duration that becomes one at each recording's rate."""

    amount: float
    in_seconds: bool = False

    @classmethod
    def parse(cls, option: str, text: str) -> "Length":
        if whole := re.fullmatch(r"\s*([0-9]{1,9})\s*", text):
            length = cls(int(whole[1]))
        elif timed := re.fullmatch(r"\s*([0-9]{0,9}\.?[0-9]{1,9})\s*(m?s)\s*", text.lower()):
            length = cls(float(timed[1]) / (1000 if timed[2] == "ms" else 1), in_seconds=True)
        else:
            length = cls(0)
        if not length.amount:
            raise SedtoolError(f"{option} is {text!r}; give samples, such as 512, or a time, such as 25ms")
        return length

    def samples(self, rate_hz: int) -> int:
        return max(1, round(self.amount * (rate_hz if self.in_seconds else 1)))


PRESETS = {"wideband": Length(0.005, in_seconds=True), "narrowband": Length(0.04, in_seconds=True)}


@dataclass(frozen=True)
class Analysis:
    window: str = "hann"
    window_length: Length | None = None
    hop: Length | None = None
    n_fft: int | None = None
    mel_bands: int | None = None  # None: the FFT's own bins
    fmin_hz: float = 0.0
    fmax_hz: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.window not in WINDOWS:
            raise SedtoolError(f"there is no window {self.window!r}; choose from {', '.join(WINDOWS)}")
        if self.n_fft is not None and not 4 <= self.n_fft <= LONGEST_FFT:
            raise SedtoolError(f"--n-fft is {self.n_fft}; give a number from 4 to {LONGEST_FFT:,}")
        if self.mel_bands is not None and not 2 <= self.mel_bands <= MOST_MEL_BANDS:
            raise SedtoolError(f"--mel-bands is {self.mel_bands}; give a number from 2 to {MOST_MEL_BANDS}")
        if not 0 <= self.fmin_hz < (math.inf if self.fmax_hz is None else self.fmax_hz):
            raise SedtoolError("give an --fmin of 0 Hz or more, and an --fmax above it")
        if self.window_length and not self.window_length.in_seconds:
            self.window_samples(1)

    def window_samples(self, rate_hz: int, fault: type[SedtoolError] = SedtoolError) -> int:
        """By default the FFT's size, or else the power of two nearest to the narrowband length."""
        if self.window_length is None:
            return self.n_fft or min(
                LONGEST_FFT, 2 ** round(math.log2(PRESETS["narrowband"].samples(rate_hz)))
            )
        samples = self.window_length.samples(rate_hz)
        if not 4 <= samples <= (most := self.n_fft or LONGEST_FFT):
            limit = f"{most:,}{', the --n-fft' if self.n_fft else ''}"
            raise fault(f"the window is {samples:,} samples long; give a --window-length from 4 to {limit}")
        return samples

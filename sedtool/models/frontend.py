"""Samples to mel power, always in float32: half precision overflows here."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.spec import ModelSpec
from sedtool.records import LEVEL_BANDS, LEVEL_FLOOR_DB, LEVEL_STEP_DB, Floats

_CPU_PIECE_FRAMES = 256  # keeps the spectra in the processor's cache


@dataclass(frozen=True)
class MelFrontEnd:
    window: Tensor  # as long as the FFT
    hop_samples: int
    filters: Tensor  # FFT bins x bands
    preemphasis: float = 0.0

    def to(self, device: torch.device) -> "MelFrontEnd":
        return replace(self, window=self.window.to(device), filters=self.filters.to(device))

    def __call__(self, samples: Tensor) -> Tensor:
        """Frames x bands. Frame i is centred on sample i * hop_samples."""
        samples = samples.to(self.window.device)
        if self.preemphasis:
            samples = torch.add(samples[1:], samples[:-1], alpha=-self.preemphasis)
        padded = functional.pad(samples[None], (len(self.window) // 2,) * 2, mode="reflect")[0]
        frames = padded.unfold(0, len(self.window), self.hop_samples)
        pieces = frames.split(_CPU_PIECE_FRAMES if samples.is_cpu else len(frames))
        return torch.cat([self._mel_power(piece) for piece in pieces])

    def _mel_power(self, frames: Tensor) -> Tensor:
        spectra = torch.fft.rfft(frames * self.window)
        power: Tensor = (spectra * spectra.conj()).real
        return power @ self.filters


def kaldi_mel_filters(spec: ModelSpec, bands: int, low_hz: float, high_hz: float) -> Tensor:
    """FFT bins x bands: triangles of height 1 on the mel scale."""

    def mel(hz: Tensor) -> Tensor:
        return 1127 * torch.log1p(hz.double() / 700)

    low, high = mel(torch.tensor([low_hz, high_hz])).tolist()
    spacing = (high - low) / (bands + 1)
    centres = low + spacing * torch.arange(1, bands + 1, dtype=torch.float64)
    bins = mel(torch.fft.rfftfreq(spec.fft_samples, 1 / spec.rate_hz))
    return torch.clamp(1 - (bins[:, None] - centres).abs() / spacing, min=0).float()


def coarse_levels(mel_power: Tensor) -> Tensor:
    """Mel power as one byte for each frame and band, for sharpening events' edges later."""
    if mel_power.shape[1] != LEVEL_BANDS:
        mel_power = functional.adaptive_avg_pool1d(mel_power, LEVEL_BANDS)
    steps = (10 * torch.log10(mel_power) - LEVEL_FLOOR_DB) / LEVEL_STEP_DB
    return steps.round_().clamp_(0, 255).to(torch.uint8)


def level_bands_hz(front_end: MelFrontEnd, rate_hz: int) -> Floats:
    """The lowest and highest frequency that each band of the coarse levels hears."""
    is_heard = functional.adaptive_avg_pool1d(front_end.filters.cpu(), LEVEL_BANDS).numpy() > 0
    bins = is_heard.argmax(axis=0), len(is_heard) - 1 - is_heard[::-1].argmax(axis=0)
    return np.array(np.transpose(bins) * rate_hz / len(front_end.window), np.float32)

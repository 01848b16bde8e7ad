"""Samples to mel power, always in float32: half precision overflows here."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.grid import FFT_SAMPLES, HOP_SAMPLES, LEVEL_BANDS, LEVEL_FLOOR_DB, LEVEL_STEP_DB, RATE_HZ

_CPU_PIECE_FRAMES = 256  # keeps the spectra in the processor's cache


@dataclass(frozen=True)
class MelFrontEnd:
    window: Tensor  # FFT_SAMPLES long
    filters: Tensor  # FFT bins x bands
    preemphasis: float = 0.0

    def to(self, device: torch.device) -> "MelFrontEnd":
        return MelFrontEnd(self.window.to(device), self.filters.to(device), self.preemphasis)

    def __call__(self, samples: Tensor) -> Tensor:
        """Frames x bands. Frame i is centred on sample i * HOP_SAMPLES."""
        samples = samples.to(self.window.device)
        if self.preemphasis:
            samples = torch.add(samples[1:], samples[:-1], alpha=-self.preemphasis)
        edges = (FFT_SAMPLES // 2, FFT_SAMPLES // 2)
        frames = functional.pad(samples[None], edges, mode="reflect")[0].unfold(0, FFT_SAMPLES, HOP_SAMPLES)
        pieces = frames.split(_CPU_PIECE_FRAMES if samples.is_cpu else len(frames))
        return torch.cat([self._mel_power(piece) for piece in pieces])

    def _mel_power(self, frames: Tensor) -> Tensor:
        spectra = torch.fft.rfft(frames * self.window)
        power: Tensor = (spectra * spectra.conj()).real
        return power @ self.filters


def kaldi_mel_filters(bands: int, low_hz: float, high_hz: float) -> Tensor:
    """FFT bins x bands: triangles of height 1 on the mel scale."""

    def mel(hz: Tensor) -> Tensor:
        return 1127 * torch.log1p(hz.double() / 700)

    low, high = mel(torch.tensor([low_hz, high_hz])).tolist()
    spacing = (high - low) / (bands + 1)
    centres = low + spacing * torch.arange(1, bands + 1, dtype=torch.float64)
    bins = mel(torch.fft.rfftfreq(FFT_SAMPLES, 1 / RATE_HZ))
    return torch.clamp(1 - (bins[:, None] - centres).abs() / spacing, min=0).float()


def coarse_levels(mel_power: Tensor) -> Tensor:
    """Mel power as one byte for each frame and band, for sharpening events' edges later."""
    if mel_power.shape[1] != LEVEL_BANDS:
        mel_power = functional.adaptive_avg_pool1d(mel_power, LEVEL_BANDS)
    steps = (10 * torch.log10(mel_power) - LEVEL_FLOOR_DB) / LEVEL_STEP_DB
    return steps.round_().clamp_(0, 255).to(torch.uint8)

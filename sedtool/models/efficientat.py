"""EfficientAT's MobileNetV3 taggers (Schmid, Koutini and Widmer 2023), read as detectors."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.grid import FFT_SAMPLES
from sedtool.models.frontend import MelFrontEnd, kaldi_mel_filters
from sedtool.models.mobilenet import BANDS, MobileNet
from sedtool.models.network import Backend, State, read_checkpoint

_WINDOW_SAMPLES = 800
_PREEMPHASIS = 0.97
_HIGH_HZ = 15_000
_LOCAL_STEPS = 3


def load(weights: Path, backend: Backend) -> "EfficientAT":
    return EfficientAT(read_checkpoint(weights), backend)


class EfficientAT:
    def __init__(self, state: State, backend: Backend) -> None:
        margin = (FFT_SAMPLES - _WINDOW_SAMPLES) // 2
        window = functional.pad(torch.hann_window(_WINDOW_SAMPLES, periodic=False), (margin, margin))
        filters = kaldi_mel_filters(BANDS, 0, _HIGH_HZ)
        self.front_end = MelFrontEnd(window, filters, _PREEMPHASIS).to(backend.device)
        self._net = MobileNet(state, backend)

    def score(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        return [self._score_window(mel_power) for mel_power in mel_powers]

    def clip_scores(self, mel_power: Tensor) -> Tensor:
        """One score for each label, as the authors use the network."""
        return self._net.classify(self._features(mel_power).mean(dim=0, keepdim=True))[0]

    def _features(self, mel_power: Tensor) -> Tensor:
        return self._net.features((torch.log(mel_power + 1e-5) + 4.5) / 5)

    def _score_window(self, mel_power: Tensor) -> Tensor:
        """The whole window says whether a label is there, and each step's features say when.

        The network was trained on whole clips, so alone the steps' scores report hundreds of false labels.
        """
        features = self._features(mel_power)
        local = functional.avg_pool1d(
            features.T, _LOCAL_STEPS, 1, _LOCAL_STEPS // 2, count_include_pad=False
        ).T
        scores = self._net.classify(torch.cat([features.mean(dim=0, keepdim=True), local]))
        whole, curves = scores[0], scores[1:]
        return curves * (whole / curves.amax(dim=0).clamp(min=1e-12))

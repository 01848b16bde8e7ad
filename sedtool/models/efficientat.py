"""EfficientAT's MobileNetV3 taggers (Schmid, Koutini and Widmer 2023), read as detectors."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.grid import FFT_SAMPLES
from sedtool.models.frontend import MelFrontEnd, kaldi_mel_filters
from sedtool.models.mobilenet import BANDS, STEP_FRAMES, MobileNet, nearby_weights
from sedtool.models.network import Backend, State, read_checkpoint

_WINDOW_SAMPLES = 800
_PREEMPHASIS = 0.97
_HIGH_HZ = 15_000
# As in the clips that it was trained on. A shorter last step is nearly all edge, and is heard as a bang.
_LEAST_LAST_FRAMES = 8

# Chosen on the tuning scenes; see docs/accuracy.md.
_GATE_STEPS = 16
_POOL_STEPS = 4
_LEANING_SHARE, _MOST_LEANING = 0.8, 2.0
_CROWDING_POWER, _LEAST_CROWDING = 0.8, 0.25
_FAINTEST_SCORE = 1e-12


def load(weights: Path, backend: Backend) -> "EfficientAT":
    return EfficientAT(read_checkpoint(weights), backend)


class EfficientAT:
    def __init__(self, state: State, backend: Backend) -> None:
        margin = (FFT_SAMPLES - _WINDOW_SAMPLES) // 2
        window = functional.pad(torch.hann_window(_WINDOW_SAMPLES, periodic=False), (margin, margin))
        filters = kaldi_mel_filters(BANDS, 0, _HIGH_HZ)
        self.front_end = MelFrontEnd(window, filters, _PREEMPHASIS).to(backend.device)
        self._net = MobileNet(state, backend)
        nothing = torch.zeros(state["classifier.2.weight"].shape[1], device=backend.device)
        leanings = self._net.classify(nothing).logit()
        self._leanings = _LEANING_SHARE * (leanings - leanings.median()).clamp(max=_MOST_LEANING)

    def score(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        return [self._score_window(mel_power) for mel_power in mel_powers]

    def clip_scores(self, mel_power: Tensor) -> Tensor:
        """One score for each label, as the authors use the network."""
        return self._net.classify(self.features(mel_power).mean(dim=0))

    def features(self, mel_power: Tensor) -> Tensor:
        """Steps x features, from just before the authors' classifier."""
        return self._net.features(_log_mel(mel_power))[0]

    def _score_window(self, mel_power: Tensor) -> Tensor:
        """Much as if a short clip were cut around each step, but in one pass.

        The network was trained on whole clips, and on less it names many false labels. Two corrections
        thin them out: for its leaning to some labels whatever it hears, and for steps where it names many.
        They must not cost a true label, so each peaks at no less than its score for the whole window.
        """
        if len(mel_power) % STEP_FRAMES < _LEAST_LAST_FRAMES:
            mel_power = mel_power[: len(mel_power) // STEP_FRAMES * STEP_FRAMES]
        local, whole = self._net.features(_log_mel(mel_power), (_GATE_STEPS, math.inf))
        nearby = nearby_weights(len(local), len(local), 1, (_POOL_STEPS,), local.device)[0] @ local
        scores = self._net.classify(torch.cat([whole.mean(dim=0, keepdim=True), nearby]))
        clip, curves = scores[0], scores[1:]
        thinned = (curves.logit() - self._leanings).sigmoid()
        thinned /= thinned.sum(dim=1, keepdim=True).clamp(min=_LEAST_CROWDING) ** _CROWDING_POWER
        return torch.maximum(thinned, curves / curves.amax(dim=0).clamp(min=_FAINTEST_SCORE) * clip)


def _log_mel(mel_power: Tensor) -> Tensor:
    return (torch.log(mel_power + 1e-5) + 4.5) / 5

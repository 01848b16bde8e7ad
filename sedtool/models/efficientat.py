"""EfficientAT's MobileNetV3 taggers (Schmid, Koutini and Widmer 2023), read as detectors."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.frontend import MelFrontEnd, kaldi_mel_filters
from sedtool.models.mobilenet import BANDS, STEP_FRAMES, MobileNet, nearby_weights, scaled_log
from sedtool.models.network import Backend, Layers, State, linear_weights, read_checkpoint
from sedtool.models.spec import ModelSpec

_WINDOW_S = 0.025
_PREEMPHASIS = 0.97
_HIGH_HZ = 15_000
# A frame or two past a stride makes a column that is nearly all padding, which is heard as a bang.
_FRAME_MULTIPLE, _LEAST_LAST_STEP_FRAMES = 4, 8

# Chosen on the tuning scenes; see docs/accuracy.md.
_GATE_STEPS = 16
_POOL_STEPS = 4
_PRIOR_SHARE = 0.8
_CROWDING_POWER, _LEAST_CROWDING = 0.65, 0.25
_FAINTEST_SCORE = 1e-12
_LEARNING_BLOCKS = (6, 12)  # the last at 80 ms and at 160 ms


read = read_checkpoint


def build(spec: ModelSpec, state: State, backend: Backend) -> "EfficientAT":
    return EfficientAT(spec, state, backend)


class EfficientAT:
    """Scores each step much as if a short clip were cut around it, but in one pass."""

    def __init__(self, spec: ModelSpec, state: State, backend: Backend) -> None:
        device = backend.any_shape_device
        self.front_end = front_end(spec, _HIGH_HZ).to(device)
        self._net = MobileNet(state, backend)
        self._hidden, self._output = (linear_weights(state, f"classifier.{n}", device) for n in (2, 5))
        priors = self._classify(torch.zeros(self._hidden[0].shape[1], device=device)).logit()
        self._priors = _PRIOR_SHARE * (priors - priors.median())

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        """Each step's twice over: with gates that hear nearby steps, then with gates that hear them all."""
        return [self._run(mel_power, ())[1] for mel_power in mel_powers]

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        inner, features = self._run(mel_power, _LEARNING_BLOCKS)
        return inner | {STEP_FRAMES: features.chunk(2, dim=1)[0]}, features

    def _run(self, mel_power: Tensor, blocks: tuple[int, ...]) -> tuple[Layers, Tensor]:
        last = len(mel_power) % STEP_FRAMES
        frames = len(mel_power) - (last if last < _LEAST_LAST_STEP_FRAMES else last % _FRAME_MULTIPLE)
        inner, both = self._net.layers(log_mel(mel_power[:frames]), (_GATE_STEPS, math.inf), blocks)
        return inner, torch.hstack([*both])

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [self._step_scores(*window.chunk(2, dim=1)) for window in features]

    def clip_features(self, mel_power: Tensor) -> Tensor:
        """Steps x features, from just before the authors' classifier."""
        return self._net.features(log_mel(mel_power))[0]

    def clip_scores(self, mel_power: Tensor) -> Tensor:
        """One score for each label, as the authors use the network."""
        return self._classify(self.clip_features(mel_power).mean(dim=0))

    def _classify(self, features: Tensor) -> Tensor:
        hidden = functional.hardswish(functional.linear(features, *self._hidden))
        return functional.linear(hidden, *self._output).sigmoid()

    def _step_scores(self, local: Tensor, whole: Tensor) -> Tensor:
        """The network was trained on whole clips, and on less it names many false labels.

        So two kinds of score are lowered: labels that it favours whatever it hears, and steps where it names
        many. That must not cost a true label, so each peaks at no less than its score for the whole window.
        """
        nearby = nearby_weights(len(local), len(local), 1, (_POOL_STEPS,), local.device)[0] @ local
        scores = self._classify(torch.cat([whole.mean(dim=0, keepdim=True), nearby]))
        clip, curves = scores[0], scores[1:]
        lowered = (curves.logit() - self._priors).sigmoid()
        lowered /= lowered.sum(dim=1, keepdim=True).clamp(min=_LEAST_CROWDING) ** _CROWDING_POWER
        return torch.maximum(lowered, curves / curves.amax(dim=0).clamp(min=_FAINTEST_SCORE) * clip)


def front_end(spec: ModelSpec, high_hz: float) -> MelFrontEnd:
    window = torch.hann_window(round(_WINDOW_S * spec.rate_hz), periodic=False)
    window = functional.pad(window, ((spec.fft_samples - len(window)) // 2,) * 2)
    return MelFrontEnd(window, spec.hop_samples, kaldi_mel_filters(spec, BANDS, 0, high_hz), _PREEMPHASIS)


def log_mel(mel_power: Tensor) -> Tensor:
    return scaled_log(mel_power + 1e-5)

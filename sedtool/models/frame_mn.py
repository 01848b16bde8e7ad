"""PretrainedSED's frame-level MobileNetV3 (Schmid et al. 2025), which was trained on onsets and offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from sedtool.models.efficientat import front_end
from sedtool.models.frontend import MelFrontEnd
from sedtool.models.mobilenet import Layout, MobileNet, scaled_log
from sedtool.models.network import Backend, Layers, State, linear_weights, read_checkpoint
from sedtool.models.spec import ModelSpec

_HIGH_HZ = 7000
_LEAST_MEL_POWER = 1e-7
# The bands are halved down to one, and the frames only down to 40 ms.
_BAND_STRIDES = (1, 2, 2, 1, 1, 2, 1, 2, 1, 1, 2, 1, 1, 1, 2)
_TIME_STRIDES = (1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)


read = read_checkpoint


def build(spec: ModelSpec, state: State, backend: Backend) -> "FrameMobileNet":
    return FrameMobileNet(spec, state, backend)


@dataclass(frozen=True, kw_only=True)
class _PaddingFrontEnd(MelFrontEnd):
    """The gates hear a whole piece, so a short one must end in the zeros that the authors give it."""

    piece_samples: int

    def __call__(self, samples: Tensor) -> Tensor:
        return super().__call__(functional.pad(samples, (0, self.piece_samples - len(samples))))


class FrameMobileNet:
    """Each window is a piece of 10 s that is heard by itself, so every tensor has one shape."""

    def __init__(self, spec: ModelSpec, state: State, backend: Backend) -> None:
        device, frames = backend.any_shape_device, spec.window_steps * spec.step_frames
        mel = _PaddingFrontEnd(**vars(front_end(spec, _HIGH_HZ)), piece_samples=frames * spec.hop_samples)
        self.front_end = mel.to(device)
        layout = Layout("model.frame_mn.features", _BAND_STRIDES, _TIME_STRIDES, frames, frames)
        self._net = MobileNet(state, backend, layout)
        self._step_frames = spec.step_frames
        self._output = linear_weights(state, "strong_head", device)

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        return [self._net.features(scaled_log(x.clamp(min=_LEAST_MEL_POWER)))[0] for x in mel_powers]

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        (features,) = self.features([mel_power])
        return {self._step_frames: features}, features

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [functional.linear(piece, *self._output).sigmoid_() for piece in features]

"""The small network that ships in the package. `training/` makes its weights; see docs/starter.md."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from sedtool.errors import SedtoolError
from sedtool.models.catalogue import MODELS
from sedtool.models.frontend import MelFrontEnd, kaldi_mel_filters
from sedtool.models.network import Backend, Layers, State
from sedtool.models.spec import ModelSpec

SPEC = MODELS["starter"]
BANDS = 128
WIDTH = 192
# The bands and pre-emphasis of mn04, so that one training mixture serves both it and its pupil.
FRONT_END = MelFrontEnd(
    torch.hann_window(SPEC.fft_samples), SPEC.hop_samples, kaldi_mel_filters(SPEC, BANDS, 0, 15_000), 0.97
)

_SILENCE_POWER = 1e-7
_NOISE_FLOOR_STEPS = 16  # to each side
_DILATIONS = (1, 2, 4, 8, 16, 1)


class StarterNet(nn.Module):
    """Convolutions only, so that a score depends on nothing beyond `SPEC.context_steps`."""

    def __init__(self) -> None:
        super().__init__()
        self.spectral = nn.Sequential(
            _layer(2, 16, (5, 5), stride=(2, 2)),
            _layer(16, 32, (3, 3), stride=(2, 2)),
            _layer(32, 32, (3, 3)),
            _layer(32, 64, (3, 3), stride=(2, 2)),
            _layer(64, 64, (3, 3), stride=(2, 1)),
            _layer(64, 96, (3, 3), stride=(2, 1)),
            nn.Conv2d(96, WIDTH, (BANDS // 32, 1)),
        )
        self.temporal = nn.ModuleList(_layer(WIDTH, WIDTH, (1, 3), dilation=steps) for steps in _DILATIONS)
        self.head = nn.Linear(WIDTH, len(SPEC.labels))

    def embed(self, mel_power: Tensor, padding_steps: int = 0) -> tuple[Tensor, Tensor]:
        """From batch x frames x bands to batch x steps x WIDTH, and the last layer that still has bands.

        A last, partial step is left out. The padding is held at zero, so it acts as the edge would.
        """
        steps, x = mel_power.shape[1] // SPEC.step_frames, _levels(mel_power)
        x = functional.pad(x, (0, padding_steps * SPEC.step_frames)) if padding_steps else x
        banded = x = x.to(next(self.spectral.parameters()).device)
        for number, layer in enumerate((*self.spectral, *self.temporal)):
            banded = x if x.shape[2] > 1 else banded
            x = layer(x) if number < len(self.spectral) else x + layer(x)
            if padding_steps:
                x[..., x.shape[3] * steps // (steps + padding_steps) :] = 0
        last, inner = (y.flatten(1, 2).to(mel_power.device)[..., :steps].mT for y in (x, banded))
        return last, inner


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    padding = (kernel[0] // 2, kernel[1] // 2 * dilation)
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _levels(mel_power: Tensor) -> Tensor:
    """Batch x 2 x bands x frames: each level, and its height over the quietest step nearby in that band."""
    steps = mel_power.shape[1] // SPEC.step_frames
    level = torch.log(mel_power[:, : steps * SPEC.step_frames] + _SILENCE_POWER)
    level = level.unflatten(1, (steps, SPEC.step_frames))
    span = 2 * _NOISE_FLOOR_STEPS + 1
    floor = -functional.max_pool1d(-level.mean(dim=2).mT, span, 1, _NOISE_FLOOR_STEPS).mT
    both = torch.stack([(level + 5) / 4, (level - floor[:, :, None]) / 3], dim=1)
    return both.flatten(2, 3).mT.contiguous(memory_format=torch.channels_last)


class Starter:
    def __init__(self, net: StarterNet, backend: Backend) -> None:
        self.front_end = FRONT_END.to(backend.any_shape_device)
        self._net, self._backend = net.to(backend.device).eval(), backend
        for layer in (*net.spectral, *net.temporal):
            if isinstance(layer, nn.Sequential):
                layer[0] = fuse_conv_bn_eval(*cast(tuple[nn.Conv2d, nn.BatchNorm2d], layer[:2]))
                del layer[1]
        net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        net.head.to(backend.any_shape_device)

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        return [self._embed(mel_power)[0] for mel_power in mel_powers]

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        features, inner = self._embed(mel_power)
        return {SPEC.step_frames: torch.hstack([inner, features])}, features

    def _embed(self, mel_power: Tensor) -> list[Tensor]:
        backend, steps = self._backend, len(mel_power) // SPEC.step_frames
        is_exact = backend.dtype == torch.float32
        with nullcontext() if is_exact else torch.autocast(backend.device.type, backend.dtype):
            both = self._net.embed(mel_power[None], backend.padded_length(steps) - steps)
        return [batch[0].float() for batch in both]

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [self._net.head(window).sigmoid() for window in features]


def read(weights: Path) -> State:
    try:
        return load_file(weights)
    except (OSError, SafetensorError):
        raise SedtoolError(
            f"{weights} does not hold the starter's weights; give a safetensors file made by the recipe "
            "in training/, or reinstall sedtool for the built-in one"
        ) from None


def build(_: ModelSpec, state: State, backend: Backend) -> Starter:
    net = StarterNet()
    net.load_state_dict(state)
    return Starter(net, backend)

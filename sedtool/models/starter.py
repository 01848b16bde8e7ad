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
from sedtool.grid import FFT_SAMPLES
from sedtool.models.catalogue import MODELS
from sedtool.models.frontend import MelFrontEnd, kaldi_mel_filters
from sedtool.models.network import Backend

SPEC = MODELS["starter"]
BANDS = 128
WIDTH = 192
# The bands and pre-emphasis of mn04, so that one training mixture serves both it and its pupil.
FRONT_END = MelFrontEnd(torch.hann_window(FFT_SAMPLES), kaldi_mel_filters(BANDS, 0, 15_000), 0.97)

_SILENCE_POWER = 1e-7
_NOISE_FLOOR_STEPS = 16  # to each side
_DILATIONS = (1, 2, 4, 8, 16, 1)
_PAUSE_STEPS = 9
_EVIDENCE_STEPS = 3
_HOLD_RATIO = 2.0
_HOLD_STEPS = 24  # to each side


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

    def embed(self, mel_power: Tensor) -> Tensor:
        """From batch x frames x bands to batch x steps x WIDTH. A last, partial step is left out."""
        x: Tensor = self.spectral(_levels(mel_power))
        for layer in self.temporal:
            x = x + layer(x)
        return x[:, :, 0].transpose(1, 2)

    def forward(self, mel_power: Tensor) -> Tensor:
        scores: Tensor = self.head(self.embed(mel_power)).sigmoid()
        return scores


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


def steady(scores: Tensor) -> Tensor:
    """Steps x labels, reshaped so that any one threshold gives whole events rather than fragments.

    This is hysteresis with a bounded reach. An event starts where the mean of a few steps reaches the
    threshold, and spreads over short pauses for as far as scores stay above threshold / _HOLD_RATIO.
    """
    curves = scores.T
    spread = functional.max_pool1d(functional.pad(curves, (_PAUSE_STEPS - 1,) * 2), _PAUSE_STEPS, 1)
    ceiling = -_HOLD_RATIO * functional.max_pool1d(-spread, _PAUSE_STEPS, 1)
    held = functional.avg_pool1d(curves, _EVIDENCE_STEPS, 1, _EVIDENCE_STEPS // 2)
    for _ in range(_HOLD_STEPS):
        held = torch.minimum(functional.max_pool1d(held, 3, 1, 1), ceiling)
    return held.T.contiguous()


class Starter:
    def __init__(self, net: StarterNet, backend: Backend) -> None:
        self.front_end = FRONT_END.to(backend.device)
        self._net, self._backend = net.to(backend.device).eval(), backend
        for layer in (*net.spectral, *net.temporal):
            if isinstance(layer, nn.Sequential):
                layer[0] = fuse_conv_bn_eval(*cast(tuple[nn.Conv2d, nn.BatchNorm2d], layer[:2]))
                del layer[1]
        net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def score(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        device, dtype = self._backend.device, self._backend.dtype
        with nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype):
            scores = [self._net(mel_power[None])[0] for mel_power in mel_powers]
        return [steady(each.float()) for each in scores]


def load(weights: Path, backend: Backend) -> Starter:
    net = StarterNet()
    try:
        net.load_state_dict(load_file(weights))
    except (OSError, RuntimeError, SafetensorError):
        raise SedtoolError(
            f"{weights} does not hold the starter's weights; give a safetensors file made by the recipe "
            "in training/, or reinstall sedtool for the built-in one"
        ) from None
    return Starter(net, backend)

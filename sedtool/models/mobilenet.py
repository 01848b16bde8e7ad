"""MobileNetV3-Large on a spectrogram, at whatever width the weights have."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.conv import Activation, Conv
from sedtool.models.network import Backend, Layers, State, fold_batch_norm, linear_weights

BANDS = 128
_NORM_EPS = 0.001
_STEM_STRIDE = 2
_PAPER_STRIDES = (1, 2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1)
_RELU_BLOCKS = 6
STEP_FRAMES = 32


@dataclass(frozen=True)
class Layout:
    """What the weights do not show. The defaults are those of EfficientAT's taggers."""

    prefix: str = "features"  # of the weights' names
    band_strides: tuple[int, ...] = _PAPER_STRIDES
    time_strides: tuple[int, ...] = _PAPER_STRIDES
    gate_frames: int = STEP_FRAMES  # the squeeze-excitation gates are set anew after this many
    pad_to_frames: int = 128  # each new length costs a compilation of every kernel, so allow only a few


_TAGGER = Layout()


def scaled_log(mel_power: Tensor) -> Tensor:
    """The input that these networks are trained on."""
    return (torch.log(mel_power) + 4.5) / 5


class MobileNet:
    def __init__(self, state: State, backend: Backend, layout: Layout = _TAGGER) -> None:
        self._backend, self._pad_to_frames = backend, layout.pad_to_frames
        self._stem = _conv(state, f"{layout.prefix}.0", backend, "hardswish", (_STEM_STRIDE,) * 2)
        self._blocks: list[_Block] = []
        gate_columns = layout.gate_frames // _STEM_STRIDE
        for number, stride in enumerate(zip(layout.band_strides, layout.time_strides, strict=True), start=1):
            activation: Activation = "relu" if number <= _RELU_BLOCKS else "hardswish"
            gate_columns //= stride[1]
            name = f"{layout.prefix}.{number}.block"
            self._blocks.append(_Block(state, name, backend, activation, stride, gate_columns))
        self._last = _conv(state, f"{layout.prefix}.{len(self._blocks) + 1}", backend, "hardswish")

    def features(self, log_mel: Tensor, gate_reaches: tuple[float, ...] = (math.inf,)) -> Tensor:
        """From frames x bands to float32 reaches x steps x features.

        For each reach, the squeeze-excitation gates hear that many times `gate_frames` to each side. The
        layers before the first gate run only once.
        """
        return self.layers(log_mel, gate_reaches, ())[1]

    def layers(
        self, log_mel: Tensor, gate_reaches: tuple[float, ...], blocks: tuple[int, ...]
    ) -> tuple[Layers, Tensor]:
        """The outputs of these blocks, from 1, with the first reach, and then the `features`."""
        frames, device, inner = len(log_mel), self._backend.any_shape_device, {}
        padded = self._backend.place(functional.pad(log_mel.T, (0, -frames % self._pad_to_frames)))
        x = self._stem(padded[None, :, :, None].contiguous().permute(0, 3, 1, 2))
        columns = -(-frames // _STEM_STRIDE)
        for number, block in enumerate(self._blocks, start=1):
            x, columns = block(x, columns, gate_reaches)
            if number in blocks:
                rows = x[0].permute(2, 1, 0).flatten(1).to(device, torch.float32, copy=True)
                inner[padded.shape[1] // len(rows)] = rows[:columns]
        features = self._last(x).permute(0, 2, 3, 1).mean(dim=1, dtype=torch.float32)
        return inner, features.to(device)[:, :columns]


class _Block:
    def __init__(
        self,
        state: State,
        name: str,
        backend: Backend,
        activation: Activation,
        stride: tuple[int, int],
        gate_columns: int,
    ) -> None:
        parts = [part for index in range(4) if f"{(part := f'{name}.{index}')}.0.weight" in state]
        self._time_stride, self._gate_columns = stride[1], gate_columns
        self._expand = _conv(state, parts[0], backend, activation) if len(parts) == 3 else None
        self._depthwise = _conv(state, parts[-2], backend, activation, stride, depthwise=True)
        self._project = _conv(state, parts[-1], backend, "none")
        gate = f"{name}.2.conc_se_layers.0"
        self._gate = None
        if f"{gate}.fc1.weight" in state:
            self._gate = [
                linear_weights(state, f"{gate}.{layer}", backend.device) for layer in ("fc1", "fc2")
            ]

    def __call__(self, x: Tensor, columns: int, gate_reaches: tuple[float, ...]) -> tuple[Tensor, int]:
        """`columns` of `x` are real, and the rest padding, which must not leak into them."""
        y = self._expand(x) if self._expand else x
        y[..., columns:] = 0
        y = self._depthwise(y)
        columns = -(-columns // self._time_stride)
        if self._gate:
            # Summing over the bands first keeps both reductions on contiguous memory.
            by_band, per_step = y.permute(0, 2, 3, 1), self._gate_columns
            means = by_band.sum(dim=1, dtype=torch.float32) / y.shape[2]
            means = nearby_weights(y.shape[3] // per_step, columns, per_step, gate_reaches, y.device) @ means
            gains = functional.linear(functional.linear(means, *self._gate[0]).relu_(), *self._gate[1])
            gains = gains.sigmoid_().to(y.dtype).repeat_interleave(per_step, dim=1)
            y = (by_band * gains[:, None]).permute(0, 3, 1, 2)
        y = self._project(y)
        return (y.add_(x) if y.shape == x.shape else y), columns


@functools.lru_cache(maxsize=64)
def nearby_weights(
    steps: int, columns: int, per_step: int, reaches: tuple[float, ...], device: torch.device
) -> Tensor:
    """Reaches x steps x padded columns: a triangle around each step, that far each way, with a sum of 1."""
    apart = torch.arange(steps)[:, None] + 0.5 - (torch.arange(columns) + 0.5) / per_step
    weights = (1 - apart.abs() / torch.tensor(reaches).view(-1, 1, 1)).clamp(min=0)
    weights /= weights.sum(dim=2, keepdim=True)
    return functional.pad(weights, (0, steps * per_step - columns)).to(device)


def _conv(
    state: State,
    name: str,
    backend: Backend,
    activation: Activation,
    stride: tuple[int, int] = (1, 1),
    *,
    depthwise: bool = False,
) -> Conv:
    weight, bias = fold_batch_norm(state, f"{name}.0", f"{name}.1", _NORM_EPS)
    groups = len(weight) if depthwise else 1
    padding = (weight.shape[-1] // 2,) * 2
    return Conv(weight, bias, backend, None, activation, stride=stride, padding=padding, groups=groups)

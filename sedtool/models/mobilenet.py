"""MobileNetV3-Large on a spectrogram, at whatever width the weights have."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.conv import Activation, Conv
from sedtool.models.network import Backend, State, fold_batch_norm, linear_weights

BANDS = 128
_NORM_EPS = 0.001
_BLOCK_STRIDES = (1, 2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1)
_RELU_BLOCKS = 6
STEP_FRAMES = 32
_PAD_TO_FRAMES = 128  # each new length costs a compilation of every kernel, so allow only a few


class MobileNet:
    def __init__(self, state: State, backend: Backend) -> None:
        self._backend = backend
        self._stem = _conv(state, "features.0", backend, "hardswish", stride=2)
        self._blocks: list[_Block] = []
        for number, stride in enumerate(_BLOCK_STRIDES, start=1):
            activation: Activation = "relu" if number <= _RELU_BLOCKS else "hardswish"
            self._blocks.append(_Block(state, f"features.{number}.block", backend, activation, stride))
        self._last = _conv(state, f"features.{len(_BLOCK_STRIDES) + 1}", backend, "hardswish")

    def features(self, log_mel: Tensor, gate_reaches: tuple[float, ...] = (math.inf,)) -> Tensor:
        """From frames x bands to float32 reaches x steps x features, with one step for each 32 frames.

        For each reach, the squeeze-excitation gates hear that many steps to each side. The layers before
        the first gate run only once.
        """
        frames = len(log_mel)
        padded = self._backend.place(functional.pad(log_mel.T, (0, -frames % _PAD_TO_FRAMES)))
        x = self._stem(padded[None, :, :, None].contiguous().permute(0, 3, 1, 2))
        columns = (frames + 1) // 2
        for block in self._blocks:
            x, columns = block(x, columns, gate_reaches)
        features = self._last(x).permute(0, 2, 3, 1).mean(dim=1, dtype=torch.float32)
        return features.to(self._backend.any_shape_device)[:, :columns]


class _Block:
    def __init__(
        self, state: State, name: str, backend: Backend, activation: Activation, stride: int
    ) -> None:
        parts = [part for index in range(4) if f"{(part := f'{name}.{index}')}.0.weight" in state]
        self._stride = stride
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
        columns = -(-columns // self._stride)
        if self._gate:
            # Summing over the bands first keeps both reductions on contiguous memory.
            by_band, per_step = y.permute(0, 2, 3, 1), y.shape[2] * STEP_FRAMES // BANDS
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
    stride: int = 1,
    *,
    depthwise: bool = False,
) -> Conv:
    weight, bias = fold_batch_norm(state, f"{name}.0", f"{name}.1", _NORM_EPS)
    groups = len(weight) if depthwise else 1
    padding = (weight.shape[-1] // 2,) * 2
    return Conv(weight, bias, backend, None, activation, stride=(stride,) * 2, padding=padding, groups=groups)

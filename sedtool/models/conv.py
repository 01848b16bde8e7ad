"""A convolution with fixed weights. The only user of torch's private operators."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.network import Backend

Activation = Literal["none", "relu", "hardswish"]


def has_onednn(backend: Backend) -> bool:
    """Whether oneDNN has fast kernels here. It is built for x86 processors."""
    return bool(
        backend.device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and (backend.dtype == torch.float32 or has_native_bfloat16())
    )


def has_native_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Conv:
    """Takes and gives channels-last tensors. `typical_shape` is the input that the weights are laid out for.

    With oneDNN the weights are packed once instead of at every call, and the activation is fused.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        backend: Backend,
        typical_shape: Sequence[int],
        activation: Activation = "none",
        *,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        dilation: Sequence[int] = (1, 1),
        groups: int = 1,
    ) -> None:
        self._stride, self._padding, self._dilation = list(stride), list(padding), list(dilation)
        self._groups, self._activation = groups, activation
        self._bias = backend.place(bias)
        self._weight = backend.place(weight)
        if has_onednn(backend):
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(
                self._weight, self._padding, self._stride, self._dilation, groups, list(typical_shape)
            )
        else:
            self._weight = self._weight.contiguous(memory_format=torch.channels_last)

    def __call__(self, x: Tensor) -> Tensor:
        weight, bias, activation = self._weight, self._bias, self._activation
        if weight.is_mkldnn:
            y: Tensor = torch.ops.mkldnn._convolution_pointwise.default(
                x, weight, bias, self._padding, self._stride, self._dilation, self._groups, activation, [], ""
            )
            return y
        y = functional.conv2d(x, weight, bias, self._stride, self._padding, self._dilation, self._groups)
        return y if activation == "none" else getattr(functional, activation)(y, inplace=True)

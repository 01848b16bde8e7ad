"""A convolution with fixed weights. The only user of torch's private operators."""

from collections.abc import Sequence
from contextlib import suppress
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
        and _private_operators_work()
    )


def _private_operators_work() -> bool:
    """A release of torch may drop or change them."""
    x, geometry = torch.ones(1, 1, 1, 1), ([0, 0], [1, 1], [1, 1], 1)
    with suppress(AttributeError, RuntimeError, TypeError):
        weight = torch.ops.mkldnn._reorder_convolution_weight(x, *geometry, list(x.shape))
        y = torch.ops.mkldnn._convolution_pointwise.default(x, weight, x.flatten(), *geometry, "relu", [], "")
        return bool(y == 2)
    return False


def has_native_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Conv:
    """Takes and gives channels-last tensors.

    With oneDNN the activation is fused, and the weights are packed once for each shape of input instead of
    at every call. Where every input has the `only_shape`, they are packed now, and kept in no other form.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        backend: Backend,
        only_shape: Sequence[int] | None = None,
        activation: Activation = "none",
        *,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        dilation: Sequence[int] = (1, 1),
        groups: int = 1,
    ) -> None:
        self._stride, self._padding, self._dilation = list(stride), list(padding), list(dilation)
        self._groups, self._activation = groups, activation
        self._bias, self._weight = backend.place(bias), backend.place(weight)
        self._uses_onednn = has_onednn(backend)
        self._packed: dict[tuple[int, ...], Tensor] = {}
        if not self._uses_onednn:
            self._weight = self._weight.contiguous(memory_format=torch.channels_last)
        elif only_shape:
            self._weight = self._packed_for(tuple(only_shape))

    def __call__(self, x: Tensor) -> Tensor:
        bias, activation = self._bias, self._activation
        if self._uses_onednn:
            weight = self._packed_for(x.shape)
            y: Tensor = torch.ops.mkldnn._convolution_pointwise.default(
                x, weight, bias, self._padding, self._stride, self._dilation, self._groups, activation, [], ""
            )
            return y
        y = functional.conv2d(
            x, self._weight, bias, self._stride, self._padding, self._dilation, self._groups
        )
        return y if activation == "none" else getattr(functional, activation)(y, inplace=True)

    def _packed_for(self, shape: tuple[int, ...]) -> Tensor:
        if self._weight.is_mkldnn:
            return self._weight
        if shape not in self._packed:
            self._packed[shape] = torch.ops.mkldnn._reorder_convolution_weight(
                self._weight, self._padding, self._stride, self._dilation, self._groups, list(shape)
            )
        return self._packed[shape]

"""3x3 convolutions with fewer multiplications, by Winograd's method along the mel axis.

A tile of neighbouring bands is taken as a polynomial. It is evaluated at a few points, convolved in time
at each point, and interpolated back. Time itself is left alone, so where a recording lies in a batch
cannot change its rounding.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from sedtool.models.conv import Conv
from sedtool.models.network import Backend

_BIAS_POINT = 1  # every output takes this point once, as it is
_PREPARED_AT_ONCE = 16

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Tiling:
    """`inputs` is points x (tile + 2 bands), `kernel` points x 3 taps, and `outputs` tile x points.

    `inputs` and `outputs` are exact in bfloat16.
    """

    inputs: Matrix
    kernel: Matrix
    outputs: Matrix


# Two bands in all, so the outer taps meet padding: 3 products in place of 6.
_WHOLE_PAIR = Tiling(
    inputs=((0, 0, 1, 0), (0, 1, 1, 0), (0, 1, 0, 0)),
    kernel=((0, -1, 1), (0, 1, 0), (1, -1, 0)),
    outputs=((1, 1, 0), (0, 1, 1)),
)
# 6 products in place of 12, at 0, 1, -1, 1/2, -2 and infinity, which round less than the usual points.
_FOUR_BANDS = Tiling(
    inputs=(
        (1, -1.5, -2, 1.5, 1, 0),
        (0, -1, 0.5, 2.5, 1, 0),
        (0, 1, -2.5, 0.5, 1, 0),
        (0, -2, -1, 2, 1, 0),
        (0, 0.5, -1, -0.5, 1, 0),
        (0, 1, -1.5, -2, 1.5, 1),
    ),
    kernel=(
        (1, 0, 0),
        (1 / 3, 1 / 3, 1 / 3),
        (-1 / 3, 1 / 3, -1 / 3),
        (-16 / 15, -8 / 15, -4 / 15),
        (1 / 15, -2 / 15, 4 / 15),
        (0, 0, 1),
    ),
    outputs=((1, 1, 1, 1, 1, 0), (0, 1, -1, 0.5, -2, 0), (0, 1, 1, 0.25, 4, 0), (0, 1, -1, 0.125, -8, 1)),
)


class WinogradConv:
    """Convolution and ReLU on time x bands x channels. Bands are padded; time loses its end columns."""

    def __init__(self, kernels: Tensor, bias: Tensor, backend: Backend, columns: int, bands: int) -> None:
        """`kernels` come from `kernels_at_points`."""
        tiling = _tiling(bands)
        self._points, tile = len(tiling.inputs), len(tiling.outputs)
        self._tiles = bands // tile
        spread = torch.zeros(self._tiles, self._points, bands + 2)
        for index in range(self._tiles):
            spread[index, :, index * tile : (index + 1) * tile + 2] = torch.tensor(tiling.inputs)
        self._spread = backend.place(spread[..., 1:-1].reshape(-1, bands))
        self._gather = backend.place(torch.tensor(tiling.outputs))

        outputs, inputs = len(bias), kernels.shape[1]
        biases = torch.zeros(self._points, outputs)
        biases[_BIAS_POINT] = bias
        # Time and tiles share one axis, because oneDNN is slow on an axis as short as the tiles' own.
        self._conv = Conv(
            kernels,
            biases.flatten(),
            backend,
            (1, self._points * inputs, 1, columns * self._tiles),
            dilation=(1, self._tiles),
            groups=self._points,
        )

    def __call__(self, x: Tensor) -> Tensor:
        columns, bands, _ = x.shape
        at_points = torch.bmm(self._spread.expand(columns, -1, -1), x)
        products = self._conv(at_points.view(1, 1, columns * self._tiles, -1).permute(0, 3, 1, 2))
        products = products.permute(0, 2, 3, 1).reshape((columns - 2) * self._tiles, self._points, -1)
        y = torch.bmm(self._gather.expand(len(products), -1, -1), products)
        return y.relu_().view(columns - 2, bands, -1)


def _tiling(bands: int) -> Tiling:
    return _WHOLE_PAIR if bands == 2 else _FOUR_BANDS


def kernels_at_points(weight: Tensor, scale: Tensor, bands: int, dtype: torch.dtype) -> Tensor:
    """`weight` is outputs x inputs x time x bands, and `scale` multiplies each output.

    It takes a few outputs at a time, because touching fresh memory is most of the cost of loading.
    """
    outputs, inputs = weight.shape[:2]
    evaluate = torch.tensor(_tiling(bands).kernel, dtype=torch.float32)
    kernels = torch.empty(len(evaluate), outputs, inputs * 3, dtype=dtype)
    for start in range(0, outputs, _PREPARED_AT_ONCE):
        some = slice(start, start + _PREPARED_AT_ONCE)
        scaled = weight[some] * scale[some].view(-1, 1, 1, 1)
        kernels[:, some] = (evaluate @ scaled.reshape(-1, 3).T).view(len(evaluate), -1, inputs * 3)
    return kernels.view(-1, inputs, 1, 3)

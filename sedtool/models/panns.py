"""PANNs Cnn14_DecisionLevelMax (Kong et al. 2020).

A batch's windows lie end to end on one tape, each padded to whole steps with a gap. Activations in the
gaps are kept at zero, which is just the padding that each window would meet alone. On a CPU each block
walks the tape in pieces of one fixed size. They stay in the cache, and every kernel always has the same
shape, so a window's scores do not depend on the rest of the batch even in their rounding.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.conv import Conv
from sedtool.models.frontend import MelFrontEnd
from sedtool.models.network import Backend, Layers, State, batch_norm_affine, read_checkpoint
from sedtool.models.spec import ModelSpec
from sedtool.models.winograd import WinogradConv, kernels_at_points

_BANDS = 64
_NORM_EPS = 1e-5
_POWER_FLOOR = 1e-10
_PIECE_COLUMNS = (128, 128, 256, 256, 128, 64)  # for each block, at its own time scale
_POOLINGS = len(_PIECE_COLUMNS) - 1
_STEP_FRAMES = 2**_POOLINGS
_HALO = 2  # a block's two convolutions each look one column to each side

Layer = Callable[[Tensor], Tensor]


read = read_checkpoint


def build(spec: ModelSpec, state: State, backend: Backend) -> "Cnn14":
    return Cnn14(spec, state, backend)


class Cnn14:
    def __init__(self, spec: ModelSpec, state: State, backend: Backend) -> None:
        """Takes the large tensors out of `state` as it goes, since loading is the peak of memory."""
        self._backend = backend
        filters, device = state["logmel_extractor.melW"], backend.any_shape_device
        self.front_end = MelFrontEnd(torch.hann_window(spec.fft_samples), spec.hop_samples, filters).to(
            device
        )
        self._scale, self._shift = (x.to(device) for x in batch_norm_affine(state, "bn0", _NORM_EPS))
        with ThreadPoolExecutor(backend.loading_threads) as pool:
            # The last layer is as large as all the others together, so it goes first.
            places = [(depth, number) for depth in range(_POOLINGS, -1, -1) for number in (2, 1)]
            layers = list(pool.map(lambda place: _layer(state, place[0], place[1], backend), places))[::-1]
        self._blocks = [_Block(depth, *layers[2 * depth : 2 * depth + 2]) for depth in range(_POOLINGS + 1)]
        self._hidden = _dense(state, "fc1", backend)
        self._output = _dense(state, "fc_audioset", Backend(backend.device))

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        decibels = (10 * torch.log10(mel_power.clamp(min=_POWER_FLOOR)) for mel_power in mel_powers)
        inputs = [(x * self._scale + self._shift)[..., None] for x in decibels]
        tape, spans = self._end_to_end(inputs, _STEP_FRAMES)
        for depth, block in enumerate(self._blocks):
            tape = block(tape, _gaps([(start >> depth, stop >> depth) for start, stop in spans], len(tape)))
        features = tape.float().mean(dim=1).to(self._backend.any_shape_device)
        return [features[start >> _POOLINGS : stop >> _POOLINGS] for start, stop in spans]

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        (features,) = self.features([mel_power])
        return {_STEP_FRAMES: features}, features

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        def classify(piece: Tensor, _: int) -> Tensor:
            # Features are never negative, so the zeros in the gaps serve as the maximum's padding too.
            before, here, after = piece[1:-3], piece[2:-2], piece[3:-1]
            pooled = torch.maximum(torch.maximum(before, here), after) + (before + here + after) / 3
            hidden = self._hidden(self._backend.place(pooled)).relu_()
            return self._output(hidden.float()).sigmoid()

        tape, spans = self._end_to_end(features, 1)
        scores = _in_pieces(classify, tape, _PIECE_COLUMNS[-1], []).to(self._backend.any_shape_device)
        return [scores[start:stop] for start, stop in spans]

    def _end_to_end(self, windows: Sequence[Tensor], step_rows: int) -> tuple[Tensor, list[tuple[int, int]]]:
        """The tape, and where each window lies on it."""
        *starts, steps = accumulate((len(window) // step_rows + 1 for window in windows), initial=0)
        tape = windows[0].new_zeros(self._backend.padded_length(steps) * step_rows, *windows[0].shape[1:])
        spans = [(s * step_rows, s * step_rows + len(x)) for s, x in zip(starts, windows, strict=True)]
        for (start, stop), window in zip(spans, windows, strict=True):
            tape[start:stop] = window
        return tape.to(self._backend.device), spans


def _gaps(spans: list[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    return [(stop, start) for (_, stop), (start, _) in pairwise([*spans, (length, length)])]


class _Block:
    def __init__(self, depth: int, first: Layer, second: Layer) -> None:
        self._columns = _PIECE_COLUMNS[depth]
        self._pools = depth < _POOLINGS
        self._first, self._second = first, second

    def __call__(self, tape: Tensor, gaps: list[tuple[int, int]]) -> Tensor:
        def convolve(piece: Tensor, start: int) -> Tensor:
            hidden = self._first(piece)
            _clear(hidden, start - 1, [(-1, 0), *gaps])
            y = self._second(hidden)
            return _as_tape(functional.avg_pool2d(_as_image(y), 2)) if self._pools else y

        return _in_pieces(convolve, tape, self._columns, gaps)[: len(tape) // 2 if self._pools else len(tape)]


def _in_pieces(
    apply: Callable[[Tensor, int], Tensor], tape: Tensor, columns: int, gaps: list[tuple[int, int]]
) -> Tensor:
    """Clears the tape's gaps, and joins the results for its pieces, each given with a halo and its start."""
    _clear(tape, 0, gaps)
    if not tape.is_cpu:
        columns = len(tape)
    starts = range(0, len(tape), columns)
    for index, start in enumerate(starts):
        low, high = start - _HALO, start + columns + _HALO
        piece = tape[max(0, low) : high]
        if len(piece) < high - low:
            padding = (0, 0) * (tape.ndim - 1) + (max(0, -low), max(0, high - len(tape)))
            piece = functional.pad(piece, padding)
        result = apply(piece, start)
        if not index:
            joined = result.new_empty(len(starts), *result.shape)
        joined[index] = result
    return joined.flatten(0, 1)


def _clear(piece: Tensor, start: int, gaps: list[tuple[int, int]]) -> None:
    for low, high in gaps:
        if high > start and low < start + len(piece):
            piece[max(0, low - start) : high - start] = 0


def _layer(state: State, depth: int, number: int, backend: Backend) -> Layer:
    name = f"conv_block{depth + 1}"
    weight = state.pop(f"{name}.conv{number}.weight")
    scale, bias = batch_norm_affine(state, f"{name}.bn{number}", _NORM_EPS)
    bands, columns = _BANDS >> depth, _PIECE_COLUMNS[depth] + 2 * (_HALO + 1 - number)
    # The first block has too few channels to repay Winograd's transforms, and a GPU has its own.
    if depth and backend.device.type == "cpu":
        weight = kernels_at_points(weight, scale, bands, backend.dtype)  # frees the checkpoint's copy
        return WinogradConv(weight, bias, backend, columns, bands)
    # Rounding the very first weights would cause half of all the error of reduced precision.
    exact = Backend(backend.device) if weight.shape[1] == 1 else backend
    shape = (1, weight.shape[1], columns, bands)
    conv = Conv(weight * scale.view(-1, 1, 1, 1), bias, exact, shape, "relu", padding=(0, 1))
    return lambda x: backend.place(_as_tape(conv(_as_image(x))))


def _dense(state: State, name: str, backend: Backend) -> Layer:
    """As a 1x1 convolution, which runs twice as fast as torch's matrix product on some processors."""
    weight = state[f"{name}.weight"]
    conv = Conv(
        weight[..., None, None], state[f"{name}.bias"], backend, (1, weight.shape[1], 1, _PIECE_COLUMNS[-1])
    )
    return lambda x: _as_tape(conv(_as_image(x[None])))[0]


def _as_image(tape: Tensor) -> Tensor:
    return tape[None].permute(0, 3, 1, 2)


def _as_tape(image: Tensor) -> Tensor:
    return image[0].permute(1, 2, 0).contiguous()

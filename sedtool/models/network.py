"""The one interface that every network has, and what they share in loading."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from sedtool.errors import SedtoolError
from sedtool.models.frontend import MelFrontEnd

State = dict[str, Tensor]
Layers = dict[int, Tensor]  # float32 rows x features, by the number of frames that a row stands for


@dataclass(frozen=True)
class Backend:
    device: torch.device
    dtype: torch.dtype = torch.float32
    loading_threads: int = 1

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)

    @property
    def needs_few_shapes(self) -> bool:
        """MPS compiles a graph for each shape of input, and never frees one."""
        return self.device.type == "mps"

    @property
    def any_shape_device(self) -> torch.device:
        """Where the light work runs whose shapes follow a recording's exact length."""
        return torch.device("cpu") if self.needs_few_shapes else self.device

    def padded_length(self, length: int) -> int:
        """Where few shapes are needed, the next of 1, 2, 3, 4, 6, 8, 12 and so on."""
        unit = 1 << max(0, length.bit_length() - 2) if self.needs_few_shapes else 1
        return length + -length % unit


CPU = Backend(torch.device("cpu"))


class Network(Protocol):
    """Called from several threads at once, under inference mode."""

    front_end: MelFrontEnd

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        """For each window's frames x bands, float32 steps x features.

        A window has at least one step's frames. A last, partial step may be left out: it then repeats the
        one before it. No window may change another's result, not even in the last bit.
        """

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        """For each window's features, float32 scores as steps x labels.

        A trained model's rows go on with each label's onset score, and then each one's offset score.
        """


class Base(Network, Protocol):
    """A built-in network, on which a team's own labels can be trained."""

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        """For one window, the layers that are worth learning from, and its `features`."""


def score(network: Network, samples: Tensor) -> Tensor:
    """One window from start to end."""
    return network.head(network.features([network.front_end(samples)]))[0]


def is_out_of_memory(error: Exception) -> bool:
    """MPS has no class of its own for it."""
    return isinstance(error, RuntimeError) and (
        isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
    )


def read_checkpoint(path: Path) -> State:
    try:
        with torch.serialization.safe_globals(_numpy_types()):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        state = saved.get("model", saved).items()
        return {name: torch.from_numpy(x) if isinstance(x, np.ndarray) else x for name, x in state}
    except Exception as error:  # the unpickler raises almost any kind for a file that is not its own
        raise SedtoolError(
            f"{path} is not a PyTorch checkpoint of plain weights ({type(error).__name__}). "
            "It may be incomplete, or hold code, which is never run; get the file again"
        ) from None


def _numpy_types() -> list[Any]:
    """What rebuilds arrays of numbers and text, under the names of NumPy 1 and 2. Objects are left out."""
    builders: list[Any] = [np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]]
    named = [
        (one, f"numpy.{core}.multiarray.{one.__name__}") for one in builders for core in ("core", "_core")
    ]
    return [np.ndarray, np.dtype, *named, *(type(np.dtype(code)) for code in "?bBhHiIlLqQefdSU")]


def batch_norm_affine(state: State, name: str, eps: float) -> tuple[Tensor, Tensor]:
    """The scale and shift that a trained batch norm amounts to."""
    scale = state[f"{name}.weight"] / torch.sqrt(state[f"{name}.running_var"] + eps)
    return scale, state[f"{name}.bias"] - state[f"{name}.running_mean"] * scale


def fold_batch_norm(state: State, conv: str, norm: str, eps: float) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that does the work of both layers."""
    scale, shift = batch_norm_affine(state, norm, eps)
    return state[f"{conv}.weight"] * scale.view(-1, 1, 1, 1), shift


def linear_weights(state: State, name: str, device: torch.device) -> tuple[Tensor, Tensor]:
    return state[f"{name}.weight"].to(device), state[f"{name}.bias"].to(device)

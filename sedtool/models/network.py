"""The one interface that every network has, and what they share in loading."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from sedtool.errors import SedtoolError
from sedtool.models.frontend import MelFrontEnd

State = dict[str, Tensor]


@dataclass(frozen=True)
class Backend:
    device: torch.device
    dtype: torch.dtype = torch.float32
    loading_threads: int = 1

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)


CPU = Backend(torch.device("cpu"))


class Network(Protocol):
    """Called from several threads at once, under inference mode."""

    front_end: MelFrontEnd

    def score(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        """For each window's frames x bands, float32 scores as steps x labels.

        A window has at least one step's frames. A last, partial step may be left out: it then repeats the
        score before it. No window may change another's scores, not even in the last bit.
        """


def read_checkpoint(path: Path) -> State:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        return dict(saved.get("model", saved))
    except Exception as error:  # the unpickler raises almost any kind for a file that is not its own
        raise SedtoolError(
            f"{path} is not a PyTorch checkpoint of plain weights ({type(error).__name__}). "
            "It may be incomplete, or hold code, which is never run; get the file again"
        ) from None


def batch_norm_affine(state: State, name: str, eps: float) -> tuple[Tensor, Tensor]:
    """The scale and shift that a trained batch norm amounts to."""
    scale = state[f"{name}.weight"] / torch.sqrt(state[f"{name}.running_var"] + eps)
    return scale, state[f"{name}.bias"] - state[f"{name}.running_mean"] * scale


def fold_batch_norm(state: State, conv: str, norm: str, eps: float) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that does the work of both layers."""
    scale, shift = batch_norm_affine(state, norm, eps)
    return state[f"{conv}.weight"] * scale.view(-1, 1, 1, 1), shift

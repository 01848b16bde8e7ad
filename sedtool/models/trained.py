"""A model from `sedtool train`: a frozen base, and several learners whose log odds are averaged."""

import importlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from sedtool.errors import SedtoolError
from sedtool.models.card import Card, read_card
from sedtool.models.catalogue import MODELS
from sedtool.models.hearing import Heard, Listener
from sedtool.models.learner import Learner
from sedtool.models.network import Backend, Layers, State
from sedtool.models.spec import ModelSpec
from sedtool.records import BLOCK_FRAMES

_BASE, _LEARNERS = "base.", "learners."


def to_bytes(card: Card, base: State, learners: Sequence[Learner]) -> bytes:
    state = {_BASE + name: value for name, value in base.items() if isinstance(value, Tensor)}
    learned = torch.nn.ModuleList(learners).state_dict(prefix=_LEARNERS)
    state |= {name: value.half() if value.ndim > 1 else value for name, value in learned.items()}
    packed = {name: value.cpu().clone(memory_format=torch.contiguous_format) for name, value in state.items()}
    return save(packed, card.metadata())


def read(weights: Path) -> State:
    try:
        return load_file(weights)
    except (OSError, SafetensorError) as error:
        raise SedtoolError(f"cannot read the model {weights}: {error}") from None


def build(spec: ModelSpec, state: State, backend: Backend) -> "Trained":
    assert spec.card and isinstance(spec.weights, Path)
    if read_card(spec.weights, MODELS) != spec.card:  # its labels would not be those of these weights
        raise SedtoolError(f"{spec.weights} was replaced during this run; run it again")
    base_spec = MODELS[spec.card.base]
    base = importlib.import_module(base_spec.module).build(base_spec, _under(_BASE, state), backend)
    listener = Listener(base, base_spec, [label.starts_from for label in spec.card.labels])
    sample, _ = listener(base.front_end(torch.zeros(spec.fft_samples)))
    weights = _under(_LEARNERS, state)
    count = len({name.partition(".")[0] for name in weights}) or 1
    learners = [Learner(sample, listener.is_known, spec.card.slice_frames) for _ in range(count)]
    torch.nn.ModuleList(learners).load_state_dict(weights)
    is_left_to_base = torch.tensor([bool(label.rule.base_labels) for label in spec.card.labels])
    return Trained(listener, [learner.to(backend.any_shape_device) for learner in learners], is_left_to_base)


def averaged(learners: Sequence[Learner], heard: Heard) -> Tensor:
    """Frames x 3 x labels. A learner that saw no example of a label has no say in it, if another did."""
    says = torch.stack([learner.is_taught for learner in learners]) + 1e-6
    log_odds = torch.stack([learner(heard)[0] for learner in learners])
    return (log_odds * (says / says.sum(dim=0))[:, None, None]).sum(dim=0).sigmoid_()


class Trained:
    def __init__(self, listener: Listener, learners: Sequence[Learner], is_left_to_base: Tensor) -> None:
        self.front_end = listener.base.front_end
        self._listener, self._learners, self._is_left_to_base = listener, learners, is_left_to_base

    def features(self, mel_powers: Sequence[Tensor]) -> list[Tensor]:
        return list(map(self._scores, mel_powers))

    def head(self, features: Sequence[Tensor]) -> list[Tensor]:
        return list(features)

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        return self._listener.layers(mel_power)

    def _scores(self, mel_power: Tensor) -> Tensor:
        spec = self._listener.spec
        # A full window has one frame more than it keeps, which is not worth another block.
        heard, base_scores = self._listener(mel_power, max(1, -(-(len(mel_power) - 1) // BLOCK_FRAMES)))
        scores = averaged(self._learners, heard)
        base_scores = base_scores.repeat_interleave(spec.step_frames, dim=0)
        scores[:, 0] = torch.where(self._is_left_to_base.to(scores.device), base_scores, scores[:, 0])
        return scores.flatten(1)


def _under(prefix: str, state: State) -> State:
    return {name.removeprefix(prefix): state.pop(name) for name in list(state) if name.startswith(prefix)}

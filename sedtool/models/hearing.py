"""What a learner is given: a window's log-mel, and what the frozen base makes of it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from sedtool.models.network import Base, Layers
from sedtool.models.spec import ModelSpec
from sedtool.records import BLOCK_FRAMES

_SILENCE_POWER = 1e-5
_SURE = 1e-4


class Heard(NamedTuple):
    """Each is batch x rows x features, and the rows of each span the same frames."""

    levels: Tensor  # a row for each frame
    floor: Tensor  # one row: each band's median in the whole window
    log_odds: Tensor  # of the base's score for each label, or 0 for a label that it lacks
    layers: tuple[Tensor, ...]

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "Heard":
        levels, floor, log_odds, *layers = (x.to(device, dtype) for x in (*self[:3], *self.layers))
        return Heard(levels, floor, log_odds, tuple(layers))


class Listener:
    """`starts_from` has, for each label, the base's labels for the same sound."""

    def __init__(self, base: Base, spec: ModelSpec, starts_from: Sequence[Sequence[str]]) -> None:
        self.base, self.spec = base, spec
        self.is_known = torch.tensor([bool(names) for names in starts_from])
        most = max(1, *map(len, starts_from))
        columns = [[spec.labels.index(name) for name in names] or [0] for names in starts_from]
        self._columns = torch.tensor([(some * most)[:most] for some in columns])

    def __call__(self, mel_power: Tensor, blocks: int | None = None) -> tuple[Heard, Tensor]:
        """Also the base's own scores, as steps x labels. The last rows repeat, to fill the blocks."""
        step_frames, mel_power = self.spec.step_frames, mel_power.to(self.base.front_end.window.device)
        frames = BLOCK_FRAMES * (blocks or -(-len(mel_power) // BLOCK_FRAMES))
        layers, features = self.layers(mel_power)
        is_known = self.is_known.to(features.device)
        scores = torch.zeros(1, len(is_known), device=features.device)
        if is_known.any():
            scores = self.base.head([features])[0][:, self._columns].amax(dim=2)
        scores = _filled(scores, frames // step_frames)
        levels = torch.log(mel_power + _SILENCE_POWER)
        floor = levels[::4].cpu().median(dim=0).values.to(levels.device)
        rows = tuple(_filled(layer, frames // stride)[None] for stride, layer in layers.items())
        heard = Heard(
            _filled(levels, frames)[None], floor[None, None], scores.logit(_SURE)[None] * is_known, rows
        )
        return heard, scores

    def layers(self, mel_power: Tensor) -> tuple[Layers, Tensor]:
        missing = max(0, self.spec.step_frames - len(mel_power))
        return self.base.layers(functional.pad(mel_power, (0, 0, 0, missing)))


def _filled(rows: Tensor, count: int) -> Tensor:
    return rows if len(rows) == count else rows[torch.arange(count).clamp(max=len(rows) - 1)]

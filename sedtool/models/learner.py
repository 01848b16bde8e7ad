"""The small network that `sedtool train` fits on top of a frozen base. Its layout is part of the file format.

Three paths meet in an LSTM that steps every 40 ms: the base's layers, convolutions that find a shape at any
pitch, and a path that keeps every frame, and later places the edges.
"""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from sedtool.models.hearing import Heard

_POOL_FRAMES = 4
_FINE, _WIDTH, _MEMORY, _SHAPES = 32, 96, 48, 32
_BAND_STRIDE = 16
_LEVEL_SHIFT, _LEVEL_SCALE, _EXCESS_SHIFT, _EXCESS_SCALE = -4.5, 0.3, 0.5, 0.8
_RARE_LOG_ODDS, _EDGE_LOG_ODDS = -3.0, -5.0
_SHARED_PACE = 3.0  # what every label's events have in common is learned the fastest
_KNOWN_PACE = 0.15  # and a label that the base knows strays from its scores the slowest
_BASE_SCALE = 0.5
_NO_VETO, _VETO_WEIGHT, _VETO_REACH_FRAMES = -20.0, 4.0, 32

# A few recordings are soon learned by heart from the base's layers, and the other paths then learn nothing.
_ALL_LAYERS_DROPPED, _LAYER_DROPPED, _FEATURES_DROPPED = 0.5, 0.15, 0.5
_OUTPUTS_DROPPED = 0.1
_MOST_BANDS_DROPPED = 1 / 8


@dataclass(frozen=True)
class Dropout:
    """With a generator of its own, so that learners on several threads stay repeatable."""

    generator: torch.Generator

    def kept(self, like: Tensor, share: float, features: int = 1) -> Tensor:
        """For each slice of a batch."""
        return (torch.rand(len(like), 1, features, generator=self.generator) > share).to(like)

    def __call__(self, x: Tensor, share: float, features: int = 1) -> Tensor:
        return x * (self.kept(x, share, features) / (1 - share))

    def bands(self, planes: Tensor) -> Tensor:
        low, width = torch.rand(2, len(planes), 1, 1, generator=self.generator)
        places = torch.linspace(0, 1, planes.shape[2])
        is_kept = (places < low) | (places > low + width * _MOST_BANDS_DROPPED)
        mask: Tensor = is_kept[..., None].expand(-1, -1, -1, 2).contiguous().to(planes)
        return planes * mask


class _Layer(nn.Module):
    """Takes in one of the base's layers."""

    mean: Tensor
    spread: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        spread = sample.std(dim=(0, 1), correction=0)
        self.register_buffer("mean", sample.mean(dim=(0, 1)))
        self.register_buffer("spread", spread + 0.1 * spread.mean() + 1e-6)
        self.project = nn.Linear(sample.shape[2], _WIDTH)

    def forward(self, rows: Tensor, steps: int, drop: Dropout | None) -> Tensor:
        x: Tensor = (rows - self.mean) / self.spread
        x = (
            drop(self.project(drop(x, _FEATURES_DROPPED, x.shape[2])), _LAYER_DROPPED)
            if drop
            else self.project(x)
        )
        return x.repeat_interleave(steps // x.shape[1], dim=1)


class Learner(nn.Module):
    """Before any training, it gives the base's score for each label that the base knows."""

    is_known: Tensor
    is_taught: Tensor  # the labels of which it saw an example
    veto: Tensor  # the base's log odds that nearly all of a label's examples exceeded

    def __init__(self, sample: Heard, is_known: Tensor, slice_frames: int) -> None:
        super().__init__()
        bands, labels, self._slice_steps = sample.levels.shape[2], len(is_known), slice_frames // _POOL_FRAMES
        self.register_buffer("is_known", is_known.clone(), persistent=False)
        self.register_buffer("is_taught", torch.ones(labels))
        self.register_buffer("veto", torch.full((labels,), _NO_VETO))
        self.frames = nn.Linear(2 * bands, _FINE)
        self.nearby_frames = nn.Conv2d(_FINE, _FINE, (5, 1), padding=(2, 0))
        self.shapes = nn.Sequential(
            *(nn.Conv2d(2, _SHAPES // 2, (4, 6), (2, 4), 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(_SHAPES // 2, _SHAPES, (4, 3), 2, 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(_SHAPES, _SHAPES, 3, (1, 2), 1), nn.ReLU(inplace=True)),
        )
        self.join = nn.Linear(_POOL_FRAMES * _FINE + _SHAPES * (bands // _BAND_STRIDE + 1) + 2, _WIDTH)
        self.layers = nn.ModuleList(map(_Layer, sample.layers))
        self.norm = nn.LayerNorm(_WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _MEMORY, batch_first=True, bidirectional=True)
        self.recall = nn.Linear(2 * _MEMORY, _WIDTH)
        self.to_frames = nn.Linear(_WIDTH, _POOL_FRAMES * _FINE)
        self.sharpen = nn.Conv2d(_FINE, _FINE, (3, 1), padding=(1, 0))
        self.outputs = nn.ModuleDict(
            {
                "coarse": nn.Linear(_WIDTH, 3 * labels),
                "fine": nn.Linear(_FINE, 3 * labels),
                "shared": nn.Linear(_FINE, 3),
            }
        )
        for weight in self.outputs.parameters():
            nn.init.zeros_(weight)
        self.trust = nn.Parameter(torch.ones(1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, heard: Heard, drop: Dropout | None = None) -> Tensor:
        """Batch x frames x 3 x labels: the log odds of an event, of its onset, and of its offset."""
        batch, frames, _ = heard.levels.shape
        steps = frames // _POOL_FRAMES
        level, excess = heard.levels - _LEVEL_SHIFT, heard.levels - (heard.floor + _EXCESS_SHIFT)
        planes = torch.stack([level.mul_(_LEVEL_SCALE), excess.mul_(_EXCESS_SCALE)], dim=3)
        planes = drop.bands(planes) if drop else planes
        fine = self.frames(planes.flatten(2)).relu()
        fine = fine + _along_time(self.nearby_frames, fine).relu()
        shapes = self.shapes(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        prior = functional.interpolate(heard.log_odds.mT, frames, mode="linear").mT
        best = prior[:, ::_POOL_FRAMES].masked_fill(~self.is_known, _EDGE_LOG_ODDS).amax(dim=2, keepdim=True)
        paths = (
            fine.reshape(batch, steps, -1),
            shapes.flatten(2),
            shapes.amax(dim=2),
            best / 2,
            best.sigmoid() * 4,
        )
        base = sum(layer(rows, steps, drop) for layer, rows in zip(self.layers, heard.layers, strict=True))
        share = drop.kept(fine, _ALL_LAYERS_DROPPED) if drop else 1 - _ALL_LAYERS_DROPPED / 2
        x = self.norm(self.join(torch.cat(paths, dim=2)) + base * (_BASE_SCALE * share))
        x = functional.gelu(x.relu() + self.recall(self._remembered(x)))
        x = drop(x, _OUTPUTS_DROPPED, _WIDTH) if drop else x
        fine = _along_time(self.sharpen, (fine + self.to_frames(x).view_as(fine)).relu()).relu()
        own = (
            self.outputs["fine"](fine).view(batch, steps, _POOL_FRAMES, -1)
            + self.outputs["coarse"](x)[:, :, None]
        )
        own = own.view(batch, frames, 3, -1) * torch.where(self.is_known, _KNOWN_PACE, 1)
        start = torch.full_like(own[0, 0], _EDGE_LOG_ODDS)
        start[0] = torch.where(self.is_known, 0, _RARE_LOG_ODDS)
        shared = _SHARED_PACE * self.outputs["shared"](fine)[..., None]
        log_odds: Tensor = own + shared + start + (self.trust * prior)[:, :, None]
        if not drop:  # a few recordings cannot show all that a label is not, but the base has heard much more
            doubt = (self.veto - highest_nearby(heard.log_odds, frames)).clamp(min=0)
            log_odds[:, :, 0] -= _VETO_WEIGHT * doubt.repeat_interleave(frames // doubt.shape[1], dim=1)
        return log_odds

    def _remembered(self, x: Tensor) -> Tensor:
        """The LSTM reads slices as long as those that it was trained on. They overlap by half, and vote."""
        if x.shape[1] <= self._slice_steps:
            return torch.as_tensor(self.lstm(x)[0])
        slices, votes = _voting(x.shape[1], self._slice_steps, x.device)
        states: Tensor = self.lstm(x[:, slices].flatten(0, 1))[0].unflatten(0, (len(x), -1)) * votes
        joined = x.new_zeros(*x.shape[:2], states.shape[3])
        for number, start in enumerate(slices[:, 0].tolist()):
            joined[:, start : start + self._slice_steps] += states[:, number]
        return joined


def highest_nearby(log_odds: Tensor, frames: int) -> Tensor:
    """For each of the rows, which span these frames."""
    reach = _VETO_REACH_FRAMES * log_odds.shape[1] // frames
    return functional.max_pool1d(log_odds.mT, 2 * reach + 1, 1, reach).mT


@lru_cache(maxsize=64)
def _voting(steps: int, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each slice's steps, and its share of the vote on each, which is highest in its middle."""
    slices = torch.tensor([*range(0, steps - size, size // 2), steps - size])[:, None] + torch.arange(size)
    votes = torch.minimum(torch.arange(1.0, size + 1), torch.arange(size, 0.0, -1)).expand(len(slices), -1)
    totals = torch.zeros(steps).index_add_(0, slices.flatten(), votes.flatten())
    return slices, (votes / totals[slices])[..., None].to(device)


def _along_time(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """As a picture one pixel wide, which spares the copies that a Conv1d would make."""
    y: Tensor = conv(x[:, :, None].permute(0, 3, 1, 2))
    return y.permute(0, 2, 3, 1)[:, :, 0]

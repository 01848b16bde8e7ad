"""A small generator of events' spectrograms, whose samples count only if they lie where the real ones do."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from sedtool.learning.augment.pieces import Made, Series
from sedtool.learning.warping import stretched
from sedtool.records import Numbers

_STEPS, _BANDS, _COMPONENTS = 16, 32, 8  # what it draws
_NOISE, _HIDDEN, _BATCH, _ROUNDS = 16, 96, 64, 600
_RATE, _CRITIC_RATE = 0.0005, 0.004
_BLUR = 0.5  # noise on all that the critic sees, which could otherwise learn a few events by heart
_FEWEST_EVENTS, _LEAST_OVERLAP = 3, 0.4


def make(series: Series, count: int, rng: Generator) -> Iterator[Made]:
    small = {
        label: _resized(events, _STEPS, _BANDS)
        for label, events in series.items()
        if len(events) >= _FEWEST_EVENTS
    }
    if not small:
        return
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        drawn = _drawn([torch.from_numpy(events).flatten(1) for events in small.values()], count)
    for (label, real), made in zip(small.items(), drawn, strict=True):
        if overlap(flat := real.reshape(len(real), -1), made) >= _LEAST_OVERLAP:
            for one in made:  # the nearest real event lends it the detail that it lacks
                number = int(np.square(flat - one).sum(axis=1).argmin())
                change = _resized(one.reshape(_STEPS, _BANDS) - real[number], *series[label].shape[1:])
                yield Made(label, number, series[label][number] + change)


def overlap(real: Numbers, made: Numbers) -> float:
    """The intersection over union of the boxes that hold them, on the real ones' first two principal axes."""
    axes = np.linalg.svd(real - real.mean(axis=0), full_matrices=False).Vh[:2].T
    lows, highs = (np.array([end(some @ axes, axis=0) for some in (real, made)]) for end in (np.min, np.max))
    shared = (highs.min(axis=0) - lows.max(axis=0)).clip(0).prod()
    return float(shared / max((highs - lows).prod(axis=1).sum() - shared, 1e-9))


def _drawn(by_label: list[Tensor], count: int) -> list[Numbers]:
    """It draws a label's principal components. Drawing each number alone, it collapses to one event."""
    means = [events.mean(dim=0) for events in by_label]
    real, axes = torch.zeros(0, _COMPONENTS), []
    for events, mean in zip(by_label, means, strict=True):
        shares, sizes, directions = torch.linalg.svd(events - mean, full_matrices=False)
        missing, scale = _COMPONENTS - len(sizes), len(events) ** 0.5
        real = torch.cat([real, functional.pad(shares * scale, (0, missing))])
        axes.append(functional.pad(directions * sizes[:, None] / scale, (0, 0, 0, missing)))
    labels = torch.eye(len(by_label))
    own = labels.repeat_interleave(torch.tensor(list(map(len, by_label))), dim=0)
    generator, critic = (
        _network(_NOISE + len(labels), real.shape[1]),
        _network(real.shape[1] + len(labels), 1),
    )
    optimisers = [
        torch.optim.Adam(one.parameters(), rate, betas=(0.5, 0.99))
        for one, rate in ((critic, _CRITIC_RATE), (generator, _RATE))
    ]

    def draw(wanted: Tensor) -> Tensor:
        return cast(Tensor, generator(torch.hstack([torch.randn(len(wanted), _NOISE), wanted])))

    def doubt(events: Tensor, wanted: Tensor, sign: int) -> Tensor:
        blurred = events + _BLUR * torch.randn_like(events)
        return functional.softplus(-sign * critic(torch.hstack([blurred, wanted]))).mean()

    for _ in range(_ROUNDS):
        some = torch.randint(len(real), (_BATCH,))
        made = draw(wanted := own[some])
        for is_generator, optimiser in enumerate(optimisers):
            optimiser.zero_grad()
            loss = (
                doubt(made, wanted, 1)
                if is_generator
                else doubt(real[some], wanted, 1) + doubt(made.detach(), wanted, -1)
            )
            loss.backward()
            optimiser.step()
    with torch.no_grad():
        return [
            (draw(label.expand(count, -1)) @ own_axes + mean).numpy()
            for label, mean, own_axes in zip(labels, means, axes, strict=True)
        ]


def _network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.LeakyReLU(0.2), nn.Linear(_HIDDEN, outputs))


def _resized(events: Numbers, steps: int, bands: int) -> Numbers:
    return np.ascontiguousarray(stretched(stretched(events, steps).swapaxes(-1, -2), bands).swapaxes(-1, -2))

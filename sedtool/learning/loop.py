"""The training loop, for a team's labels and for the starter: Muon on hidden weights, AdamW on the rest."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.1
_WARM_UP_SHARE, _MOST_WARM_UP_STEPS = 0.04, 50
_DECAY_SHARE = 2 / 3  # of the steps, at the end
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # Jordan et al. 2024
_ADAM_SIZE = 0.2  # the root mean square of AdamW's updates, so that one rate serves both (Liu et al. 2025)


def fit(
    network: nn.Module, hidden: Sequence[Tensor], next_loss: Callable[[], Tensor], steps: int, rate: float
) -> Iterator[int]:
    """Takes one step for each number that it gives, from 1."""
    velocities = {weight: torch.zeros_like(weight) for weight in hidden}
    rest = [weight for weight in network.parameters() if weight not in velocities]
    adam = torch.optim.AdamW(rest, rate, fused=True)
    warm_up = min(_WARM_UP_SHARE * steps, _MOST_WARM_UP_STEPS)
    for step in range(steps):
        network.zero_grad()
        next_loss().backward()
        adam.param_groups[0]["lr"] = now = rate * min(
            (step + 1) / warm_up, 1, (1 - step / steps) / _DECAY_SHARE
        )
        adam.step()
        with torch.no_grad():
            for weight, velocity in velocities.items():
                assert weight.grad is not None
                update = weight.grad.lerp(velocity.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
                size = now * _ADAM_SIZE * max(update.shape) ** 0.5
                weight.mul_(1 - now * _WEIGHT_DECAY).sub_(
                    _orthogonal(update).reshape(weight.shape), alpha=size
                )
        yield step + 1


def _orthogonal(matrix: Tensor) -> Tensor:
    """torch.optim.Muon does this in bfloat16, which took 115 ms a step on AVX2, against 5 ms here."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x

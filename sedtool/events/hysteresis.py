"""Reshaping scores so that any one threshold gives whole events rather than fragments."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sedtool.models.spec import EventDefaults
from sedtool.records import Floats

HOLD_SHARE = 0.5


@dataclass(frozen=True)
class Hysteresis:
    """An event starts where the mean of a few steps reaches the threshold.

    It then spreads a bounded way, over short pauses and over scores of at least `HOLD_SHARE` of that.
    """

    evidence_reach: int = 0  # in steps to each side
    pause_steps: int = 0
    spread_steps: int = 0

    @classmethod
    def of(cls, defaults: EventDefaults, step_s: float) -> Self:
        evidence_reach = round(defaults.evidence_s / step_s) // 2
        return cls(evidence_reach, round(defaults.pause_s / step_s), round(defaults.spread_s / step_s))

    @property
    def reach(self) -> int:
        """How many steps to each side a result depends on."""
        return self.evidence_reach + self.pause_steps + self.spread_steps

    def __call__(self, curves: Floats) -> Floats:
        """For labels x steps."""
        if not self.reach:
            return curves
        width, pause = 2 * self.evidence_reach + 1, self.pause_steps
        held = _sliding(np.add, _padded(curves, self.evidence_reach), width) / np.float32(width)
        bridged = _sliding(np.minimum, _sliding(np.maximum, _padded(curves, pause), pause + 1), pause + 1)
        ceiling, held = bridged / np.float32(HOLD_SHARE), _padded(held, 1)
        for _ in range(self.spread_steps):
            np.minimum(_sliding(np.maximum, held, 3), ceiling, out=held[:, 1:-1])
        return held[:, 1:-1]


def _padded(curves: Floats, steps: int) -> Floats:
    padded = np.zeros((len(curves), curves.shape[1] + 2 * steps), np.float32)
    padded[:, steps : steps + curves.shape[1]] = curves
    return padded


def _sliding(join: np.ufunc, curves: Floats, width: int) -> Floats:
    count = curves.shape[1] - width + 1
    joined = curves[:, :count]
    for shift in range(1, width):
        joined = join(joined, curves[:, shift : shift + count])
    return joined

"""The kinds and strengths that a sweep tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sedtool.degradations.degradation import NOISES, Degradation


@dataclass(frozen=True)
class Strength:
    """The field of a Degradation that a sweep varies. `defaults` go from mild to harsh."""

    field: str
    name: str
    unit: str
    defaults: tuple[float, ...]

    def text(self, value: float) -> str:
        return f"{self.name} {value:g} {self.unit}".strip()

    @property
    def axis_label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


SNR = Strength("snr_db", "SNR", "dB", (30, 20, 10, 5, 0, -5, -10, -20))
RT60 = Strength("rt60_s", "RT60", "s", (0.3, 0.6, 1.2, 2.4))
HIGH = Strength("high_hz", "top", "Hz", (8000, 4000, 2000, 1000))
GAIN = Strength("gain_db", "gain", "dB", (-10, -20, -30, -40))
SIGMA = Strength("sigma", "sigma", "", (0.1, 0.2, 0.4))
STRENGTHS = dict.fromkeys(NOISES, SNR) | {"reverb": RT60, "bandpass": HIGH, "gain": GAIN}
STRENGTHS |= {"magnitude-warp": SIGMA, "time-warp": SIGMA}
LOW_EDGE_HZ = 100.0


@dataclass(frozen=True)
class Condition:
    """One kind of degradation at one strength, or with none the clean run."""

    degradation: Degradation | None = None

    @property
    def kind(self) -> str:
        return self.degradation.kinds[0] if self.degradation else "clean"

    @property
    def strength(self) -> float:
        return float(getattr(self.degradation, STRENGTHS[self.kind].field))

    @property
    def strength_text(self) -> str:
        return STRENGTHS[self.kind].text(self.strength) if self.degradation else ""


CLEAN = Condition()


def conditions_for(common: Degradation, chosen: Mapping[Strength, Sequence[float] | None]) -> list[Condition]:
    """Each of `common`'s kinds alone, from mild to harsh."""
    conditions = []
    for kind in dict.fromkeys(common.kinds):
        strength = STRENGTHS[kind]
        falling = strength.defaults[0] > strength.defaults[-1]
        for value in sorted(set(chosen.get(strength) or strength.defaults), reverse=falling):
            change: dict[str, Any] = {"kinds": (kind,), strength.field: float(value)}
            conditions.append(Condition(replace(common, **change)))
    return conditions

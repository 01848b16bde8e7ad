"""A few seconds of one recording under each condition, to listen to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sedtool.records import Event, Floats
from sedtool.robustness.conditions import Condition
from sedtool.robustness.outcomes import Heard

_LENGTH_S, _LEAD_S = 3.0, 0.5


@dataclass
class Examples:
    """Excerpts around one event that the clean run found."""

    recording_name: str
    rate_hz: int
    event: Event
    heard: Mapping[Condition, Heard]
    excerpts: dict[Condition, Floats] = field(default_factory=dict)

    def cut(self, condition: Condition, samples: Floats, new_time_s: Callable[[float], float]) -> None:
        onset_s = new_time_s(self.event.onset_s)
        length = round(_LENGTH_S * self.rate_hz)
        start = max(0, min(round((onset_s - _LEAD_S) * self.rate_hz), len(samples) - length))
        self.excerpts[condition] = samples[start : start + length].copy()

    def keeps(self, condition: Condition) -> bool:
        return self.event.label in self.heard[condition].kept

    def around_loss(self, kind: str) -> list[Condition]:
        """The strengths on either side of losing the label, or else the harshest."""
        conditions = [condition for condition in self.excerpts if condition.kind == kind]
        lost = next((place for place, each in enumerate(conditions) if not self.keeps(each)), None)
        return conditions[-1:] if lost is None else conditions[max(0, lost - 1) : lost + 1]

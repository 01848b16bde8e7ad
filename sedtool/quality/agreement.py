"""When a predicted event agrees with a true one.

Each rule makes a predicted event a point, and a true one a box. They agree if the point is in the box, so
the events that agree with a true one are found by range searches, and not by trying every pair.
"""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

from sedtool.records import Event

OFFSET_SHARE = 0.2  # of the true event's length, where that is more than the collar
_ROUNDING_S = 1e-9  # 0.1 to 0.3 s is exactly half of 0.1 to 0.5 s, though not in binary

# An origin, and the least and most that a coordinate may exceed it by. Differences round as sed_eval's do.
Side: TypeAlias = tuple[float, float, float]


class Agreement(Protocol):
    def point(self, guess: Event) -> tuple[float, ...]: ...

    def box(self, true: Event) -> tuple[Side, ...]:
        """Its first side admits only events that are nearby in time."""


@dataclass(frozen=True)
class WithinCollar:
    collar_s: float

    def point(self, guess: Event) -> tuple[float, ...]:
        return guess.onset_s, guess.offset_s

    def box(self, true: Event) -> tuple[Side, ...]:
        slack_s = max(self.collar_s, OFFSET_SHARE * true.duration_s)
        return (true.onset_s, -self.collar_s, self.collar_s), (true.offset_s, -slack_s, slack_s)


@dataclass(frozen=True)
class Overlapping:
    """The intersection is at least `iou` times the union.

    The intersection is the earlier offset less the later onset, and the union the reverse. Each of the four
    ways to take those from the two events is a linear bound, and the tightest of them is the true one.
    """

    iou: float

    def point(self, guess: Event) -> tuple[float, ...]:
        onset_s, offset_s = guess.onset_s, guess.offset_s
        return onset_s + self.iou * offset_s, offset_s + self.iou * onset_s, offset_s - onset_s

    def box(self, true: Event) -> tuple[Side, ...]:
        earliest_s, latest_s, length_s = self.point(true)
        longest_s = length_s / self.iou + _ROUNDING_S
        # The bounds at `longest_s` from the first two origins follow from the others, and narrow the search.
        return (
            (latest_s, -longest_s, _ROUNDING_S),
            (earliest_s, -_ROUNDING_S, longest_s),
            (0.0, length_s * self.iou - _ROUNDING_S, longest_s),
        )

"""What a heading says, and in which unit the times under it are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sedtool.events.names import fold

_NAMES = {
    1.0: "s sec secs second seconds",
    1e-3: "ms msec msecs milli millis millisec millisecond milliseconds",
    1e-6: "us μs usec microsecond microseconds",
    1e-9: "ns nanosecond nanoseconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
}
SECONDS_IN = {name: seconds for seconds, names in _NAMES.items() for name in names.split()}
_COUNTS = {"sample", "samples", "samp", "frame", "frames", "index", "idx", "ticks"}
_CLOCK = re.compile(r"(h+:)?(m+|min):(s+|sec)([.,]\w+)?\b|hms\b|(?P<no_seconds>h+:m+)\b")
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")


@dataclass(frozen=True)
class Unit:
    name: str = ""  # empty if the heading gives none
    seconds: float | None = 1.0  # None if it cannot be turned into seconds
    is_clock: bool = False  # then `seconds` is that of the last field, as in h:mm or m:ss


def words(heading: str) -> str:
    """In lower case, with single spaces for punctuation and at camelCase humps."""
    return " ".join(re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", heading))))


def split_unit(heading: str, others: Sequence[str] = ()) -> tuple[str, Unit]:
    """From "Begin Time (ms)" or "begin_time_ms", the words "begin time" and their unit."""
    if clock := _CLOCK.search(fold(heading)):
        rest = words(fold(heading).replace(clock[0], ""))
        return rest, Unit(clock[0], 60.0 if clock["no_seconds"] else 1.0, is_clock=True)
    every = words(heading).split()
    units = [word for word in every if word in SECONDS_IN or word in _COUNTS]
    if units == ["min"] and words(heading).replace("min", "max") in map(words, others):
        return words(heading), Unit()  # time_min beside time_max
    rest = " ".join(w for w in words(_BRACKETED.sub("", heading)).split() if w not in {*units, "in"})
    bracketed = _BRACKETED.search(heading)
    if len(units) > 1 or (bracketed and not units):
        return rest, Unit(bracketed[1] if bracketed else " ".join(units), None)
    return rest, Unit(units[0], SECONDS_IN.get(units[0])) if units else Unit()

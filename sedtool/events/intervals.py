"""Sets of times or segment numbers, as sorted intervals that do not overlap. The last may be endless."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias, TypeVar

Intervals: TypeAlias = list[tuple[float, float]]


class Timed(Protocol):
    @property
    def onset_s(self) -> float: ...
    @property
    def offset_s(self) -> float: ...


_Item = TypeVar("_Item", bound=Timed)


def union(intervals: Iterable[tuple[float, float]]) -> Intervals:
    joined: Intervals = []
    for start, end in sorted(intervals):
        if not joined or start > joined[-1][1]:
            joined.append((start, end))
        elif end > joined[-1][1]:
            joined[-1] = joined[-1][0], end
    return joined


def intersection(ours: Intervals, theirs: Intervals) -> Intervals:
    shared = []
    for start, end in ours:
        place = bisect_right(theirs, start, key=lambda interval: interval[1])
        while place < len(theirs) and theirs[place][0] < end:
            shared.append((max(start, theirs[place][0]), min(end, theirs[place][1])))
            place += 1
    return shared


def difference(ours: Intervals, theirs: Intervals) -> Intervals:
    edges = [-math.inf, *(edge for interval in theirs for edge in interval), math.inf]
    return intersection(ours, list(zip(edges[::2], edges[1::2], strict=True)))


def length(intervals: Intervals) -> float:
    return sum(end - start for start, end in intervals)


def overlapping(items: Iterable[_Item], intervals: Sequence[tuple[float, float]]) -> list[list[_Item]]:
    """For each interval, the events or regions that lie in it, wholly or in part."""
    starts, ends = [start for start, _ in intervals], [end for _, end in intervals]
    within: list[list[_Item]] = [[] for _ in intervals]
    for item in items:
        for place in range(bisect_right(ends, item.onset_s), bisect_left(starts, item.offset_s)):
            within[place].append(item)
    return within

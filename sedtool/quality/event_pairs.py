"""Counting the most pairs of true and predicted events that agree, with each event in one pair at most."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.quality.agreement import Agreement, Side
from sedtool.records import Event

_TRIES_PER_EVENT = 16  # on average, beyond which the events are a crowd

_Numbers: TypeAlias = NDArray[np.intp]


def count_pairs(truth: Sequence[Event], guess: Sequence[Event], agreement: Agreement) -> int:
    if not truth or not guess:
        return 0
    points = sorted(map(agreement.point, guess))
    firsts, paired = [point[0] for point in points], set[int]()
    tries_left = _TRIES_PER_EVENT * (len(truth) + len(guess))
    for true in truth:
        first_side, *sides = agreement.box(true)
        agreeing: Sequence[int] = range(*_within(firsts, first_side))
        if (tries_left := tries_left - len(agreeing)) < 0:
            break
        for axis, (origin, least, most) in enumerate(sides, start=1):
            agreeing = [number for number in agreeing if least <= points[number][axis] - origin <= most]
        # Taking the first free one is best for as long as no true event goes without.
        if (free := next((number for number in agreeing if number not in paired), None)) is not None:
            paired.add(free)
        elif agreeing and len(paired) < len(guess):
            break
    else:
        return len(paired)
    return _RangeTreeFlow(points, [agreement.box(true) for true in truth]).most_pairs()


def _within(coordinates: Sequence[float], side: Side) -> tuple[int, int]:
    """The range of the sorted coordinates."""
    origin, least, most = side

    def excess(coordinate: float) -> float:
        return coordinate - origin

    return bisect_left(coordinates, least, key=excess), bisect_right(coordinates, most, key=excess)


class _RangeTreeFlow:
    """The pairs as a maximum flow from the boxes, through a range tree, to the points.

    Listing each pair that agrees would take the square of a crowd's size. Here a box's range on the first
    axis is a few aligned blocks. Within each, sorted by the next axis, its range is a few more, and so on.
    """

    def __init__(self, points: Sequence[tuple[float, ...]], boxes: Sequence[tuple[Side, ...]]) -> None:
        axes = list(zip(*points, strict=True))
        self._ranks = [np.argsort(axis).argsort() for axis in axes]
        self._ranges = [
            np.array([_within(ordered, box[axis]) for box in boxes])
            for axis, ordered in enumerate(map(sorted, axes))
        ]
        # The nodes are the points, the boxes, the source, the sink, and then the tree's.
        self._points, self._source = len(points), len(points) + len(boxes)
        self._sink, self._nodes = self._source + 1, self._source + 2

    def most_pairs(self) -> int:
        from scipy.sparse import csgraph, csr_array

        points, boxes = np.arange(self._points), np.arange(self._source - self._points)
        links = [
            (np.full_like(boxes, self._source), self._points + boxes),
            (points, np.full_like(points, self._sink)),
            *self._links(0, points, np.zeros_like(points), boxes, np.zeros_like(boxes)),
        ]
        tails, heads = (np.concatenate(ends, dtype=np.int32) for ends in zip(*links, strict=True))
        is_end = (tails == self._source) | (heads == self._sink)
        capacities = np.where(is_end, np.int32(1), np.int32(self._points))
        graph = csr_array((capacities, (tails, heads)), shape=(self._nodes, self._nodes))
        del links, tails, heads, capacities
        return int(csgraph.maximum_flow(graph, self._source, self._sink).flow_value)

    def _links(
        self, axis: int, points: _Numbers, point_blocks: _Numbers, boxes: _Numbers, box_blocks: _Numbers
    ) -> Iterator[tuple[_Numbers, _Numbers]]:
        """Leads each box to those points of its block that it holds on this axis and the later ones."""
        is_sought = np.isin(point_blocks, box_blocks)
        keys = (point_blocks * self._points + self._ranks[axis][points])[is_sought]
        nodes = points[is_sought][order := keys.argsort()]
        ranges = np.searchsorted(keys[order], box_blocks[:, None] * self._points + self._ranges[axis][boxes])
        for level, (owners, blocks) in enumerate(_aligned_blocks(ranges)):
            if axis + 1 < len(self._ranks):
                yield from self._links(axis + 1, nodes, np.arange(len(nodes)) >> level, boxes[owners], blocks)
                continue
            if level:
                parents = self._nodes + np.arange(len(nodes)) // 2
                yield parents, nodes
                nodes, self._nodes = parents[::2], int(parents[-1]) + 1
            yield self._points + boxes[owners], nodes[blocks]


def _aligned_blocks(ranges: _Numbers) -> Iterator[tuple[_Numbers, _Numbers]]:
    """Cuts ranges into blocks of 1, 2, 4 and so on. For each size: whose they are, and their numbers."""
    starts, stops = ranges.T
    while (is_left := starts < stops).any():
        first, last = np.flatnonzero(is_left & (starts % 2 == 1)), np.flatnonzero(is_left & (stops % 2 == 1))
        yield np.concatenate([first, last]), np.concatenate([starts[first], stops[last] - 1])
        starts, stops = (starts + 1) // 2, stops // 2

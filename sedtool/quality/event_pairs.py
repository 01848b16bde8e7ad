"""Counting the most pairs of true and predicted events that agree, with each event in one pair at most."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.records import Event

OFFSET_SHARE = 0.2  # of the true event's length, where that is more than the collar
_CROWD = 16

_Numbers: TypeAlias = NDArray[np.intp]


def count_pairs(truth: Sequence[Event], guess: Sequence[Event], collar_s: float) -> int:
    guess = sorted(guess, key=lambda event: event.onset_s)
    onsets, paired = [event.onset_s for event in guess], set[int]()
    for true in truth:
        if len(near := range(*_within(onsets, true.onset_s, collar_s))) > _CROWD:
            return _count_contested_pairs(truth, guess, collar_s)
        slack_s = _offset_slack_s(true, collar_s)
        agreeing = [number for number in near if abs(true.offset_s - guess[number].offset_s) <= slack_s]
        # Taking the first free one is best for as long as no true event goes without.
        if (free := next((number for number in agreeing if number not in paired), None)) is not None:
            paired.add(free)
        elif agreeing and len(paired) < len(guess):
            return _count_contested_pairs(truth, guess, collar_s)
    return len(paired)


def _offset_slack_s(true: Event, collar_s: float) -> float:
    return max(collar_s, OFFSET_SHARE * true.duration_s)


def _within(times_s: Sequence[float], centre_s: float, slack_s: float) -> tuple[int, int]:
    """The range of the sorted times. By their differences, which round just as sed_eval's do."""

    def difference_s(time_s: float) -> float:
        return time_s - centre_s

    return bisect_left(times_s, -slack_s, key=difference_s), bisect_right(times_s, slack_s, key=difference_s)


def _count_contested_pairs(truth: Sequence[Event], guess: Sequence[Event], collar_s: float) -> int:
    """As a maximum flow from the true events, through a range tree, to the predicted ones, given by onset.

    Listing each pair that agrees would take the square of a crowd's size. Here a true event's range of
    onsets is a few aligned blocks, and within each, sorted by offset, its range of offsets is a few more.
    """
    from scipy.sparse import csgraph, csr_array

    count, source, sink = len(guess), len(guess) + len(truth), len(guess) + len(truth) + 1
    onsets, offsets = [event.onset_s for event in guess], sorted(event.offset_s for event in guess)
    offset_ranks = np.argsort([event.offset_s for event in guess]).argsort()
    by_onset = np.array([_within(onsets, true.onset_s, collar_s) for true in truth])
    by_offset = np.array([_within(offsets, true.offset_s, _offset_slack_s(true, collar_s)) for true in truth])
    guess_nodes, true_nodes, next_node = np.arange(count), np.arange(count, source), sink + 1
    links = [(np.full_like(true_nodes, source), true_nodes), (guess_nodes, np.full(count, sink))]
    for level, (trues, blocks) in enumerate(_aligned_blocks(by_onset)):
        keys = (guess_nodes >> level) * count + offset_ranks
        nodes = keys.argsort()
        ranges = np.searchsorted(keys[nodes], blocks[:, None] * count + by_offset[trues])
        for depth, (owners, places) in enumerate(_aligned_blocks(ranges)):
            if depth:
                parents = next_node + np.arange(len(nodes)) // 2
                links.append((parents, nodes))
                nodes, next_node = parents[::2], parents[-1] + 1
            links.append((true_nodes[trues[owners]], nodes[places]))
    tails, heads = (np.concatenate(ends, dtype=np.int32) for ends in zip(*links, strict=True))
    capacities = np.where((tails == source) | (heads == sink), np.int32(1), np.int32(count))
    graph = csr_array((capacities, (tails, heads)), shape=(next_node, next_node))
    del links, tails, heads, capacities
    return int(csgraph.maximum_flow(graph, source, sink).flow_value)


def _aligned_blocks(ranges: _Numbers) -> Iterator[tuple[_Numbers, _Numbers]]:
    """Cuts ranges into blocks of 1, 2, 4 and so on. For each size: whose they are, and their numbers."""
    starts, stops = ranges.T
    while (is_left := starts < stops).any():
        first, last = np.flatnonzero(is_left & (starts % 2 == 1)), np.flatnonzero(is_left & (stops % 2 == 1))
        yield np.concatenate([first, last]), np.concatenate([starts[first], stops[last] - 1])
        starts, stops = (starts + 1) // 2, stops // 2

"""Counting the most pairs of true and predicted events that agree, with each event in one pair at most."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sedtool.records import Event

OFFSET_SHARE = 0.2  # of the true event's length, where that is more than the collar
_CROWD = 16


def count_pairs(truth: Sequence[Event], guess: Sequence[Event], collar_s: float) -> int:
    guess = sorted(guess, key=lambda event: event.onset_s)
    onsets, paired = [event.onset_s for event in guess], set[int]()
    for true in truth:
        near = range(
            bisect_left(onsets, true.onset_s - 2 * collar_s),
            bisect_right(onsets, true.onset_s + 2 * collar_s),
        )
        if len(near) > _CROWD:
            return _count_contested_pairs(truth, guess, collar_s)
        slack_s = _offset_slack_s(true, collar_s)
        agreeing = [
            number
            for number in near
            if abs(true.onset_s - onsets[number]) <= collar_s
            and abs(true.offset_s - guess[number].offset_s) <= slack_s
        ]
        # Taking the first free one is best for as long as no true event goes without.
        if (free := next((number for number in agreeing if number not in paired), None)) is not None:
            paired.add(free)
        elif agreeing and len(paired) < len(guess):
            return _count_contested_pairs(truth, guess, collar_s)
    return len(paired)


def _offset_slack_s(true: Event, collar_s: float) -> float:
    return max(collar_s, OFFSET_SHARE * true.duration_s)


def _count_contested_pairs(truth: Sequence[Event], guess: Sequence[Event], collar_s: float) -> int:
    """As a maximum flow, from the true events through a k-d tree to the predicted ones at its leaves.

    A true event links to the largest subtrees that wholly agree with it. Listing each agreeing pair
    instead would take the square of a crowd's size.
    """
    from scipy.sparse import csgraph, csr_array

    centres = np.array([(event.onset_s, event.offset_s) for event in truth])
    slacks = np.array([(collar_s, _offset_slack_s(event, collar_s)) for event in truth])
    points = np.array([(event.onset_s, event.offset_s) for event in guess])
    source, sink, first_true = 0, 1, 2
    links: list[tuple[NDArray[np.intp], NDArray[np.intp], int]] = []  # from, to, and the capacity
    # True events, each with a subtree of this level that it has yet to be compared with.
    trues, nodes = np.arange(len(truth)), np.zeros(len(truth), np.intp)
    links.append((nodes + source, trues + first_true, 1))
    first_node, places = first_true + len(truth), np.arange(len(points))
    for level in range((len(points) - 1).bit_length(), -1, -1):
        starts = places[:: 1 << level]
        lows, highs = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        reach = np.stack([lows[nodes], highs[nodes]]) - centres[trues]
        agrees = (np.abs(reach) <= slacks[trues]).all(axis=(0, 2))
        links.append((trues[agrees] + first_true, nodes[agrees] + first_node, 1))
        if not level:
            links.append((places + first_node, np.full(len(places), sink), 1))
            break
        in_part = ~agrees & ((reach[0] <= slacks[trues]) & (reach[1] >= -slacks[trues])).all(axis=1)
        children = np.arange(len(places[:: 1 << level - 1]))
        links.append((children // 2 + first_node, children + first_node + len(starts), len(points)))
        trues, nodes = trues[in_part].repeat(2), (2 * nodes[in_part, None] + (0, 1)).ravel()
        trues, nodes = trues[nodes < len(children)], nodes[nodes < len(children)]
        widest = (highs - lows).argmax(axis=1)[places >> level]
        points = points[np.lexsort((points[places, widest], places >> level))]
        first_node += len(starts)
    capacities = np.concatenate([np.full(len(tails), most, np.int32) for tails, _, most in links])
    ends = tuple(np.concatenate([link[end] for link in links], dtype=np.int32) for end in (0, 1))
    graph = csr_array((capacities, ends), shape=(first_node + len(points),) * 2)
    return int(csgraph.maximum_flow(graph, source, sink).flow_value)

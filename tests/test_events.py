"""The bare rule, against a naive loop and against the faults of the notebook that people copy."""

import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule, MapRow
from sedtool.models.spec import EventDefaults
from sedtool.records import Event, Scores

STEP_S = 0.25
LABELS = ("Dog", "Cat", "Rain")


def find(*curves, duration_s=None, **rule):
    values = np.array(curves, np.float32).T
    labels = LABELS[: len(curves)]
    duration_s = duration_s or len(values) * STEP_S
    scores = Scores(values, labels, STEP_S, duration_s, np.zeros((round(duration_s * 100), 64), np.uint8))
    return list(EventFinder(EventRule(plain=True, **rule), labels, EventDefaults(0.5))(scores))


def test_the_first_event_is_kept():
    assert find([0, 0.9, 0, 0.6, 0], keep="all") == [Event("Dog", 0.25, 0.5, 0.9), Event("Dog", 0.75, 1, 0.6)]


def test_an_event_from_zero_is_paired_with_its_own_offset():
    assert find([0.9, 0, 0, 0.6, 0], keep="all") == [Event("Dog", 0, 0.25, 0.9), Event("Dog", 0.75, 1, 0.6)]


def test_an_offset_stops_at_the_end_of_the_recording():
    assert find([0, 0.9, 0.9], duration_s=0.6) == [Event("Dog", 0.25, 0.6, 0.9)]


def test_events_come_by_onset_then_offset_then_label():
    assert [event.label for event in find([0, 1], [0, 1], [1, 1])] == ["Rain", "Cat", "Dog"]


def test_the_top_event_is_neither_the_loudest_nor_the_longest():
    curve = [1, 0, 0.9, 0.9, 0.9, 0, 0.5, 0.5, 0.5, 0.5]
    assert find(curve) == [Event("Dog", 0.5, 1.25, 0.9)]


def test_the_top_event_is_chosen_after_mapping():
    label_map = (MapRow("dog", "Pet"), MapRow("cat", "Pet", 0.2))
    found = find([0.9, 0, 0.6, 0.4], [0, 0, 0, 0.3], [1, 1, 1, 1], label_map=label_map)
    assert found == [Event("Pet", 0.5, 1, 0.6)]


def naive(label, curve, duration_s, threshold, keep, smooth_steps, min_steps, gap_steps):
    reach = smooth_steps // 2
    padded = [curve[0]] * reach + curve + [curve[-1]] * reach
    curve = [statistics.median(padded[step : step + 2 * reach + 1]) for step in range(len(curve))]
    spans = []
    for step, score in enumerate(curve):
        if score < threshold:
            continue
        if spans and step - spans[-1][1] <= gap_steps:
            spans[-1] = spans[-1][0], step + 1, max(spans[-1][2], score)
        else:
            spans.append((step, step + 1, score))
    events = [Event(label, a * STEP_S, min(b * STEP_S, duration_s), peak) for a, b, peak in spans]
    events = [event for event in events if event.duration_s >= min_steps * STEP_S]
    if keep == "top":
        return sorted(events, key=lambda event: -event.confidence * event.duration_s)[:1]
    return events


SIXTEENTHS = st.integers(0, 16).map(lambda count: count / 16)


@given(
    rows=st.lists(st.tuples(SIXTEENTHS, SIXTEENTHS, SIXTEENTHS), min_size=3, max_size=30),
    short_s=st.sampled_from([0, 0.125]),
    threshold=SIXTEENTHS,
    keep=st.sampled_from(["top", "all"]),
    steps=st.tuples(st.sampled_from([0, 1, 3, 5]), st.integers(0, 3), st.integers(0, 3)),
)
def test_the_rule_equals_a_naive_loop(rows, short_s, threshold, keep, steps):
    curves, duration_s = [list(curve) for curve in zip(*rows, strict=True)], len(rows) * STEP_S - short_s
    spans = dict(zip(("smooth_s", "min_duration_s", "merge_gap_s"), np.multiply(steps, STEP_S), strict=True))
    found = find(*curves, duration_s=duration_s, threshold=threshold, keep=keep, **spans)
    for label, curve in zip(LABELS, curves, strict=True):
        expected = naive(label, curve, duration_s, threshold, keep, *steps)
        assert [event for event in found if event.label == label] == expected


@pytest.mark.parametrize("times", [(-1, 1), (1, 1), (2, 1), (0, float("nan"))])
def test_an_impossible_event_cannot_be_made(times):
    with pytest.raises(ValueError, match="onset < offset"):
        Event("Dog", *times)

import sys
import tracemalloc
import types

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph, csr_array

from sedtool.annotations import Annotations
from sedtool.quality.agreement import Overlapping, WithinCollar
from sedtool.quality.event_pairs import count_pairs
from sedtool.quality.metrics import Tally
from sedtool.records import Counts, Event

LABELS = ["Cat", "Dog", "Speech"]


@pytest.fixture(scope="module")
def sed_eval():
    """Its dcase_util imports pkg_resources, which setuptools has dropped, but no metric uses it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
        import sed_eval
    return sed_eval


def recording(rng):
    """Crowded, and on a coarse grid, so that edges fall exactly on collars and segments."""

    def event(label, onset_s, length_s):
        onset_s = max(0, round(onset_s, 1))
        return Event(label, onset_s, round(onset_s + max(0.1, length_s), 1))

    truth = [
        event(rng.choice(LABELS), rng.uniform(0, 4), rng.exponential(1.5)) for _ in range(rng.integers(14))
    ]
    guesses = [
        event(true.label, true.onset_s + rng.normal(0, 0.2), true.duration_s + rng.normal(0, 0.3))
        for true in truth
        for _ in range(rng.integers(3))
    ]
    return truth, [*guesses, event(rng.choice(LABELS), rng.uniform(0, 12), 1)][: rng.integers(30)]


@pytest.mark.parametrize(("segment_s", "collar_s"), [(1.0, 0.2), (0.3, 0.5)])
def test_segment_and_event_figures_equal_sed_evals(sed_eval, segment_s, collar_s):
    theirs = {
        "segment": sed_eval.sound_event.SegmentBasedMetrics(LABELS, segment_s),
        "event": sed_eval.sound_event.EventBasedMetrics(LABELS, t_collar=collar_s, percentage_of_length=0.2),
    }
    ours, rng = Tally(segment_s, collar_s), np.random.default_rng(0)
    for _ in range(60):
        truth, guesses = pair = recording(rng)
        ours.add(Annotations("a", tuple(truth)), guesses)
        for metrics in theirs.values():
            metrics.evaluate(
                *(
                    [
                        {"filename": "a", "event_label": e.label, "onset": e.onset_s, "offset": e.offset_s}
                        for e in side
                    ]
                    for side in pair
                )
            )
    for level, metrics in theirs.items():
        by_label = metrics.results_class_wise_metrics()
        cases = [(ours.by_label[label][level], by_label[label]) for label in LABELS]
        for counts, expected in [(ours.overall(level), metrics.results_overall_metrics()), *cases]:
            figures = {"precision": counts.precision, "recall": counts.recall, "f_measure": counts.f1}
            assert figures == pytest.approx(expected["f_measure"], abs=1e-12)
            assert 0 < counts.f1 < 1


def test_label_figures_ignore_times_and_repeats():
    truth = [Event("Dog", 0, 1), Event("Dog", 2, 3), Event("Cat", 0, 1)]
    (tally := Tally()).add(Annotations("a", tuple(truth)), [Event("Dog", 8, 9)])
    tally.add(Annotations("b"), [Event("Dog", 0, 1)])
    counts = tally.overall("label")
    assert (counts.hits, counts.predicted, counts.reference) == (1, 2, 2)


@pytest.mark.parametrize("seed", range(20))
def test_a_crowd_is_paired_as_well_as_by_listing_every_pair(seed):
    rng = np.random.default_rng(seed)
    true, found = (
        rng.uniform((0, 1.5), (1.4, 3), (rng.integers(1, 150), 2)).round(seed % 3 + 1) for _ in "ab"
    )
    slacks = np.stack([np.full(len(true), 0.1), np.maximum(0.1, 0.2 * (true[:, 1] - true[:, 0]))], axis=1)
    agree = (np.abs(true[:, None] - found) <= slacks[:, None]).all(axis=2)
    best = (csgraph.maximum_bipartite_matching(csr_array(agree)) >= 0).sum()
    sides = ([Event("Dog", *span) for span in side] for side in (true, found))
    assert count_pairs(*sides, WithinCollar(0.1)) == best


@pytest.mark.parametrize("percent", [1, 30, 50, 80, 100])
@pytest.mark.parametrize(("most_events", "spread"), [(6, 10), (30, 300), (200, 12), (200, 60)])
def test_overlap_hits_equal_a_search_of_every_pair(percent, most_events, spread):
    """The reference counts in whole tenths of a second, so it is exact where the share is just reached."""
    rng = np.random.default_rng(percent)
    for start in [0, 864_000] * 15:
        true, found = (
            rng.integers((start, 1), (start + spread, 25), (rng.integers(1, most_events), 2)).cumsum(axis=1)
            for _ in "ab"
        )
        found = np.vstack([found, true[::7]])
        earlier, later = np.minimum(true[:, None], found), np.maximum(true[:, None], found)
        agree = 100 * (earlier[..., 1] - later[..., 0]) >= percent * (later[..., 1] - earlier[..., 0])
        hits = agree[linear_sum_assignment(agree, maximize=True)].sum()
        truth, guess = ([Event("Dog", *span) for span in side / 10] for side in (true, found))
        (tally := Tally(iou=percent / 100)).add(Annotations("a", tuple(truth)), guess)
        assert tally.overall("overlap") == Counts(hits, len(found), len(true))


@pytest.mark.parametrize("agreement", [WithinCollar(0.2), Overlapping(0.8)], ids=["event", "overlap"])
@pytest.mark.parametrize("jitter_s", [0, 0.3])
def test_a_crowd_takes_memory_for_its_events_and_not_for_their_pairs(jitter_s, agreement):
    spans = np.random.default_rng(0).uniform(0, jitter_s, (5000, 2)) + np.array([1, 2])
    events = [Event("Dog", *span) for span in spans.tolist()]
    tracemalloc.start()
    try:
        assert count_pairs(events, events, agreement) == 5000
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()

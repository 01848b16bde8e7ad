"""Sharpening, on real log-mels of made-up sounds with scores as smeared as a tagger's."""

import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule, MapRow
from sedtool.models.frontend import coarse_levels
from sedtool.models.spec import EventDefaults
from sedtool.models.starter import FRONT_END
from sedtool.records import Scores
from tests.sounds import RATE, noise, tone

HZ = {"Dog": 600, "Cat": 4000, "Animal": 600, "Speech": 1500}
LABELS = tuple(HZ)


def scene(sounds, duration_s=15, step_s=0.32, smear_s=0.6, heard=None):
    """`sounds` are (label, onset, offset). The model hears those, or `heard`."""
    samples = noise(duration_s, level=0.01)
    for label, onset_s, offset_s in sounds:
        sound = tone(offset_s - onset_s, HZ[label], level=0.1)
        samples[round(onset_s * RATE) :][: len(sound)] += sound
    times_s = (np.arange(int(np.ceil(duration_s / step_s))) + 0.5) * step_s
    values = np.zeros((len(times_s), len(LABELS)), np.float32)
    for label, onset_s, offset_s in heard or sounds:
        values[(onset_s <= times_s) & (times_s <= offset_s), LABELS.index(label)] = 0.9
    levels = coarse_levels(FRONT_END(torch.from_numpy(samples))).numpy()[: round(duration_s * 100)]
    return Scores(gaussian_filter1d(values, smear_s / step_s, axis=0), LABELS, step_s, duration_s, levels)


def find(scores, **rule):
    """With the labels asked for, so that they do not compete."""
    usual = {"keep": "all", "labels": () if "label_map" in rule else LABELS}
    events = EventFinder(EventRule(**usual | rule), LABELS, EventDefaults(0.1))(scores)
    return [(event.label, event.onset_s, event.offset_s) for event in events]


def near(sounds, within_s=0.03):
    return [(label, *(pytest.approx(t, abs=within_s) for t in times)) for label, *times in sounds]


@pytest.mark.parametrize(("step_s", "smear_s"), [(0.32, 0.6), (0.32, 0.3), (0.08, 0.1)])
def test_overlapping_sounds_each_get_their_own_edges(step_s, smear_s):
    sounds = [("Dog", 3.13, 6.57), ("Cat", 5.21, 7.99)]
    scores = scene(sounds, step_s=step_s, smear_s=smear_s)
    assert find(scores, plain=True) != near(sounds)
    assert find(scores) == near(sounds)


def test_an_event_grows_to_the_sound_that_the_model_heard_only_part_of():
    sounds = [("Dog", 4, 8)]
    assert find(scene(sounds, heard=[("Dog", 5, 7)], smear_s=0.3)) == near(sounds)


def test_sounds_at_the_ends_reach_them_exactly():
    assert find(scene([("Dog", 0, 2), ("Cat", 7, 9.013)], 9.013)) == [
        ("Dog", 0, pytest.approx(2, abs=0.05)),
        ("Cat", pytest.approx(7, abs=0.03), 9.013),
    ]


def test_the_models_edges_stay_where_the_signal_shows_none():
    scores = scene([], heard=[("Dog", 4, 8)])
    assert find(scores) == find(scores, plain=True) != []


def test_a_passing_sound_does_not_cut_a_label_that_is_heard_throughout():
    assert ("Speech", 0, 15) in find(scene([("Dog", 1.5, 2), ("Dog", 13, 13.5)], heard=[("Speech", 0, 15)]))


def test_two_short_sounds_do_not_borrow_each_others_edges():
    sounds = [("Dog", 1, 1.6), ("Dog", 3, 3.7)]
    assert find(scene(sounds, 5, step_s=0.08, smear_s=0.05)) == near(sounds)


def test_options_apply_to_the_sharpened_events():
    sounds = [("Dog", 2, 3), ("Dog", 7, 9)]
    scores = scene(sounds)
    assert len(find(scores, min_duration_s=1.5, plain=True)) == 2
    assert find(scores, min_duration_s=1.5) == find(scores, keep="top") == near(sounds[1:])
    assert len(find(scores, merge_gap_s=3.5, plain=True)) == 1
    assert find(scores, merge_gap_s=3.5) == near(sounds)
    assert find(scores, merge_gap_s=4.1) == near([("Dog", 2, 9)])
    assert find(scores, threshold=0.7) == near(sounds[1:])


def test_a_mapped_label_is_sharpened_by_all_its_sources():
    label_map = (MapRow("Dog", "Pet"), MapRow("Cat", "Pet"))
    found = find(scene([("Dog", 2, 4), ("Cat", 10, 12)]), label_map=label_map)
    assert found == near([("Pet", 2, 4), ("Pet", 10, 12)])


def test_a_long_recording_is_as_sharp_everywhere_and_takes_little_memory():
    sounds, piece_s = [("Dog", 3.13, 6.57), ("Cat", 5.21, 7.99)], 16
    short = scene(sounds, piece_s)
    repeats = 450
    values, levels = np.tile(short.values, (repeats, 1)), np.tile(short.levels, (repeats, 1))
    tracemalloc.start()
    found = find(replace(short, values=values, levels=levels, duration_s=piece_s * repeats))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    starts_s = range(0, piece_s * repeats, piece_s)
    assert found == near([(label, at + on, at + off) for at in starts_s for label, on, off in sounds])
    assert peak_bytes < levels.nbytes / 10


@given(st.integers(0, 10**6), st.floats(0.005, 50), st.sampled_from([0.08, 0.32]), st.floats(0, 1))
def test_any_scores_and_levels_give_sound_events(seed, duration_s, step_s, threshold):
    rng = np.random.default_rng(seed)
    values = rng.random((int(np.ceil(duration_s / step_s)), len(LABELS)), np.float32) ** 6
    frames = int(np.ceil(duration_s * 100))
    levels = rng.integers(0, 256, (frames, 64), np.uint8).repeat(30, axis=0)[:frames]
    scores = Scores(values, LABELS, step_s, duration_s, levels)
    found = find(scores, threshold=threshold)
    assert {e[0] for e in found} <= {e[0] for e in find(scores, threshold=threshold, plain=True)}
    for label in LABELS:
        own = [event for event in found if event[0] == label]
        assert own == find(scores, threshold=threshold, labels=(label,))
        assert all(before[2] <= after[1] for before, after in pairwise(own))
        assert all(0 <= onset_s < offset_s <= duration_s for _, onset_s, offset_s in own)


def test_collapse_drops_a_broad_label_only_where_a_specific_one_covers_it():
    scores = scene([("Dog", 2, 4), ("Animal", 2, 4), ("Speech", 2, 4), ("Animal", 10, 12)])
    assert len(find(scores)) == 4
    kept = [("Animal", 10, 12), ("Dog", 2, 4), ("Speech", 2, 4)]
    assert sorted(find(scores, collapse=True)) == near(kept)
    label_map = (MapRow("Dog", "Hund"), MapRow("Animal", "Tier"))
    assert find(scores, collapse=True, label_map=label_map) == near([("Hund", 2, 4), ("Tier", 10, 12)])


def test_max_labels_keeps_every_event_of_the_strongest_labels():
    scores = scene([("Cat", 1, 1.5), ("Dog", 3, 6), ("Speech", 8, 9), ("Dog", 12, 12.5)])
    assert [event[0] for event in find(scores, max_labels=2)] == ["Dog", "Speech", "Dog"]

"""One region for each sound, on made-up sounds with made-up scores and then with real models."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sedtool as api
from sedtool.audio.mono import load_mono
from sedtool.audioset import LABELS
from sedtool.events.find import EventFinder
from sedtool.events.hysteresis import Hysteresis
from sedtool.events.rule import EventRule, MapRow
from sedtool.models.frontend import coarse_levels
from sedtool.models.spec import EventDefaults
from sedtool.models.starter import FRONT_END
from sedtool.records import Scores
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import RATE, STARTER, noise, records, tone, write

STEP_S = 0.32
STREET = SAMPLE_AUDIO / "street.ogg"
BURSTS = [(3, 3.3), (3.6, 3.9), (4.3, 4.6), (4.9, 5.3)]


def scene(sounds, heard, duration_s=12, background=0.003):
    """A tone in each (onset, offset) of `sounds`. `heard` holds (label, onset, offset, score)."""
    samples = noise(duration_s, level=background)
    for onset_s, offset_s in sounds:
        sound = tone(offset_s - onset_s, 900, level=0.2)
        samples[round(onset_s * RATE) :][: len(sound)] += sound
    times_s = (np.arange(int(np.ceil(duration_s / STEP_S))) + 0.5) * STEP_S
    values = np.zeros((len(times_s), len(LABELS)), np.float32)
    for label, onset_s, offset_s, score in heard:
        values[(onset_s <= times_s) & (times_s <= offset_s), LABELS.index(label)] = score
    levels = coarse_levels(FRONT_END(torch.from_numpy(samples))).numpy()[: round(duration_s * 100)]
    return Scores(values, LABELS, STEP_S, duration_s, levels)


def one_sound(scores_by_label):
    return scene([(3, 6)], [(label, 3, 6, score) for label, score in scores_by_label.items()])


def finder(threshold=0.1, **rule):
    return EventFinder(EventRule(**rule), LABELS, EventDefaults(threshold, is_tagger=True))


def labels(scores, **rule):
    return sorted(event.label for event in finder(**rule)(scores))


def times(scores, **rule):
    return [(event.onset_s, event.offset_s) for event in finder(**rule)(scores)]


def near(spans):
    return [pytest.approx(span, abs=0.1) for span in spans]


def test_one_sound_gets_one_region_and_the_other_names_follow_it():
    scores = one_sound({"Animal": 0.8, "Domestic animals, pets": 0.75, "Dog": 0.7, "Bow-wow": 0.4})
    (event,) = finder()(scores)
    assert event.label == "Dog"
    assert event.runners_up == tuple(
        api.RunnerUp(*pair) for pair in [("Animal", 0.8), ("Domestic animals, pets", 0.75), ("Bow-wow", 0.4)]
    )
    assert len(labels(scores, plain=True)) == 4


@pytest.mark.parametrize("rule", [{}, {"collapse": True, "labels": ("Speech", "Speech synthesizer")}])
def test_speech_is_not_dropped_for_a_synthesizer(rule):
    assert labels(one_sound({"Speech": 0.76, "Speech synthesizer": 0.68}), **rule) == ["Speech"]


def test_speech_over_music_stays_two_regions():
    assert labels(one_sound({"Speech": 0.8, "Music": 0.5, "Guitar": 0.2})) == ["Music", "Speech"]


def test_two_sounds_that_overlap_in_part_stay_two_regions():
    assert labels(scene([(2, 9)], [("Siren", 2, 9, 0.7), ("Dog", 4, 5.5, 0.6)])) == ["Dog", "Siren"]


def test_non_events_and_losers_are_there_only_when_asked_for():
    asked = "Animal", "Dog", "Inside, small room", "Pink noise", "Silence"
    scores = one_sound(dict.fromkeys(asked, 0.8))
    assert labels(scores) == ["Dog"]
    assert labels(scores, labels=asked) == labels(scores, plain=True) == list(asked)
    assert labels(scores, label_map=(MapRow("Pink noise", "Hiss"), MapRow("Dog", "Dog"))) == ["Dog", "Hiss"]


def test_nothing_is_proposed_in_digital_silence():
    assert labels(scene([], [("Speech", 3, 6, 0.9)], background=0)) == []


@pytest.mark.parametrize("scale", [0.1, 0.5])
def test_only_the_ratio_of_scores_to_the_threshold_matters(scale):
    heard = [
        ("Cough", 3, 5.3, 0.6),
        ("Throat clearing", 3, 5, 0.3),
        ("Speech", 8, 11, 0.4),
        ("Tick", 1, 2, 0.12),
    ]
    scores = scene([*BURSTS, (8, 11)], heard)
    scaled = replace(scores, values=scores.values * np.float32(scale))
    assert labels(scaled, threshold=0.1 * scale) == labels(scores) == [*["Cough"] * 4, "Speech"]
    assert times(scaled, threshold=0.1 * scale) == times(scores)


@pytest.mark.parametrize("label", ["Cough", "Bark"])
def test_repeats_are_separate_and_the_top_event_is_their_bout(label):
    scores = scene(BURSTS, [(label, 3, 5.3, 0.8)])
    assert times(scores) == near(BURSTS)
    assert times(scores, keep="top") == times(scores, merge_gap_s=0.5) == near([(3, 5.3)])
    assert finder(keep="top").find(scores).repeats_left_out == 3


@pytest.mark.parametrize("label", ["Speech", "Music", "Engine"])
def test_lasting_sounds_do_not_shatter(label):
    assert times(scene(BURSTS, [(label, 3, 5.3, 0.8)])) == near([(3, 5.3)])


def test_speech_parts_at_a_long_pause():
    assert times(scene([(1, 4), (5.5, 9)], [("Speech", 1, 9, 0.8)])) == near([(1, 4), (5.5, 9)])


def test_top_applies_to_each_minute_and_plain_to_the_whole():
    sounds = [(10, 12), (30, 33), (70, 74), (100, 101), (150, 152)]
    scores = scene(sounds, [("Siren", *sound, 0.8) for sound in sounds], 170)
    assert times(scores, keep="top") == near([(30, 33), (70, 74), (150, 152)])
    assert finder(keep="top").find(scores).repeats_left_out == 2
    assert times(scores, plain=True) == [pytest.approx((70, 74), abs=STEP_S)]
    assert len(times(scores, plain=True, keep="all")) == 5


@given(
    st.lists(st.sampled_from([0, 0.25, 0.375, 0.75]), min_size=1, max_size=25),
    st.integers(0, 3),
    st.integers(0, 4),
)
def test_hysteresis_equals_a_naive_walk(curve, pause, spread):
    padded = [0] * pause + curve + [0] * pause
    holds = [
        any(score >= 0.25 for score in padded[step : step + pause + 1]) for step in range(len(curve) + pause)
    ]
    holds = [all(holds[step : step + pause + 1]) for step in range(len(curve))]
    active = {step for step, score in enumerate(curve) if score >= 0.5}
    for _ in range(spread):
        active |= {step for step in range(len(curve)) if holds[step] and {step - 1, step + 1} & active}
    held = Hysteresis(0, pause, spread)(np.array([curve], np.float32))[0]
    assert set(np.flatnonzero(held >= 0.5)) == active


def test_tasks_keep_the_top_event_and_say_so_while_tables_keep_all(sedtool):
    detect = "detect", SAMPLE_AUDIO / "breaking_glass.flac", *STARTER
    assert sedtool(*detect, "--format", "dcase").out.count("Glass") == 2
    assert len(api.detect(detect[1], model="starter")[0].events) == 2
    (top,) = records(sedtool(*detect, "--format", "jsonl", "--keep", "top"))
    assert (len(top["events"]), top["repeats_left_out"]) == (1, 1)
    done = sedtool(*detect)
    (task,) = json.loads(done.out)
    assert len(task["predictions"][0]["result"]) == 1
    assert "1 repeat" in done.err and "--keep all" in done.err


@pytest.mark.parametrize("gain_db", [0, -36])
def test_the_street_holds_a_siren_and_speech_at_any_level(sedtool, mn04, tmp_path, gain_db):
    path = write(tmp_path / "street.wav", load_mono(STREET) * 10 ** (gain_db / 20), subtype="PCM_16")
    for model in mn04, STARTER:
        (found,) = records(sedtool("detect", path, *model, "--format", "jsonl"))
        assert [event["label"] for event in found["events"]] == ["Siren", "Speech"]


@pytest.mark.parametrize("level_db", [-90, -70, -55])
def test_faint_hiss_gives_nothing(sedtool, mn04, tmp_path, level_db):
    path = write(tmp_path / "hiss.wav", noise(25, level=10 ** (level_db / 20)), subtype="PCM_16")
    for model in mn04, STARTER:
        assert records(sedtool("detect", path, *model, "--format", "jsonl"))[0]["events"] == []

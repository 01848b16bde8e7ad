import csv

import numpy as np
import pytest
import soundfile
import torch

from sedtool import audioset, detect
from sedtool.audio.mono import load_mono
from sedtool.models import starter
from sedtool.models.network import CPU
from sedtool.models.starter import SPEC
from tests.conftest import SAMPLE_AUDIO

RATE_HZ = SPEC.rate_hz


@pytest.fixture(scope="module")
def network():
    return starter.build(SPEC, starter.read(SPEC.weights), CPU)


@pytest.fixture(scope="module")
def sample_events():
    with (SAMPLE_AUDIO / "labels.tsv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


@pytest.fixture(scope="module")
def all_samples(sample_events):
    names = sorted({row["filename"] for row in sample_events})
    return np.concatenate([load_mono(SAMPLE_AUDIO / name) for name in names])


def scores_of(network, *recordings):
    with torch.inference_mode():
        return network.head(network.features([network.front_end(torch.from_numpy(x)) for x in recordings]))


def events_in(paths, **options):
    found = detect(paths, **{"model": "starter", "keep": "all"} | options)
    return [(detection.recording.path.name, event) for detection in found for event in detection.events]


def test_it_is_small_and_speaks_audioset():
    assert SPEC.weights.stat().st_size <= 3_000_000
    assert sum(path.stat().st_size for path in SAMPLE_AUDIO.iterdir()) <= 3_000_000
    assert set(SPEC.labels) <= set(audioset.LABELS)


def test_it_finds_the_sample_events_and_no_others(sample_events):
    found = events_in(SAMPLE_AUDIO)
    assert [(name, event.label) for name, event in found] == [
        (row["filename"], row["event_label"]) for row in sample_events
    ]
    for (_, event), row in zip(found, sample_events, strict=True):
        assert event.onset_s == pytest.approx(float(row["onset"]), abs=0.3)
        assert event.offset_s == pytest.approx(float(row["offset"]), abs=0.4)


def test_mn04_hears_the_samples_too(sample_events, data):
    found = events_in(SAMPLE_AUDIO, model="mn04", checkpoint=data / "models" / "mn04_as.pt")
    heard = {(name, event.label) for name, event in found}
    assert heard >= {(row["filename"], row["event_label"]) for row in sample_events}


def test_quiet_speech_is_still_speech(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", load_mono(SAMPLE_AUDIO / "reading.wav") * 0.03, RATE_HZ)
    assert [event.label for _, event in events_in(tmp_path)] == ["Speech", "Speech"]


@pytest.mark.parametrize("rms", [0, 0.001, 0.1])
def test_silence_and_hiss_give_nothing(tmp_path, rms):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, rms, 10 * RATE_HZ), RATE_HZ)
    assert events_in(tmp_path) == []


def test_windows_join_up_into_one_pass(network, all_samples, tmp_path):
    samples = np.tile(all_samples, 5)
    assert len(samples) > 2 * SPEC.window_steps * SPEC.step_samples
    soundfile.write(tmp_path / "long.wav", samples, RATE_HZ, "FLOAT")
    (detection,) = detect(tmp_path, model="starter", plain=True, with_scores=True)
    (whole,) = scores_of(network, samples)
    np.testing.assert_allclose(detection.scores.values[: len(whole)], whole, atol=1e-5)


def test_nothing_beyond_the_stated_context_matters(network, all_samples):
    (before,) = scores_of(network, all_samples)
    for step in range(100, 500, 80):
        changed = np.random.default_rng(step).normal(0, 0.3, len(all_samples)).astype(np.float32)
        near = slice(
            *np.array([step - SPEC.context_steps, step + 1 + SPEC.context_steps]) * SPEC.step_samples
        )
        changed[near] = all_samples[near]
        assert torch.equal(scores_of(network, changed)[0][step], before[step])


def test_scores_do_not_depend_on_batch_mates(network, all_samples):
    short, long = all_samples[: 3 * RATE_HZ], all_samples[RATE_HZ:]
    assert torch.equal(scores_of(network, long, short)[1], scores_of(network, short)[0])


def test_other_weights_are_refused_with_a_remedy(sedtool, tmp_path):
    (tmp_path / "other.safetensors").write_bytes(SPEC.weights.read_bytes()[:1000])
    options = "--model", "starter", "--checkpoint", tmp_path / "other.safetensors"
    assert "reinstall" in sedtool("detect", SAMPLE_AUDIO, *options, code=2).err


def test_it_stays_quiet_on_sounds_it_does_not_know(data):
    assert len(events_in(data / "unknown")) <= 3  # one a minute

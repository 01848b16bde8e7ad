import math

import numpy as np
import pytest
import torch

from sedtool.audio.mono import load_mono
from sedtool.audioset import LABELS
from sedtool.models.catalogue import MODELS
from sedtool.models.efficientat import EfficientAT
from sedtool.models.mobilenet import MobileNet
from sedtool.models.network import CPU, read_checkpoint
from tests.conftest import SAMPLE_AUDIO
from tests.mobilenet_reference import seeded_mn10
from tests.sounds import RATE, noise, records, write


@pytest.fixture(scope="module")
def state(data):
    return read_checkpoint(data / "models" / "mn04_as.pt")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("telephone_speech.wav", {"Speech": 0.829, "Telephone bell ringing": 0.306, "Alarm": 0.083}),
        ("metro.wav", {"Train": 0.727, "Rail transport": 0.578}),
    ],
)
def test_whole_clip_scores_are_the_authors(state, data, name, expected):
    network = EfficientAT(MODELS["mn04"], state, CPU)
    scores = network.clip_scores(network.front_end(torch.from_numpy(load_mono(data / "real" / name))))
    assert {label: float(scores[LABELS.index(label)]) for label in expected} == pytest.approx(
        expected, abs=0.002
    )


def test_detect_hears_speech_after_the_ringing_and_a_train_in_the_metro(sedtool, data, mn04):
    found = records(sedtool("detect", data / "real", *mn04, "--format", "jsonl"))
    metro, telephone = ({event["label"]: event for event in record["events"]} for record in found)
    assert metro["Train"]["confidence"] == pytest.approx(0.727, abs=0.002)
    assert telephone["Speech"]["confidence"] == pytest.approx(0.829, abs=0.002)
    assert telephone["Alarm clock"]["offset_s"] < 3
    assert telephone["Alarm clock"]["runners_up"][0]["label"] == "Telephone bell ringing"
    assert 2 < telephone["Speech"]["onset_s"] < telephone["Speech"]["offset_s"] <= 7
    assert (len(metro), len(telephone)) == (1, 2)


@pytest.mark.parametrize("frames", [33, 128, 301])
def test_the_network_equals_plain_torch_modules(frames):
    """At mn10's width, and with real batch norms: the shared weights' are identities."""
    reference, log_mel = seeded_mn10(), torch.randn(frames, 128) / 2
    with torch.no_grad():
        expected = reference.features(log_mel.T[None, None])[0].mean(dim=1).T
    features = MobileNet(reference.state_dict(), CPU).features(log_mel, (4, math.inf))[1]
    assert expected.std() > 0.05
    np.testing.assert_allclose(features, expected, atol=1e-4)


def test_a_sound_is_found_alike_wherever_it_lies_among_the_windows(sedtool, data, mn04, tmp_path):
    """A tagger's window is its whole context, so scores differ from place to place. The event must not."""
    siren = load_mono(SAMPLE_AUDIO / "street.ogg")[RATE : 6 * RATE]
    starts_s = 2, 5.5, 7.5, 9.9, 13, 17.7, 24.8
    for start_s in starts_s:
        samples = noise(30, level=0.003)
        samples[round(start_s * RATE) :][: len(siren)] += siren
        write(tmp_path / f"{start_s:04.1f}.wav", samples)
    found = records(sedtool("detect", tmp_path, *mn04, "--label", "Siren", "--format", "jsonl"))
    times_s = [[(event["onset_s"], event["offset_s"]) for event in record["events"]] for record in found]
    assert times_s == [[pytest.approx((start_s, start_s + 5), abs=0.2)] for start_s in starts_s]

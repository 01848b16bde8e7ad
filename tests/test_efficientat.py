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
from tests.mobilenet_reference import seeded_mn10
from tests.sounds import records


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
    assert telephone["Telephone bell ringing"]["offset_s"] < 3
    assert 2 < telephone["Speech"]["onset_s"] < telephone["Speech"]["offset_s"] <= 7
    assert len(metro) < 12 and len(telephone) < 12


@pytest.mark.parametrize("frames", [33, 128, 301])
def test_the_network_equals_plain_torch_modules(frames):
    """At mn10's width, and with real batch norms: the shared weights' are identities."""
    reference, log_mel = seeded_mn10(), torch.randn(frames, 128) / 2
    with torch.no_grad():
        expected = reference.features(log_mel.T[None, None])[0].mean(dim=1).T
    features = MobileNet(reference.state_dict(), CPU).features(log_mel, (4, math.inf))[1]
    assert expected.std() > 0.05
    np.testing.assert_allclose(features, expected, atol=1e-4)

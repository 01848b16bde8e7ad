import numpy as np
import pytest
import torch
from torch.nn import functional

from sedtool.audio.mono import load_mono
from sedtool.audioset import BROADER, LABELS
from sedtool.models.efficientat import EfficientAT
from sedtool.models.mobilenet import MobileNet
from sedtool.models.network import CPU, fold_batch_norm, read_checkpoint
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
    network = EfficientAT(state, CPU)
    scores = network.clip_scores(network.front_end(torch.from_numpy(load_mono(data / "real" / name))))
    assert {label: float(scores[LABELS.index(label)]) for label in expected} == pytest.approx(
        expected, abs=0.002
    )


def test_detect_hears_speech_after_the_ringing_and_a_train_in_the_metro(sedtool, data, mn04):
    found = records(sedtool("detect", data / "real", *mn04, "--format", "jsonl"))
    metro, telephone = ({event["label"]: event for event in record["events"]} for record in found)
    assert "Train" in metro
    ringing = [event for label, event in telephone.items() if "Alarm" in BROADER[label]]
    assert ringing and all(event["onset_s"] < 1 and event["offset_s"] < 3 for event in ringing)
    assert 2 < telephone["Speech"]["onset_s"] < telephone["Speech"]["offset_s"] <= 7
    assert len(metro) < 12 and len(telephone) < 12


def test_folding_equals_torchs_batch_norm():
    """The shared weights have identity norms, so they cannot show a mistake here."""
    torch.manual_seed(0)
    weight, x = torch.randn(6, 4, 3, 3), torch.randn(1, 4, 9, 9)
    norm = {"running_mean": torch.randn(6), "running_var": torch.rand(6) / 100}
    norm |= {"weight": torch.randn(6), "bias": torch.randn(6)}
    state = {"conv.weight": weight} | {f"norm.{name}": value for name, value in norm.items()}
    expected = functional.batch_norm(functional.conv2d(x, weight), **norm, eps=0.001)
    folded = functional.conv2d(x, *fold_batch_norm(state, "conv", "norm", 0.001))
    torch.testing.assert_close(folded, expected, rtol=1e-4, atol=1e-3)


def test_the_network_undoes_norms_that_are_not_identities(state):
    """Each convolution is rescaled, and its norm rewritten to cancel that at the authors' epsilon."""
    torch.manual_seed(0)
    changed = dict(state)
    for key in (key for key in state if key.endswith("running_var")):
        norm, conv = key.removesuffix(".running_var"), key.removesuffix("1.running_var") + "0.weight"
        gain, mean = 0.04 + torch.rand(len(state[key])) / 20, torch.randn(len(state[key])) / 10
        changed[conv] = state[conv] * gain.view(-1, 1, 1, 1)
        changed[key] = (state[key] + 0.001) * gain**2 - 0.001
        changed[f"{norm}.running_mean"] = (state[f"{norm}.running_mean"] + mean) * gain
        shift = mean * state[f"{norm}.weight"] / (state[key] + 0.001).sqrt()
        changed[f"{norm}.bias"] = state[f"{norm}.bias"] + shift
    log_mel = torch.randn(200, 128) / 3
    expected = MobileNet(state, CPU).features(log_mel)
    np.testing.assert_allclose(MobileNet(changed, CPU).features(log_mel), expected, atol=1e-3)

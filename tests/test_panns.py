"""Our Cnn14 against panns-inference, on a seeded checkpoint of the real layout."""

import librosa
import numpy as np
import pytest
import torch

from sedtool.audio.mono import load_mono
from sedtool.models import loading
from sedtool.models.conv import has_onednn
from sedtool.models.network import Backend
from tests.conftest import SAMPLE_AUDIO, SAMPLES
from tests.panns_reference import make_checkpoint, reference_scores
from tests.sounds import RATE, tree, write

STEP = 10_240
WINDOW = 255 * STEP
LENGTHS = [9_920, STEP - 1, STEP, STEP + 1, 2 * STEP - 321, 2 * STEP - 320, 47_777, 320_000, WINDOW + 1]

needs_bfloat16 = pytest.mark.skipif(
    not has_onednn(Backend(torch.device("cpu"), torch.bfloat16)), reason="this processor has no bfloat16"
)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    path = tmp_path_factory.mktemp("panns") / "seeded.pth"
    yield path, make_checkpoint(path)
    path.unlink()


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    audio = np.tile(np.concatenate(list(map(load_mono, SAMPLES))), 3)
    for number, length in enumerate(LENGTHS):
        write(folder / f"{length}.wav", audio[number * 50_000 :][:length], subtype="FLOAT")
    return folder


@pytest.fixture
def score(sedtool, seeded, tmp_path_factory):
    def run(*arguments):
        folder = tmp_path_factory.mktemp("scores")
        options = ("--checkpoint", seeded[0], "--device", "cpu", "--no-cache", "--save-scores", folder)
        run.outcome = sedtool("detect", *arguments, *options, "--plain")
        return {path.stem: np.load(path)["scores"] for path in folder.glob("*.npz")}

    return run


def test_scores_equal_the_reference_in_mixed_batches_and_across_window_joins(score, seeded, clips):
    paths = [*clips.iterdir(), *SAMPLES]
    scores = score(clips, "--precision", "float32") | score(SAMPLE_AUDIO, "--precision", "float32")
    for path in paths:
        expected = reference_scores(seeded[1], librosa.load(path, sr=RATE)[0])
        assert scores[path.name].shape == expected.shape
        np.testing.assert_allclose(scores[path.name], expected, rtol=0, atol=1e-4, err_msg=path.name)
    assert np.ptp(scores[f"{WINDOW + 1}.wav"], axis=0).max() > 0.3, "constant scores would prove nothing"


def test_without_torchs_private_operators_the_scores_are_the_same(score, seeded, clips, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    expected = reference_scores(seeded[1], load_mono(clips / "47777.wav"))
    np.testing.assert_allclose(score(clips / "47777.wav")["47777.wav"], expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("precision", ["float32", pytest.param("bfloat16", marks=needs_bfloat16)])
def test_batch_mates_batch_size_and_threads_change_no_bit(score, clips, precision):
    some = [clips / f"{length}.wav" for length in LENGTHS[:-1]]
    together = score(*some, "--precision", precision, "--threads", 1, "--batch-size", 16)
    apart = score(*some[3:], "--precision", precision, "--threads", 3, "--batch-size", 1)
    assert len(apart) == 5
    for name, scores in apart.items():
        np.testing.assert_array_equal(scores, together[name])


def test_recordings_under_one_step_work(score, tmp_path, clips):
    audio = load_mono(clips / "320000.wav")
    for length in (1, 511, 9_919):
        write(tmp_path / f"{length}.wav", audio[:length])
    assert [scores.shape for scores in score(tmp_path).values()] == [(1, 527)] * 3


@needs_bfloat16
@pytest.mark.parametrize(("tolerance", "chosen"), [(1e-6, "float32"), (0.5, "bfloat16")])
def test_auto_precision_is_proved_once_on_the_checkpoint(score, clips, monkeypatch, tolerance, chosen):
    monkeypatch.setattr(loading, "SCORE_TOLERANCE", tolerance)
    clip = clips / "47777.wav"
    first = score(clip)
    assert f"(cpu, {chosen})" in score.outcome.err
    assert ("using float32" in score.outcome.err) == (chosen == "float32")
    monkeypatch.setattr(loading, "probe_samples", None)
    np.testing.assert_array_equal(score(clip)[clip.name], first[clip.name])
    np.testing.assert_array_equal(score(clip, "--precision", chosen)[clip.name], first[clip.name])


@needs_bfloat16
def test_bfloat16_stays_near_float32(score, clips):
    exact, reduced = (
        score(clips / "320000.wav", "--precision", p)["320000.wav"] for p in ("float32", "bfloat16")
    )
    assert 0 < np.abs(exact - reduced).max() < 0.05


def test_panns_weights_are_refused_for_another_model(sedtool, seeded, clips, tmp_path):
    arguments = ("--model", "mn04", "--checkpoint", seeded[0], "-o", tmp_path / "tasks.json")
    assert "does not load as mn04" in sedtool("detect", clips, *arguments, code=2).err
    assert not tree(tmp_path)

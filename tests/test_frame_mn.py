import csv
import hashlib
import io
import json

import numpy as np
import pytest
import torch

from sedtool.formats.label_map import read_label_map
from sedtool.models.network import Backend
from sedtool.models.settings import ModelSettings
from sedtool.quality import reruns
from sedtool.records import Recording
from sedtool.scoring.scorer import Scorer
from tests.conftest import SAMPLE_AUDIO, SAMPLES
from tests.frame_mn_reference import EVERY, FULL_SCALE, REFERENCE, seeded_state
from tests.sounds import noise, write

STREET = SAMPLE_AUDIO / "street.ogg"
TRUE_LABELS = "--reference", SAMPLE_AUDIO / "labels.tsv"


@pytest.fixture(scope="module")
def reference():
    with np.load(REFERENCE) as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def frame_mn10(reference, tmp_path_factory):
    path = tmp_path_factory.mktemp("frame_mn10") / "seeded.pt"
    torch.save(seeded_state(reference["means"], reference["variances"]), path)
    return "--model", "frame_mn10", "--checkpoint", path


@pytest.mark.parametrize("as_on_mps", [False, True])
def test_scores_equal_the_authors(sedtool, frame_mn10, reference, tmp_path, monkeypatch, as_on_mps):
    """The recordings are 5, 12 and 16 s long."""
    if as_on_mps:
        monkeypatch.setattr(Backend, "needs_few_shapes", True)
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    sedtool("detect", SAMPLE_AUDIO, *frame_mn10, "--plain", "--device", "cpu", "--save-scores", tmp_path)
    for path in SAMPLES:
        saved = np.load(tmp_path / f"{path.name}.npz")
        assert saved["step_s"] == 0.04 and saved["scores"].std(axis=0).mean() > 0.02
        assert hashlib.sha256("\n".join(saved["labels"]).encode()).hexdigest() == reference["labels_sha256"]
        expected = reference[path.name] / FULL_SCALE
        np.testing.assert_allclose(saved["scores"].ravel()[::EVERY], expected, rtol=0, atol=1e-4)


def test_any_length_gives_its_own_steps_from_one_shape(sedtool, frame_mn10, tmp_path, monkeypatch):
    steps = {1: 1, 300: 1, 641: 2, 159_999: 250, 160_000: 250, 160_001: 251}
    for length in steps:
        write(tmp_path / f"{length}.wav", noise(11, rate=16_000)[:length], 16_000)
    shapes, conv2d = set(), torch.nn.functional.conv2d

    def noting_shapes(x, *rest):
        shapes.update([x.shape] if x.shape[1] == 1 else [])
        return conv2d(x, *rest)

    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(torch.nn.functional, "conv2d", noting_shapes)
    sedtool("detect", tmp_path, *frame_mn10, "--device", "cpu", "--save-scores", tmp_path)
    assert {length: len(np.load(tmp_path / f"{length}.wav.npz")["scores"]) for length in steps} == steps
    assert shapes == {(1, 1, 128, 1000)}


def test_its_own_labels_can_be_listed_and_mapped_and_raven_boxes_end_at_8_khz(sedtool, frame_mn10, tmp_path):
    assert sedtool("labels", "shatter", "--model", "frame_mn10").out == "Glass shatter\n"
    (label_map := tmp_path / "map.csv").write_text("Glass chink, clink,Break-in\nSpeech,Talk\n")
    options = "--labels", label_map, "--threshold", 0.0001, "--format", "raven"
    rows = csv.DictReader(io.StringIO(sedtool("detect", STREET, *frame_mn10, *options).out), delimiter="\t")
    assert {(row["Label"], row["High Freq (Hz)"]) for row in rows} == {("Break-in", "8000"), ("Talk", "8000")}


def test_its_longer_names_do_not_swallow_a_maps_second_cell(tmp_path):
    (label_map := tmp_path / "map.csv").write_text("Stream,River\n")
    assert [(row.model_label, row.project_label) for row in read_label_map(label_map)] == [
        ("Stream", "River")
    ]


def test_reruns_line_up_with_one_pass_although_pieces_have_no_context(frame_mn10, tmp_path, monkeypatch):
    samples = noise(21, rate=16_000)[:320_001]
    recording = Recording(write(tmp_path / "long.wav", samples, 16_000, subtype="FLOAT"), "long.wav")
    with Scorer(ModelSettings("frame_mn10", checkpoint=frame_mn10[-1]), plain=True) as scorer:
        assert [len(run.values) for run in reruns.rescore(scorer, recording, 6, 0)] == [501] * 6
        monkeypatch.setattr(reruns, "degrade_samples", lambda samples, *_: samples)
        (whole,), (pieced,) = scorer.score_samples([samples]), reruns.rescore(scorer, recording, 1, 0)
    np.testing.assert_array_equal(pieced.values, whole.values)
    np.testing.assert_array_equal(pieced.levels, whole.levels)


def test_the_other_commands_take_it(sedtool, frame_mn10, tmp_path):
    options = *frame_mn10, *TRUE_LABELS, "--threshold", 0.0001
    assert sedtool("config", "--model", "frame_mn10").out.count("<Label ") == 447
    sedtool("plot", STREET, *options, "-o", tmp_path / "plot.png")
    sedtool("robustness", STREET, *options, "--kind", "bandpass", "-o", tmp_path / "sweep.html")
    assert json.loads((tmp_path / "sweep.json").read_text())["score"] == 1
    assert "warning" not in sedtool("audit", SAMPLE_AUDIO, *options, "--runs", 4).err

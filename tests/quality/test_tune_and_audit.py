import csv
import io
import json
import shutil

import numpy as np
import pytest

from sedtool.annotations import Annotations
from sedtool.audio.mono import load_mono
from sedtool.events.rule import EventRule
from sedtool.formats.label_map import read_label_map
from sedtool.models.settings import ModelSettings
from sedtool.models.spec import EventDefaults
from sedtool.quality import reruns
from sedtool.quality.tuning import Tuner
from sedtool.records import Event, Recording, Scores
from sedtool.scoring.scorer import Scorer
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import RATE, STARTER, write

LABELS = ("Shy", "Bold", "Rare")
TRUE_LABELS = (SAMPLE_AUDIO / "labels.tsv").read_text()


def tuned(peaks, present):
    tuner = Tuner(EventRule(), LABELS, EventDefaults(0.3), "label")
    for values, truth in zip(peaks, present, strict=True):
        scores = Scores(np.float32([values]), LABELS, 1.0, 1.0, np.zeros((100, 64), np.uint8))
        events = tuple(Event(label, 0, 1) for label, there in zip(LABELS, truth, strict=True) if there)
        tuner.add(scores, Annotations("a", events))
    return tuner.result()


def test_each_label_gets_a_threshold_between_its_hits_and_its_false_alarms():
    present = [(n % 2, n % 3 == 0, n < 2) for n in range(60)]
    result = tuned(np.where(present, [0.1, 0.9, 0.9], [0.01, 0.4, 0]), present)
    shy, bold, rare = result.labels
    assert 0.01 < shy.threshold <= 0.1 and 0.4 < bold.threshold <= 0.9
    assert [one.is_own for one in (shy, bold, rare)] == [True, True, False]
    assert (result.f1_before, result.f1_after) == (pytest.approx(44 / 114), 1)


def test_a_threshold_stays_where_the_reference_gives_no_reason_to_move_it():
    result = tuned([(0.95, 0.95, 0.95)] * 10, [(1, 1, 1)] * 10)
    assert [one.threshold for one in result.labels] == pytest.approx([0.3] * 3, abs=0.1)


def test_the_gain_is_measured_on_recordings_held_out():
    """Each fold's own label is in no other fold, so only a leak could give it a fitting threshold."""
    present = [(n % 5 == 0, n % 2, False) for n in range(60)]
    shy = tuned(np.where(present, [0.03, 0.9, 0], [0, 0.4, 0]), present).labels[0]
    assert shy.threshold <= 0.03
    assert shy.f1_after == 0


def test_tune_keeps_a_maps_rows_and_reports_what_it_leaves_out(sedtool, tmp_path):
    (reference := tmp_path / "true.tsv").write_text(
        TRUE_LABELS.replace("Speech", "talk").replace("Music", "Talk") + "gone.wav\t0\t1\tTalk\n"
    )
    (label_map := tmp_path / "map.csv").write_text("Speech,Talk\nMusic,Talk\nSiren,Siren\n")
    tune = "tune", SAMPLE_AUDIO, "--reference", reference, *STARTER, "--labels", label_map
    err = sedtool(*tune, "--metric", "segment", "--keep", "all", "-o", tmp_path / "tuned.csv").err
    assert all(word in err for word in ("gone.wav", "'Glass'", "shared", "segment F1"))
    rows = read_label_map(tmp_path / "tuned.csv")
    assert [row.project_label for row in rows] == ["Talk", "Talk", "Siren"]
    assert len({row.threshold for row in rows} - {None}) == 1
    assert "is one of the inputs" in sedtool(*tune, "-o", label_map, code=2).err


@pytest.mark.parametrize("iou", [0.3, 0.97])
def test_tune_and_the_sweep_aim_at_the_overlap_that_evaluate_reports(sedtool, tmp_path, iou):
    found = SAMPLE_AUDIO, *STARTER, "--keep", "all"
    truth = "--reference", SAMPLE_AUDIO / "labels.tsv", "--iou", iou
    sedtool("detect", *found, "-o", tasks := tmp_path / "tasks.json")
    figures = json.loads(sedtool("evaluate", tasks, *truth, "--known-labels", "--format", "json").out)
    f1 = figures["overall"]["overlap"]["f1"]
    assert f"overlap F1 {f1:.3f} before" in sedtool("tune", *found, *truth, "--metric", "overlap").err
    sweep = "--level", "overlap", "--kind", "gain", "--gain", -6, "-o", tmp_path / "sweep.html"
    sedtool("robustness", *found, *truth, *sweep)
    summary = json.loads((tmp_path / "sweep.json").read_text())
    assert (summary["iou"], summary["clean"]["score"]) == (iou, round(f1, 4))


@pytest.mark.parametrize("command", ["tune", "audit"])
def test_a_reference_in_other_words_points_to_label_maps(sedtool, tmp_path, command):
    (reference := tmp_path / "true.csv").write_text("street.ogg,1,2,Sirene\nradio.mp3,1,2,Sirene\n")
    err = sedtool(command, SAMPLE_AUDIO, "--reference", reference, *STARTER, code=2).err
    assert "is 'Siren'" in err and "--labels" in err


def test_audit_ranks_a_wrong_label_first_and_finds_a_missing_one(sedtool, tmp_path):
    shutil.copytree(SAMPLE_AUDIO, audio := tmp_path / "audio")
    write(audio / "silent.wav", np.zeros(RATE))
    (audio / "ruined.wav").write_text("no sound")
    lines = TRUE_LABELS.replace("11.230\tSpeech", "11.230\tGlass").splitlines()
    lines = [line for line in lines if not line.startswith("radio.mp3\t9")]
    (reference := tmp_path / "true.tsv").write_text("\n".join([*lines, "silent.wav", "ruined.wav"]))
    audit = "audit", audio, "--reference", reference, *STARTER, "--runs", 3
    outcome = sedtool(*audit, code=1)
    assert "ruined.wav" in outcome.err and sedtool(*audit, code=1).out == outcome.out
    wrong, *others = csv.DictReader(io.StringIO(outcome.out))
    assert list(wrong.values())[:6] == ["1", "street.ogg", "8.0", "11.23", "Glass", "unsupported"]
    assert wrong["sounds_like"] == "Speech"
    (missing,) = (row for row in others if row["label"] == "Speech")
    assert (missing["recording"], missing["finding"]) == ("radio.mp3", "unlabelled")
    assert float(missing["onset_s"]) == pytest.approx(9, abs=0.5)


def test_a_long_recordings_reruns_line_up_with_one_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(reruns, "degrade_samples", lambda samples, *_: samples)
    samples = np.tile(load_mono(SAMPLE_AUDIO / "reading.wav"), 20)[: 200 * RATE + 777]
    recording = Recording(write(tmp_path / "long.wav", samples, subtype="FLOAT"), "long.wav")
    with Scorer(ModelSettings("starter"), plain=True) as scorer:
        (whole,), (pieced,) = scorer.score_samples([samples]), reruns.rescore(scorer, recording, 1, 0)
    np.testing.assert_allclose(pieced.values, whole.values, atol=1e-4)
    np.testing.assert_array_equal(pieced.levels, whole.levels)

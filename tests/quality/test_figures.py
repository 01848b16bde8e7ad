"""The figures in docs/accuracy.md, less a small margin, with real weights on the held-out sets."""

import pytest

from benchmarks import quality
from sedtool.annotations import labels_of
from sedtool.formats.readers.references import read_references
from tests.sounds import STARTER


@pytest.fixture(autouse=True)
def in_process(sedtool, monkeypatch, tmp_path_factory):
    """The benchmark's own measurements, with one import of torch and one cache."""
    monkeypatch.setenv("SEDTOOL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "figures"))
    monkeypatch.setattr(
        quality, "sedtool", lambda *words, stdin="": sedtool(*words, stdin=stdin.encode()).out
    )


@pytest.fixture
def scenes(data):
    return data / "scenes" / "test"


@pytest.fixture
def chosen(scenes):
    return [*quality.only(labels_of(read_references(scenes / "labels.tsv"))), "--keep", "top"]


def test_mn04_is_sharp(scenes, chosen, mn04):
    figures = quality.f1(scenes, *mn04, *chosen)
    assert figures["event"] >= 0.52 and figures["label"] >= 0.74


def test_mn04_is_uncluttered(scenes, mn04):
    figures = quality.open_figures(scenes, *mn04)
    assert figures["open F1"] >= 0.54 and figures["regions"] <= 2.5


def test_mn04_hears_quiet_recordings(scenes, chosen, mn04, tmp_path):
    assert quality.kept_when_quiet(scenes, tmp_path, *mn04, *chosen) >= 0.95


def test_mn04_counts_coughs(data, mn04):
    assert quality.f1(data / "annotated" / "cough" / "test", *mn04, "--label", "Cough")["overlap"] >= 0.8


def test_mn04_finds_turns_in_meetings(data, mn04):
    assert quality.f1(data / "speech", *mn04, "--label", "Speech")["overlap"] >= 0.46


def test_the_starter_is_sharp_and_sharper_than_its_plain_rule(scenes, chosen):
    figures = quality.f1(scenes, *STARTER, *chosen)
    assert figures["event"] >= 0.68 and figures["label"] >= 0.87
    assert figures["event"] >= quality.f1(scenes, *STARTER, *chosen, "--plain")["event"] + 0.05


def test_tuned_thresholds_carry_over_to_other_scenes(sedtool, data, scenes, chosen, mn04, tmp_path):
    tuning, tuned = data / "scenes" / "tune", tmp_path / "tuned.csv"
    sedtool("tune", tuning / "audio", "--reference", tuning / "labels.tsv", *mn04, "-o", tuned)
    before, after = (
        quality.f1(scenes, *mn04, *chosen),
        quality.f1(scenes, *mn04, "--labels", tuned, "--keep", "top"),
    )
    assert after["label"] >= before["label"] + 0.05


def test_audit_finds_swapped_labels(scenes, mn04, tmp_path):
    assert quality.swaps_found(scenes, mn04, 0, tmp_path) >= 0.84

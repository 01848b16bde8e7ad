"""The targets in docs/accuracy.md, with real weights on the held-out scenes."""

import pytest

from benchmarks import quality
from sedtool.annotations import labels_of
from sedtool.formats.readers.references import read_references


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
    return quality.only(labels_of(read_references(scenes / "labels.tsv")))


def test_mn04_is_sharp_and_uncluttered(scenes, chosen, mn04):
    figures = quality.f1(scenes, *mn04, *chosen)
    assert figures["event"] >= 0.4 and figures["label"] >= 0.7
    assert quality.labels_per_recording(scenes, *mn04) <= 8


def test_sharpening_helps_the_starter(scenes, chosen):
    starter = "--model", "starter", *chosen
    assert quality.f1(scenes, *starter)["event"] >= quality.f1(scenes, *starter, "--plain")["event"]


def test_tuned_thresholds_carry_over_to_other_scenes(sedtool, data, scenes, chosen, mn04, tmp_path):
    tuning, tuned = data / "scenes" / "tune", tmp_path / "tuned.csv"
    sedtool("tune", tuning / "audio", "--reference", tuning / "labels.tsv", *mn04, "-o", tuned)
    before, after = quality.f1(scenes, *mn04, *chosen), quality.f1(scenes, *mn04, "--labels", tuned)
    assert after["label"] >= before["label"] + 0.05


def test_audit_finds_swapped_labels(scenes, mn04, tmp_path):
    assert quality.swaps_found(scenes, (*mn04, "--runs", 2), 0, tmp_path) >= 0.7

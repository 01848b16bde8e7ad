"""The seams that other commands and a long-lived process stand on."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
import torch

import sedtool
from sedtool.events.rule import EventRule
from sedtool.models import starter
from sedtool.models.network import CPU
from sedtool.models.settings import ModelSettings
from sedtool.pipeline import Pipeline
from sedtool.records import Recording, Samples
from sedtool.scoring.cache import ScoreCache
from sedtool.scoring.scorer import Scorer
from sedtool.store import notes, spool
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import noise, write

STARTER = ModelSettings("starter")
STREET = Recording(SAMPLE_AUDIO / "street.ogg", "street.ogg")


def test_the_model_version_is_pinned():
    """A change here makes every user redo all results and pushes. It takes a new number in versions.py."""

    @dataclass(frozen=True)
    class LaterRule(EventRule):
        new_option: int = 3

    def version(rule, **settings):
        return Pipeline(ModelSettings(**settings), rule).model_version

    assert (
        version(EventRule())
        == version(LaterRule())
        == version(EventRule(threshold=0.1))
        == "sedtool-panns-a5900497fd"
    )
    assert version(LaterRule(new_option=4)) != version(EventRule())
    assert version(EventRule(merge_gap_s=1)) == version(EventRule(merge_gap_s=1.0))
    for settings in ({"precision": "float32"}, {"precision": "bfloat16"}, {"device": "cuda"}):
        assert version(EventRule(), **settings) == version(EventRule())


def test_samples_in_memory_give_what_their_file_gives(tmp_path):
    mono, rate = soundfile.read(STREET.path, dtype="float32")
    stereo = np.column_stack([mono, mono / 2])
    file = Recording(write(tmp_path / "x.wav", stereo, rate, subtype="FLOAT"), "x.wav")
    with Pipeline(STARTER, EventRule()) as pipeline:
        saved, in_memory, empty = pipeline.run([file, Samples.of(stereo, rate), Samples.of(mono[:0], rate)])
    assert in_memory.events == saved.events != () and in_memory.audio.duration_s == saved.audio.duration_s
    assert "no samples" in empty.cause


def test_features_are_cached_by_name_and_the_head_turns_them_into_the_scores():
    def scored(**options):
        with Scorer(STARTER, **options) as scorer:
            (result,) = scorer.score([STREET])
            return result.scores, scorer.ran_on

    assert scored()[0].features is None
    assert scored(names=("scores", "features"))[1]
    scores, ran_on = scored(names=("scores", "features"))
    assert ran_on is None
    with torch.inference_mode():
        (values,) = starter.build(STARTER.spec, starter.read(STARTER.spec.weights), CPU).head(
            [torch.tensor(scores.features)]
        )
    np.testing.assert_allclose(values, scores.values, atol=1e-6)


@pytest.mark.skipif(os.name != "posix", reason="counts descriptors")
def test_a_long_lived_detector_keeps_no_descriptors_and_lists_the_cache_once(tmp_path, monkeypatch):
    listings, entries = [], ScoreCache.entries
    monkeypatch.setattr(ScoreCache, "entries", lambda cache: listings.append(1) or entries(cache))
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 1000)
    monkeypatch.setenv("SEDTOOL_CACHE_MB", "1")
    paths = [write(tmp_path / f"{seed}.wav", noise(10, seed)) for seed in range(30)]
    with sedtool.Detector(model="starter") as detector:
        kept = list(detector.stream(paths[0]))
        descriptors = psutil.Process().num_fds()
        kept += [result for path in paths for _ in range(2) for result in detector.stream(path)]
        assert psutil.Process().num_fds() <= descriptors and len(listings) == 1
    for fresh, cached in zip(kept[1::2], kept[2::2], strict=True):
        np.testing.assert_array_equal(fresh.scores.levels, cached.scores.levels)
    assert 0.8e6 < sum(entry.size_bytes for entry in ScoreCache().entries().values()) <= 1e6


def test_notes_are_bounded_and_keep_the_newest(monkeypatch):
    monkeypatch.setattr(notes, "_NAME_DIGITS", 1)
    monkeypatch.setattr(notes, "_MOST_FILE_BYTES", 2000)
    for number in range(3000):
        notes.remembered((number,), lambda: "old")
    assert sum(path.stat().st_size for path in Path(notes.cache_folder(), "notes").iterdir()) < 16 * 2100
    assert [notes.remembered((number,), lambda: "new") for number in (0, 2990)] == ["new", "old"]

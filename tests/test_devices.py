"""Devices and networks that fail, simulated on the CPU."""

import threading

import numpy as np
import pytest
import torch

from sedtool.audio import decode
from sedtool.audio.mono import load_mono
from sedtool.events.find import EventFinder
from sedtool.models.batching import Batcher
from sedtool.models.catalogue import MODELS
from sedtool.models.network import Backend
from sedtool.models.settings import ModelSettings
from sedtool.models.starter import Starter
from sedtool.models.weights import identify
from sedtool.models.windows import Window
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import RATE, STARTER, noise, records, write

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@no_gpu
def test_a_missing_device_is_an_error_not_a_switch(sedtool):
    assert "no cuda device" in sedtool("detect", SAMPLE_AUDIO, *STARTER, "--device", "cuda", code=2).err


@no_gpu
def test_a_card_that_is_available_but_runs_no_kernel(sedtool, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    said = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--no-cache").err
    assert "cannot run on this cuda device" in said and "(cpu, float32)" in said
    said = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--device", "cuda", code=2).err
    assert "cannot run on this cuda device" in said and "does not load" not in said


@pytest.mark.parametrize(
    "fault", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (9 GB)")]
)
def test_running_out_of_memory_halves_the_batch_for_good(monkeypatch, fault):
    sizes, busy, all_queued, features = [], threading.Event(), threading.Event(), Starter.features

    def with_little_memory(network, mel_powers):
        busy.set()
        all_queued.wait()
        sizes.append(len(mel_powers))
        if len(mel_powers) > 2:
            raise fault
        return features(network, mel_powers)

    batcher = Batcher(ModelSettings("starter", threads=1, batch_size=8), identify(MODELS["starter"]))
    monkeypatch.setattr(Starter, "features", with_little_memory)
    window = Window(noise(10.2), range(round(10.2 * RATE)))
    futures = [batcher.submit(window, ("scores",))]
    busy.wait()
    futures += [batcher.submit(window, ("scores",)) for _ in range(8)]
    all_queued.set()
    first, *others = (future.result()["scores"] for future in futures)
    assert sizes == [1, 8, 4, 2, 2, 4, 2, 2] and all((scores == first).all() for scores in others)

    busy.clear(), all_queued.clear()
    last = batcher.submit(window, ("scores",))
    busy.wait()
    short = [batcher.submit(Window(noise(7), range(7 * RATE)), ("scores",)) for _ in range(3)]
    all_queued.set()
    assert all(future.result() for future in (last, *short))
    batcher.close()
    assert sizes[8:] == [1, 2, 1]


@pytest.mark.parametrize(
    ("owner", "name", "is_bad"),
    [
        (Starter, "features", lambda _, mel_powers: any(len(x) == 200 for x in mel_powers)),
        (EventFinder, "find", lambda _, scores: scores.duration_s == 2),
        (decode, "_open", lambda path, *_: path.name == "2.wav"),
    ],
    ids=["network", "events", "decoder"],
)
def test_an_unexpected_fault_fails_its_recording_alone(sedtool, tmp_path, monkeypatch, owner, name, is_bad):
    for duration_s in range(1, 6):
        write(tmp_path / f"{duration_s}.wav", noise(duration_s))
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: 1 / 0 if is_bad(*given) else original(*given))
    outcome = sedtool("detect", tmp_path, *STARTER, "--threads", 1, "--format", "jsonl", code=1)
    assert [record["duration_s"] for record in records(outcome)] == [1, 3, 4, 5]
    assert "2.wav: unexpected ZeroDivisionError" in outcome.err
    sweep = "robustness", SAMPLE_AUDIO / "reading.wav", tmp_path / "2.wav", *STARTER, "--kind", "gain"
    assert "unexpected" in sedtool(*sweep, "-o", tmp_path / "x.html", code=1).err


@pytest.mark.parametrize("model", ["starter", "mn04"])
def test_where_shapes_cost_memory_few_are_used_and_scores_stay(
    sedtool, request, tmp_path, monkeypatch, model
):
    samples, shapes, conv2d = load_mono(SAMPLE_AUDIO / "street.ogg"), set(), torch.nn.functional.conv2d
    for tenths in range(41, 120, 2):
        write(tmp_path / f"{tenths}.wav", samples[: tenths * RATE // 10])
    options = (*(STARTER if model == "starter" else request.getfixturevalue("mn04")), "--no-cache")
    sedtool("detect", tmp_path, *options, "--save-scores", tmp_path / "exact")

    def noting_shapes(x, *rest):
        shapes.update([x.shape] if x.shape[1] <= 2 else [])
        return conv2d(x, *rest)

    monkeypatch.setattr(Backend, "needs_few_shapes", True)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(torch.nn.functional, "conv2d", noting_shapes)
    sedtool("detect", tmp_path, *options, "--save-scores", tmp_path / "padded")
    assert 1 < len(shapes) <= 8
    for path in (tmp_path / "exact").glob("*.npz"):
        padded = np.load(tmp_path / "padded" / path.name)
        np.testing.assert_allclose(padded["scores"], np.load(path)["scores"], atol=1e-4)

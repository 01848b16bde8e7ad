"""A trained model's file: it works wherever --model does, it lasts, and a bad one is refused."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import sedtool as package
from sedtool.models.catalogue import MODELS
from tests.conftest import SAMPLE_AUDIO, imports_torch
from tests.frame_mn_reference import REFERENCE, seeded_state
from tests.learning.conftest import STORED, recording
from tests.panns_reference import make_checkpoint
from tests.sounds import RATE, noise, records, write


def test_a_model_of_format_1_still_gives_its_events():
    """Never train this file again: it stands for those that users have stored."""
    with STORED.with_suffix(".csv").open() as table:
        expected = list(csv.DictReader(table))
    found = [
        (one.recording.name, e) for one in package.detect(SAMPLE_AUDIO, model=STORED) for e in one.events
    ]
    assert [(name, e.label) for name, e in found] == [(row["recording"], row["label"]) for row in expected]
    stored = [[float(row[name]) for name in ("onset_s", "offset_s", "confidence")] for row in expected]
    assert np.allclose([(e.onset_s, e.offset_s, e.confidence) for _, e in found], stored, atol=0.011)


def test_tasks_hold_every_event_unless_asked(sedtool, model, fresh):
    def regions(*options):
        tasks = json.loads(sedtool("detect", fresh.audio, "--model", model, *options).out)
        return sum(len(task["predictions"][0]["result"]) for task in tasks)

    assert (regions(), regions("--keep", "top")) == (len(fresh.rows), 8)


def test_the_event_options_apply(sedtool, model, fresh, tmp_path):
    def labels(*options):
        (found,) = records(
            sedtool("detect", fresh.audio / "100.wav", "--model", model, "--format", "jsonl", *options)
        )
        return [event["label"] for event in found["events"]]

    (label_map := tmp_path / "map.csv").write_text("rise,call\nfall,call\n")
    assert labels("--label", "RISE") == [label for label in labels() if label == "rise"] != []
    assert labels("--labels", label_map) == ["call"] * len(labels())
    assert sorted(labels("--merge-gap", 5)) == sorted(labels("--plain")) == ["fall", "rise"]
    assert labels("--threshold", 1) == labels("--min-duration", 0.3) == labels("--smooth", 0.6) == []


def test_the_other_commands_take_it(sedtool, model, fresh, tmp_path):
    chosen, reference = ("--model", model), ("--reference", fresh.table)
    assert sedtool("labels", *chosen).out == "fall\nrise\n"
    assert sedtool("config", *chosen).out.count("<Label ") == 2
    assert not imports_torch("labels", *chosen)
    assert "drew 5 events" in sedtool("plot", fresh.audio / "100.wav", *chosen, "-o", tmp_path / "a.png").err
    assert (
        f"0 of {len(fresh.rows)} labels unsupported and 0 sounds"
        in sedtool("audit", fresh.audio, *chosen, *reference, "--runs", 2).err
    )
    assert (
        "overlap F1 1.000 before"
        in sedtool("tune", fresh.audio, *chosen, *reference, "--metric", "overlap").err
    )
    options = "--kind", "pink", "--snr", "30,-30", "-o", tmp_path / "a.html"
    sedtool("robustness", fresh.audio, *chosen, *reference, *options)
    summary = json.loads((tmp_path / "a.json").read_text())
    mild, harsh = (row["score"] for row in summary["conditions"])
    assert summary["model"] == model.name and mild > harsh
    shards = [
        sedtool("detect", fresh.audio, *chosen, "--format", "jsonl", "--shard", s).out
        for s in ("1/2", "2/2", "1/1")
    ]
    assert sorted((shards[0] + shards[1]).splitlines()) == sorted(shards[2].splitlines())


def test_its_version_follows_its_content_and_not_its_name(sedtool, model, fresh, output):
    def detected(path):
        return records(sedtool("detect", fresh.audio, "--model", path, "--format", "jsonl"))

    first = detected(model)
    assert detected(shutil.copy(model, output)) == first
    assert detected(shutil.copy(STORED, output))[0]["model_version"] != first[0]["model_version"]
    assert (
        "one of the inputs"
        in sedtool("detect", fresh.audio, "--model", output, "--format", "csv", "-o", output, code=2).err
    )


def test_events_across_windows_and_in_tiny_recordings(model, tmp_path):
    samples, events = recording(100)
    write(tmp_path / "long.wav", np.tile(samples, 35))
    for count in (1, 700, 2600, RATE // 3):
        write(tmp_path / f"tiny{count}.wav", noise(1, level=0.01)[:count])
    long, *tiny = package.detect(tmp_path, model=model)
    expected = [5 * repeat + onset_s for repeat in range(35) for onset_s, *_ in events]
    assert [event.onset_s for event in long.events] == pytest.approx(expected, abs=0.02)
    assert [one.events for one in tiny] == [()] * 4


@pytest.mark.parametrize("base", ["panns", "frame_mn10"])
def test_any_built_in_model_can_be_the_base(sedtool, taught, data, tmp_path, output, base):
    checkpoint = tmp_path / "base.pt"
    if base == "panns":
        make_checkpoint(checkpoint, data)
    else:
        with np.load(REFERENCE) as reference:
            torch.save(seeded_state(reference["means"], reference["variances"]), checkpoint)
    sedtool("train", *taught.given, "--model", base, "--checkpoint", checkpoint, "-o", output)
    checkpoint.unlink()
    (found,) = package.detect(taught.audio / "0.wav", model=output, with_scores=True, precision="float32")
    assert found.scores.values.shape == (500, 2) and found.scores.values.std() > 0


def rewritten(change_card=None, change_weights=None):
    def make(path):
        with safe_open(STORED, "numpy") as stored:
            card, weights = json.loads(stored.metadata()["sedtool"]), load_file(STORED)
        for change, part in ((change_card, card), (change_weights, weights)):
            if change:
                change(part)
        save_file(weights, path, {"sedtool": json.dumps(card)})

    return make


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.touch(), "cut short"),
        (lambda path: path.write_bytes(STORED.read_bytes()[:100]), "cut short"),
        (lambda path: path.write_bytes(STORED.read_bytes()[:-1]), "cut short"),
        (
            lambda path: path.write_text("<html>Sign in to download</html>"),
            "not a model from `sedtool train`",
        ),
        (lambda path: torch.save({"weight": torch.ones(2)}, path), "not a model from `sedtool train`"),
        (lambda path: shutil.copy(MODELS["starter"].weights, path), "give --checkpoint"),
        (rewritten(lambda card: card.update(format=2)), "has format 2, and this sedtool reads 1; upgrade"),
        (rewritten(lambda card: card.update(base="os.system")), "which this sedtool lacks"),
        (rewritten(lambda card: card.update(labels=[])), "damaged header"),
        (rewritten(lambda card: card["labels"][0]["rule"].update(threshold="high")), "damaged header"),
        (rewritten(lambda card: card["labels"].pop()), "is damaged"),
        (rewritten(None, lambda weights: weights.pop("learners.0.trust")), "is damaged"),
        (rewritten(None, lambda weights: weights["learners.0.trust"].fill(np.nan)), "is damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(sedtool, output, make, cause):
    make(output)
    said = sedtool("detect", SAMPLE_AUDIO, "--model", output, code=2).err
    assert cause in said and output.name in said


def test_it_takes_no_checkpoint(sedtool):
    assert (
        "leave out --checkpoint"
        in sedtool("detect", SAMPLE_AUDIO, "--model", STORED, "--checkpoint", STORED, code=2).err
    )


def test_a_file_that_is_replaced_before_it_loads_is_not_mixed_up(model, output):
    with package.Detector(model=shutil.copy(model, output)) as detector:
        shutil.copy(STORED, output)
        with pytest.raises(package.SedtoolError, match="was replaced during this run"):
            next(detector.stream(SAMPLE_AUDIO))

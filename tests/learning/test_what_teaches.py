"""Which parts of which annotations count as events, as their absence, or as nothing."""

import json
import math
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sedtool as package
from sedtool.formats.readers.json_files import read_json_annotations
from sedtool.learning import pieces, steps
from sedtool.learning.mixtures import KNOWN, WITHIN, Mixer
from sedtool.learning.pieces import Timeline
from sedtool.models.catalogue import model_spec
from tests.learning.conftest import SWEEPS_HZ, limit_steps, recording, write_table
from tests.sounds import RATE, STARTER, noise, write


def region(onset_s, offset_s, label, origin="prediction"):
    value = {"start": onset_s, "end": offset_s, "labels": [label]}
    return {"id": f"{onset_s}", "type": "labels", "origin": origin, "value": value}


def task(name, result, proposed=None, meta=None, **fields):
    seen = {} if proposed is None else {"parent_prediction": 1, "prediction": {"id": 1, "result": proposed}}
    annotation = {"result": result, **seen, **fields}
    return {"data": {"audio": name}, "meta": meta or {}, "annotations": [annotation]}


def export(path, tasks):
    path.write_text(json.dumps(tasks))
    return path


@pytest.fixture
def read_pieces(sedtool, output, monkeypatch):
    """The pieces that a command would train on."""

    def stop(found, *_):
        raise StopIteration(found)

    def call(*given):
        monkeypatch.setattr(steps, "fit_learners", stop)
        with pytest.raises(StopIteration) as stopped:
            sedtool("train", *given, "-o", output)
        return stopped.value.value

    return call


def taught_as(piece, label, labels=("fall", "rise")):
    """For each frame of a piece: 1 for an event, 0 for none, and NaN where it teaches nothing."""
    targets = Mixer([piece], labels, len(piece.mel_power), [])._targets(
        piece, np.arange(len(piece.mel_power)) + 0.5
    )
    within, is_known = targets[:, [WITHIN, KNOWN], labels.index(label)].T
    return np.where(is_known, within, np.nan)


def test_skipped_and_stale_tasks_teach_nothing_and_an_empty_one_teaches_absence(
    read_pieces, taught, tmp_path
):
    tasks = [
        task("0.wav", [region(1, 2, "rise")]),
        task("1.wav", []),
        task("2.wav", [region(1, 2, "fall")], was_cancelled=True),
        task("3.wav", [region(1, 2, "fall")], meta={"sedtool_stale": True}),
        {"data": {"audio": "4.wav"}, "annotations": []},
    ]
    found = {
        p.recording.name: p
        for p in read_pieces(taught.audio, "--reference", export(tmp_path / "a.json", tasks), *STARTER)
    }
    assert sorted(found) == ["0.wav", "1.wav"]
    assert np.flatnonzero(taught_as(found["0.wav"], "rise")).tolist() == list(range(100, 200))
    assert not taught_as(found["1.wav"], "rise").any()


def test_an_unsure_span_teaches_nothing(read_pieces, taught, tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "Audiofilename,Starttime,Endtime,rise\n0.wav,1,2,POS\n0.wav,3,4,UNK\n"
    )
    (piece,) = read_pieces(taught.audio / "0.wav", "--reference", table, *STARTER)
    assert np.array_equal(taught_as(piece, "rise")[50::100], [0, 1, 0, np.nan, 0], equal_nan=True)


def test_only_the_annotated_stretch_teaches_on_request(read_pieces, taught, tmp_path):
    table = write_table(
        tmp_path / "a.csv", [(f"{n}.wav", s, s + 0.2, "rise") for n in range(4) for s in (1.4, 3.4)]
    )
    piece, *_ = read_pieces(taught.audio, "--reference", table, *STARTER, "--checked", "between")
    assert np.array_equal(taught_as(piece, "rise")[50::100], [np.nan, 1, 0, 1, np.nan], equal_nan=True)


SHOWN = [region(1, 2, "rise")]


@pytest.mark.parametrize(
    ("given", "hidden_labels"),
    [
        (task("a.wav", SHOWN, SHOWN, {"repeats_left_out": 3}), {"rise"}),
        (task("a.wav", SHOWN, SHOWN, {"repeats_left_out": 0}), set()),
        (task("a.wav", SHOWN, SHOWN, {"sha256": "from 0.1.0"}), {"rise"}),
        (task("a.wav", SHOWN, [*SHOWN, region(3, 4, "rise")], {"sha256": "from 0.1.0"}), set()),
        (task("a.wav", SHOWN, SHOWN), set()),
        (task("a.wav", SHOWN, None, {"repeats_left_out": 3}), {"rise"}),
        (task("a.wav", [region(1, 2, "rise", "manual")], None, {"repeats_left_out": 3}), set()),
        (task("a.wav", [], SHOWN, {"repeats_left_out": 3}), {"rise"}),
        (
            task("a.wav", [region(1, 2, "fall", "prediction-changed")], SHOWN, {"repeats_left_out": 3}),
            {"rise", "fall"},
        ),
        (task("a.wav", [*SHOWN, region(3, 4, "fall", "manual")], SHOWN, {"repeats_left_out": 3}), {"rise"}),
        (task("a.wav", [*SHOWN, region(3, 4, "rise", "manual")], SHOWN, {"repeats_left_out": 3}), set()),
        (
            task(
                "a.wav",
                [region(1.1, 2, "rise", None)],
                SHOWN,
                {"repeats_left_out": 3},
                parent_prediction=None,
            ),
            set(),
        ),
    ],
)
def test_which_tasks_hid_repeats(given, hidden_labels):
    (found,) = read_json_annotations(Path("export.json"), json.dumps([given]), as_predictions=False)
    expected = [(label, *span) for label in sorted(hidden_labels) for span in ((0, 0.8), (2.2, math.inf))]
    assert [(event.label, event.onset_s, event.offset_s) for event in found.hidden] == expected


def test_pieces_teach_only_their_own_stretch_of_the_recording():
    def piece(start_s, result, proposed=None, **meta):
        return task("a.wav", result, proposed, meta | {"sha256": "1", "span_s": [start_s, start_s + 10]})

    tick = {"from_name": "tags", "to_name": "audio", "type": "choices", "value": {"choices": ["fall"]}}
    tasks = [piece(10, SHOWN, SHOWN, repeats_left_out=1), piece(30, [tick]), piece(40, [])]
    (truth,) = read_json_annotations(Path("export.json"), json.dumps(tasks), as_predictions=False)
    parts = [Timeline(truth).between(start_s, start_s + 10) for start_s in range(0, 60, 10)]
    assert [(one.labels, one.checked_s) for one in parts] == [
        (labels, ((0, 10),) * is_checked)
        for labels, is_checked in [
            (set(), 0),
            ({"rise"}, 1),
            (set(), 0),
            ({"fall"}, 1),
            (set(), 1),
            (set(), 0),
        ]
    ]
    assert [(event.onset_s, event.offset_s) for event in truth.hidden] == [(10, 10.8), (12.2, 20)]


def test_tasks_with_only_top_events_do_not_teach_that_repeats_are_absent(
    sedtool, fresh, tmp_path, output, monkeypatch
):
    limit_steps(monkeypatch, 100)
    tasks = []
    for seed in range(12):
        samples, events = recording(seed, [list(SWEEPS_HZ)[seed % 3]])
        top = [region(*event) for event in events[seed % 8 :][:1]]
        tasks.append(task(write(tmp_path / f"{seed}.wav", samples).name, top, top, {"repeats_left_out": 7}))
    sedtool("train", tmp_path, "--reference", export(tmp_path / "a.json", tasks), *STARTER, "-o", output)
    assert fresh.f1(sedtool, output) >= 0.9


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, kind in (("rise", "rise"), ("fall", "fall"), ("Background", "stranger")):
        for seed in range(6):
            write(
                folder / name / f"{name}{seed}.wav",
                recording(seed + 10 * len(name) + ord(name[0]), [kind])[0][: RATE + 9000 * seed],
            )
    return folder


def test_folders_of_clips_train(sedtool, clips, fresh, output, monkeypatch):
    limit_steps(monkeypatch, 100)
    said = sedtool("train", clips, *STARTER, "-o", output).out
    assert "no times for 'fall', 'rise'" in said
    found = [
        (one.recording.name, event)
        for one in package.detect(fresh.audio, model=output)
        for event in one.events
    ]
    touched = [
        any(
            name == row[0] and e.label == row[3] and e.onset_s < row[2] and row[1] < e.offset_s
            for name, e in found
        )
        for row in fresh.rows
    ]
    assert np.mean(touched) >= 0.9
    write(output.parent / "none" / "strangers.wav", recording(50, ["stranger"])[0])
    assert not package.detect(output.parent / "none", model=output)[0].events


def test_clips_ticks_and_folders_named_one_by_one_give_one_model(sedtool, clips, tmp_path):
    def ticked(path):
        ticks = [{"type": "choices", "value": {"choices": [path.parent.name]}}]
        return task(path.name, ticks * (path.parent.name != "Background"))

    reference = export(tmp_path / "a.json", list(map(ticked, clips.rglob("*.wav"))))
    ways = [clips], [*clips.iterdir()], [clips, "--reference", clips], [clips, "--reference", reference]
    for number, given in enumerate(ways):
        sedtool("train", *given, *STARTER, "-o", tmp_path / f"{number}.safetensors")
    assert len({path.read_bytes() for path in tmp_path.glob("*.safetensors")}) == 1


def test_clips_of_a_few_samples_can_be_reported_on(sedtool, tmp_path, output):
    for seed in range(8):
        write(tmp_path / "clips" / f"kind {seed % 2}" / f"{seed}.wav", noise(1, seed)[: 1 + 40 * seed**2])
    sedtool("train", tmp_path / "clips", *STARTER, "-o", output, "--report", tmp_path / "a.html")
    assert "<img" in (tmp_path / "a.html").read_text()


def test_clips_add_to_a_reference(sedtool, clips, taught, output):
    sedtool("train", *taught.given, "--reference", clips, "-o", output)
    assert [label.recordings for label in model_spec(output).card.labels] == [14, 14]


def test_one_folder_of_clips_is_nothing_to_learn_from(sedtool, clips, output):
    said = sedtool("train", clips / "rise", *STARTER, "-o", output, code=2).err
    assert "nothing to learn: every recording has 'rise'" in said and "background" in said


def test_a_recording_and_its_copy_are_held_out_together(read_pieces, taught, tmp_path):
    for path in taught.audio.iterdir():
        (tmp_path / f"copy{path.name}").write_bytes(path.read_bytes())
    table = write_table(
        tmp_path / "a.csv", [*taught.rows, *((f"copy{name}", *rest) for name, *rest in taught.rows)]
    )
    found = read_pieces(taught.audio, tmp_path, "--reference", table, *STARTER)
    assert len(found) == 16 and len({(piece.sha256, piece.fold) for piece in found}) == 8
    assert Counter(piece.fold for piece in found) == dict.fromkeys(range(4), 4)


def test_hours_are_sampled_with_rare_labels_whole(read_pieces, tmp_path, mn04, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_FRAMES", 30_000)
    samples, rows = noise(900, level=0.001), [("a.wav", s, s + 1, "common") for s in range(2, 450, 10)]
    samples[700 * RATE : 701 * RATE] *= 100
    table = write_table(tmp_path / "a.csv", [*rows, ("a.wav", 700, 701, "rare")])
    found = read_pieces(write(tmp_path / "a.wav", samples), "--reference", table, *mn04)
    assert 28_000 < sum(len(piece.mel_power) for piece in found) <= 30_000
    rare = next(piece for piece in found if "rare" in piece.truth.labels)
    is_loud = rare.mel_power.sum(axis=1) > 100 * np.median(rare.mel_power.sum(axis=1))
    assert rare.weight == 1 and (is_loud != taught_as(rare, "rare", ("common", "rare"))).sum() <= 4
    assert sum(piece.weight * (piece.kept_s[1] - piece.kept_s[0]) for piece in found) == pytest.approx(
        900, rel=0.35
    )


def test_the_sample_does_not_depend_on_the_order_of_decoding(read_pieces, taught, monkeypatch):
    found, rng, chosen = read_pieces(*taught.given), random.Random(0), set()
    ranked = [
        (rng.random(), replace(piece, mel_power=piece.mel_power[: rng.randint(256, 500)])) for piece in found
    ]
    monkeypatch.setattr(pieces, "MOST_FRAMES", 1500)
    for _ in range(20):
        sample = pieces._Sample()
        for rank, piece in rng.sample(ranked, len(ranked)):
            sample.add(rank, 1, piece)
        chosen.add(tuple(piece.sha256 for piece in sample.pieces()))
    assert len(chosen) == 1 and 3 <= len(chosen.pop()) < 8

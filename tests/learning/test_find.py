"""Search by example, through the command line."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sedtool.annotations import Annotations
from sedtool.formats.readers.json_files import read_json_annotations
from sedtool.quality.metrics import Tally
from sedtool.records import Event
from tests.conftest import imports_torch
from tests.learning.conftest import CALL_S, STORED, SWEEPS_HZ, call, write_table
from tests.sounds import RATE, STARTER, noise, write


def write_clips(folder, kind, margin_s=0.0, count=3):
    for seed in range(count):
        samples = np.pad(call(kind, CALL_S * (0.9 + seed / 10)), round(margin_s * RATE))
        write(
            folder / f"{seed}.wav", samples + noise(1 + 2 * margin_s, 50 + seed, level=0.01)[: len(samples)]
        )
    return folder


@pytest.fixture(scope="module")
def like(tmp_path_factory):
    folder = tmp_path_factory.mktemp("like")
    for kind in ("rise", "fall"):
        write_clips(folder / kind, kind)
    return folder


@pytest.fixture
def find(sedtool):
    def run(audio, like, *options, model=STARTER):
        out = sedtool("find", audio, "--like", like, *model, "--format", "csv", *options).out
        return [
            (
                row["recording"],
                float(row["onset_s"]),
                float(row["offset_s"]),
                row["label"],
                float(row["confidence"]),
            )
            for row in csv.DictReader(io.StringIO(out))
        ]

    return run


def f1(hits, rows, iou=0.7):
    tally = Tally(iou=iou)
    for name in {row[0] for row in (*hits, *rows)}:
        found, true = ([Event(row[3], *row[1:3]) for row in some if row[0] == name] for some in (hits, rows))
        tally.add(Annotations(name, tuple(true)), found)
    return tally.overall("overlap").f1


def of(label, rows):
    return [row for row in rows if row[3] == label]


@pytest.mark.parametrize("margin_s", [0, 0.1, 1])
def test_a_folder_of_clips_finds_its_sound_with_its_edges(find, fresh, tmp_path, margin_s):
    rows = of("rise", fresh.rows)
    assert (
        f1(find(fresh.audio, write_clips(tmp_path / "rise", "rise", margin_s), "--top", len(rows)), rows) == 1
    )


def test_several_labels_get_their_own_best_hits_as_do_the_spans_of_a_reference(find, fresh, taught, like):
    for examples in (like, taught.table):
        hits = find(fresh.audio, examples, "--top", 10)
        assert len(hits) == 20 and hits == sorted(hits) and all(0 < hit[4] <= 1 for hit in hits)
        assert f1(hits, fresh.rows) == pytest.approx(2 * 20 / (20 + len(fresh.rows)))
    assert {hit[3] for hit in find(fresh.audio, like, "--label", "FALL")} == {"fall"}


def test_a_reference_means_the_recordings_beside_it_and_not_their_namesakes(find, fresh, taught, tmp_path):
    shutil.copy(fresh.audio / "101.wav", tmp_path / "0.wav")
    hits = find(tmp_path, write_table(taught.table.with_name("0.csv"), taught.rows[:5]), "--top", 2)
    assert f1(hits, [("0.wav", *row[1:]) for row in fresh.rows if row[0] == "101.wav"]) > 0.75


def test_a_clip_that_is_named_outright_gives_its_name_or_the_default_label(find, fresh, like, tmp_path):
    clip = shutil.copy(like / "rise" / "1.wav", tmp_path / "oriole.wav")
    hits = find(fresh.audio, clip, "--top", 5)
    assert f1([(*hit[:3], "rise") for hit in hits if hit[3] == "oriole"], of("rise", fresh.rows)) > 0.6
    assert find(fresh.audio, clip, "--top", 1, "--default-label", "wren")[0][3] == "wren"


def planted(path, sounds, every_s=1.0):
    samples, rows = noise(every_s * (len(sounds) + 1), 7, level=0.01), []
    for number, (label, sound) in enumerate(sounds):
        onset_s = every_s * (number + 0.5)
        samples[round(onset_s * RATE) :][: len(sound)] += sound
        rows.append((path.name, onset_s, onset_s + len(sound) / RATE, label))
    write(path, samples)
    return rows


def test_slower_faster_and_uneven_calls_still_fit(find, like, tmp_path):
    low_hz, high_hz = SWEEPS_HZ["rise"]
    uneven = low_hz + (high_hz - low_hz) * np.linspace(0, 1, round(CALL_S * RATE)) ** 1.8
    calls = [
        call("rise", CALL_S * 0.65),
        call("rise", CALL_S * 1.6),
        0.1 * np.sin(2 * np.pi * uneven.cumsum() / RATE),
    ]
    others = [("fall", call("fall")), ("stranger", call("stranger"))] * 3
    rows = planted(tmp_path / "a.wav", [*others, *(("rise", one) for one in calls)])
    assert f1(find(tmp_path / "a.wav", like / "rise", "--top", 3), of("rise", rows)) == 1


def test_sound_outside_the_labels_bands_is_ignored_and_raven_gets_the_bands(sedtool, find, like, tmp_path):
    whistled = call("rise") + 4 * np.sin(2 * np.pi * 12_000 * np.arange(round(CALL_S * RATE)) / RATE) / 10
    rows = planted(tmp_path / "a.wav", [("rise", whistled), ("fall", call("fall"))] * 3)
    assert f1(find(tmp_path / "a.wav", like / "rise", "--top", 3), of("rise", rows)) == 1
    table = sedtool("find", tmp_path / "a.wav", "--like", like / "rise", *STARTER, "--format", "raven").out
    row = next(csv.DictReader(io.StringIO(table), delimiter="\t"))
    assert 1200 < int(row["Low Freq (Hz)"]) <= 2100 and 3800 <= int(row["High Freq (Hz)"]) < 5500


def test_counter_examples_push_their_like_down(find, like, tmp_path):
    def sweep(low_hz, high_hz):
        return 0.1 * np.sin(2 * np.pi * np.linspace(low_hz, high_hz, round(CALL_S * RATE)).cumsum() / RATE)

    rows = planted(tmp_path / "a.wav", [("mimic", sweep(2250, 4250)), ("rise", sweep(1700, 3500))] * 3)
    write(tmp_path / "unlike" / "a.wav", sweep(2250, 4250) + noise(CALL_S, 1, level=0.01))
    search = tmp_path / "a.wav", like / "rise", "--top", 3
    assert f1(find(*search), of("rise", rows)) == 0
    assert f1(find(*search, "--unlike", tmp_path / "unlike"), of("rise", rows), iou=0.5) == 1


def test_hits_are_found_once_at_the_seams_and_ends_of_a_long_recording(find, like, tmp_path):
    samples, rows = noise(150, 3, level=0.01), []
    for onset_s in (0, 60.1, 120.25, 150 - CALL_S):
        samples[round(onset_s * RATE) :][: round(CALL_S * RATE)] += call("rise")
        rows.append(("a.wav", onset_s, onset_s + CALL_S, "rise"))
    hits = find(write(tmp_path / "a.wav", samples), like / "rise", "--top", 8)
    assert f1(sorted(hits, key=lambda hit: -hit[4])[:4], rows) == 1 and f1(hits, rows, iou=0.01) == 8 / 12


def test_a_second_search_needs_no_model_and_gives_the_same_bytes(sedtool, fresh, like):
    search = "find", fresh.audio, "--like", like, *STARTER
    first = sedtool(*search).out
    assert not imports_torch(*search) and not imports_torch(*search, "--top", 3, "--label", "fall")
    assert sedtool(*search).out == sedtool(*search, "--no-cache", "--threads", 2).out == first


def test_a_trained_model_lends_its_base(find, fresh, like):
    assert (
        f1(find(fresh.audio, like / "rise", "--top", 5, model=("--model", STORED)), of("rise", fresh.rows))
        > 0.6
    )


def test_real_coughs_are_found_from_five_examples(find, data, mn04, tmp_path):
    coughs = data / "annotated" / "cough"
    taught, rows = (
        [
            (name, float(on), float(off), label)
            for name, on, off, label in list(csv.reader(table, delimiter="\t"))[1:]
            if label
        ]
        for table in ((coughs / split / "labels.tsv").read_text().splitlines() for split in ("train", "tune"))
    )
    for name, *_ in (examples := taught[::15][:5]):
        shutil.copy(coughs / "train" / "audio" / name, tmp_path)
    hits = find(
        coughs / "tune" / "audio", write_table(tmp_path / "a.csv", examples), "--top", len(rows), model=mn04
    )
    assert f1(hits, rows, iou=0.5) > 0.55


def test_only_the_surroundings_of_hits_count_as_checked(sedtool, fresh, like):
    search = "find", fresh.audio, "--like", like / "rise", *STARTER, "--top", 1
    (task,) = json.loads(sedtool(*search).out)
    (hit,) = (item["value"] for item in task["predictions"][0]["result"])
    drawn = {"type": "labels", "value": {"start": 9, "end": 10, "labels": ["rise"]}}

    def checked(*tasks):
        text = json.dumps(tasks)
        return [one.checked_s for one in read_json_annotations(Path("a.json"), text, as_predictions=False)]

    near = pytest.approx((max(0, hit["start"] - 0.2), hit["end"] + 0.2))
    seen = {"prediction": task["predictions"][0] | {"id": 1}, "parent_prediction": 1}
    assert checked(task) == checked(task | {"annotations": [seen | {"result": []}]}) == [(near,)]
    assert checked(task | {"meta": {}, "annotations": [seen | {"result": [drawn]}]}) == [(near, (8.8, 10.2))]
    assert checked(task | {"predictions": [], "annotations": [{"result": []}]}) == []
    assert checked(json.loads(sedtool(*search, "--format", "jsonl").out)) == [(near,)]


def test_a_recording_that_cannot_be_read_costs_only_itself(sedtool, fresh, like, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"not audio")
    search = "--like", like, *STARTER, "--format", "csv"
    assert "no recording could be used" in sedtool("find", tmp_path, *search, code=2).err
    write(tmp_path / "silent.wav", np.zeros(RATE)), write(tmp_path / "tiny.wav", np.full(40, 0.1))
    said = sedtool("find", tmp_path, fresh.audio, *search, "--top", 5, code=1)
    assert "a.wav" in said.err and len(said.out.splitlines()) == 11 and "silent" not in said.out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wav", np.zeros(RATE), "it is silent"),
        ("a.wav", np.full(31 * RATE, 0.1), "lasts over 30 s"),
        ("a.wav", b"not audio", "the example"),
        ("a.csv", b"file,onset,offset,label\nelsewhere.wav,1,2,rise\n", "no audio for 'elsewhere.wav'"),
        ("a.csv", b"file,onset,offset,label\n100.wav,8,9,rise\n", "past the recording's end"),
        ("missing", None, "no audio found"),
    ],
    ids=range(6),
)
def test_examples_that_cannot_serve_are_explained(sedtool, fresh, tmp_path, name, content, message):
    path = tmp_path / name
    if content is not None:
        path.write_bytes(content) if isinstance(content, bytes) else write(path, content)
    assert message in sedtool("find", fresh.audio, "--like", path, *STARTER, code=2).err


def test_an_example_is_never_written_over(sedtool, fresh, taught):
    search = "find", fresh.audio, "--like", taught.table, *STARTER
    assert "one of the inputs" in sedtool(*search, "-o", taught.table, code=2).err

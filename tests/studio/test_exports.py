"""Reading Label Studio's exports. The results here have the shapes that its editor writes."""

import json
from pathlib import Path

import pytest

from sedtool.annotations import WHOLE_RECORDING
from sedtool.errors import SedtoolError
from sedtool.formats.json_stream import read_objects
from sedtool.formats.readers.json_files import read_json_annotations
from sedtool.messages import LOG
from tests.studio.conftest import real_only


def item(kind, names, start=None, id_="r", **fields):
    times = {} if start is None else {"start": start, "end": start + 1, "channel": 0}
    return {"id": id_, "from_name": kind, "type": kind, "value": times | {kind: names}, **fields}


def task(*result, meta=None, predictions=(), **fields):
    annotation = {"result": list(result), **fields}
    given = {"data": {"audio": "a.wav"}, "annotations": [annotation], "predictions": list(predictions)}
    return given | {"meta": meta or {}}


def prediction(id_, label):
    return {"id": id_, "result": [item("labels", [label], 0, f"r{id_}")]}


@pytest.fixture
def read(caplog, monkeypatch):
    monkeypatch.setattr(LOG, "handlers", [caplog.handler])

    def call(*tasks, as_predictions=False):
        return read_json_annotations(Path("export.json"), json.dumps(tasks), as_predictions=as_predictions)

    return call


def labels_of(annotations):
    return [event.label for event in annotations.events]


@pytest.mark.parametrize(
    "result",
    [
        [item("choices", ["Dog"], 1)],
        [item("taxonomy", [["Animal", "Dog"]], 1)],
        [item("labels", [], 1), item("choices", ["Dog"], 1)],
        [item("choices", ["Loud"], 1), item("labels", ["Dog"], 1), item("textarea", ["far off"], 1)],
    ],
)
def test_a_region_is_named_by_its_labels_or_else_its_choices(read, caplog, result):
    (found,) = read(task(*result))
    assert [(e.label, e.onset_s, e.offset_s) for e in found.events] == [("Dog", 1, 2)]
    assert not found.tags and not caplog.text


def test_a_region_with_no_label_is_warned_of(read, caplog):
    (found,) = read(task(item("labels", [], 1), item("labels", ["Dog"], 3, "s")))
    assert labels_of(found) == ["Dog"] and "record 1) with regions that have no label" in caplog.text


def test_ticks_are_labels_without_times(read):
    ticks = item("choices", ["Rain"]), item("taxonomy", [["Animal", "Dog"]])
    alone, beside, neither = read(task(*ticks), task(*ticks, item("labels", ["Dog"], 1)), task())
    assert (alone.tags, alone.events, alone.checked_s) == (("Rain", "Dog"), (), ())
    assert (beside.tags, labels_of(beside), beside.checked_s) == (("Rain", "Dog"), ["Dog"], WHOLE_RECORDING)
    assert (neither.tags, neither.events, neither.checked_s) == ((), (), WHOLE_RECORDING)
    assert [one.checked_s for one in read(task(*ticks), task())] == [(), ()]


def test_a_proposed_tick_goes_with_its_deleted_regions(read):
    ticks = item("choices", ["Dog", "Rain"])
    proposed = {"result": [item("labels", ["Dog"], 1), ticks]}
    assert read(task(ticks, prediction=proposed))[0].tags == ("Rain",)


def test_a_stale_annotation_is_no_reference(read, caplog):
    old = task(item("labels", ["Dog"], 1), meta={"sha256": "old", "sedtool_stale": True})
    (found,) = read(old, task(item("labels", ["Cat"], 1), meta={"sha256": "new", "duration_s": 9.5}))
    assert (labels_of(found), found.sha256, found.duration_s) == (["Cat"], "new", 9.5)
    assert "audio was replaced" in caplog.text


def test_an_export_as_predictions_never_gives_its_annotations(read, caplog):
    drawn, older, newer = item("labels", ["Drawn"], 1), prediction(1, "Older"), prediction(2, "Newer")
    tasks = [
        task(drawn, prediction=older, parent_prediction=1, predictions=[older, newer]),
        task(drawn, prediction=older, parent_prediction=2, predictions=[older, newer]),
        task(drawn, prediction=older, parent_prediction=2, predictions=[1, 2]),
        task(drawn, prediction={}, predictions=[1]),
    ]
    assert list(map(labels_of, read(*tasks, as_predictions=True))) == [["Older"], ["Newer"], ["Older"]]
    assert "(record 3) scored by another prediction" in caplog.text and "(record 4) left out" in caplog.text
    with pytest.raises(SedtoolError, match="holds no predictions"):
        read(tasks[3], as_predictions=True)


def test_corrections_are_counted_only_against_the_prediction_that_was_seen(sedtool):
    older, newer = prediction(1, "Cat"), prediction(2, "Dog")
    kept = newer["result"][0] | {"origin": "prediction"}
    tasks = [
        task(kept, prediction=older, parent_prediction=2, predictions=[older, newer]),
        task(kept, prediction=newer, parent_prediction=None),  # its parent was deleted
        task(kept, prediction=older, parent_prediction=2, predictions=[1, 2]),
        task(kept, prediction=older, parent_prediction=None),
    ]
    outcome = sedtool("evaluate", "-", "--format", "json", stdin=json.dumps(tasks).encode())
    figures = json.loads(outcome.out)
    assert figures["overall"] == {"kept": 2, "moved": 0, "relabelled": 0, "deleted": 0, "added": 0}
    assert figures["tasks"] == {"reviewed": 2, "annotated from a prediction that the export lacks": 2}
    assert "snapshot" in outcome.err


@pytest.mark.parametrize("end", [1e308, float("nan"), float("inf"), "2", None, 0.5])
def test_an_impossible_time_is_refused_with_its_place(read, end):
    region = item("labels", ["Dog"], 1)
    region["value"]["end"] = end
    with pytest.raises(SedtoolError, match=r"export.json, record 2: .* runs from 1 to"):
        read(task(), task(region))
    with pytest.raises(SedtoolError, match="record 1: it is not a detection"):
        read({"recording": "a.wav", "events": [{"label": "Dog", "onset_s": 2, "offset_s": end}]})


def test_a_name_that_is_not_utf8_reads_back(read):
    assert read({"recording": "caf\udce9.wav", "events": []})[0].recording == "caf\udce9.wav"


@pytest.mark.parametrize("size", [1, 5, 1000])
def test_json_reads_the_same_wherever_it_is_cut(size):
    plain = {"a": ['x": NaN', ": NaN", "\\udce9", "😀}"], "b": {"c": 1.5}}
    text = json.dumps([plain, {"end": float("nan"), "name": "\udce9"}]) + json.dumps(plain)
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    assert list(read_objects(pieces, "file")) == [plain, {"end": "NaN", "name": "\\udce9"}, plain]


@real_only
def test_a_snapshot_holds_the_prediction_that_a_plain_export_lacks(site, server):
    project = site.create()
    site.pipe([site.task("a.wav", "Cat")]), site.pipe([site.task("a.wav", "Dog", audio="2")])
    seen = max(site.tasks[0]["predictions"], key=lambda one: one["id"])
    accepted = {"result": seen["result"], "parent_prediction": seen["id"]}
    server.api("POST", f"tasks/{seen['task']}/annotations", accepted)
    plain = server.request("GET", f"/api/projects/{project}/export?exportType=JSON").content
    assert "snapshot" in site.sedtool("evaluate", "-", stdin=plain, code=2).err
    options = {"serialization_options": {"predictions": {"only_id": False}}}
    made = server.api("POST", f"projects/{project}/exports", options)
    whole = server.request("GET", f"/api/projects/{project}/exports/{made['id']}/download").content
    figures = json.loads(site.sedtool("evaluate", "-", "--format", "json", stdin=whole).out)
    assert figures["labels"] == {"Dog": {"kept": 1, "moved": 0, "relabelled": 0, "deleted": 0, "added": 0}}

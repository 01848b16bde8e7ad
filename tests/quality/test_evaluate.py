import json
import shutil

import pytest

from sedtool.formats.writers.table import FORMATS
from tests.conftest import SAMPLE_AUDIO, imports_torch
from tests.sounds import STARTER

HEADER = "filename\tonset\toffset\tevent_label\n"
DOG = f"{HEADER}a.wav\t1.5\t2.25\tDog\n"


@pytest.fixture
def evaluate(sedtool, tmp_path):
    """From the text of both files, to the figures or the error."""

    def call(predictions, reference, *options, code=0):
        (tmp_path / "reference").write_text(reference, encoding="utf-8", newline="")
        arguments = "-", "--reference", tmp_path / "reference", "--format", "json", *options
        outcome = sedtool("evaluate", *arguments, stdin=predictions.encode(), code=code)
        return outcome.err if code else json.loads(outcome.out) | {"stderr": outcome.err}

    return call


def table(*names):
    return HEADER + "".join(f"{name}\t{number}\t{number + 1}\tDog\n" for number, name in enumerate(names))


def annotation(*regions, **fields):
    result = [
        {"id": id_, "type": "labels", "value": {"start": start, "end": end, "labels": [label]}}
        for id_, label, start, end in regions
    ]
    return {"result": result, **fields}


def export(**annotations):
    tasks = [
        {"data": {"audio": f"/data/local-files/?d=set/{n}.wav"}, "annotations": a}
        for n, a in annotations.items()
    ]
    return json.dumps(tasks)


def test_every_format_that_detect_writes_reads_back(sedtool, tmp_path):
    audio = tmp_path / "audio"
    for name in ("=개 #1.wav", "day 1/=개 #1.wav"):
        (audio / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE_AUDIO / "reading.wav", audio / name)
    shutil.copy(SAMPLE_AUDIO / "street.ogg", audio)
    detect = "detect", audio, *STARTER, "--keep", "all"
    sedtool(*detect, "-o", reference := tmp_path / "reference.json")
    for name, form in FORMATS.items():
        for option in ["--out-dir"] if form.holds_one_recording else ["--out-dir", "-o"]:
            sedtool(*detect, "--format", name, option, found := tmp_path / (name + option))
            outcome = sedtool(
                "evaluate", found, "--reference", reference, "--collar", 1e-5, "--format", "json"
            )
            figures = json.loads(outcome.out)
            assert (figures["overall"]["event"]["f1"], figures["recordings"]["matched"]) == (1, 3), name
            assert "warning" not in outcome.err


@pytest.mark.parametrize(
    "reference",
    [
        "\ufeff2024\r\n\r\nLabel;Notes;End (s);Start (s);File name\r\n;;;;\r\n dog ;far;2,25;1,5;A.WAV\r\n",
        "a.wav,1.5,2.25,Dog",
        "file,start,end,class\rC:\\field\\a.wav,0:01.5,0:02.25,Dog\r",
        f"{HEADER}https://example.com/x/%61.wav?sig=1\t1.5\t2.25\tDog\n{HEADER}",
        export(a=[annotation(("r", "Dog", 1.5, 2.25))]),
    ],
)
def test_a_reference_reads_however_it_was_saved(evaluate, reference):
    assert evaluate(DOG, reference, "--collar", 0)["overall"]["event"]["f1"] == 1


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (DOG + "a.wav\t3\t2\tDog\n", "line 3: 'Dog' runs from 3.0 to 2.0"),
        (DOG + "a.wav\tsoon\t2\tDog\n", "line 3: the onset is 'soon'"),
        (DOG + "a.wav\t1\tinf\tDog\n", "line 3: the offset is 'inf'"),
        (DOG + "a.wav\t1\t1,234\tDog\n", "line 3: the offset 1,234 could be read in two ways"),
        (DOG + "a.wav\t1\t\tDog\n", "line 3: it has no offset"),
        (DOG + "a.wav\t1\t1e308\tDog\n", "line 3: 'Dog' runs from 1.0 to 1e+308"),
        (DOG + '"a.wav\t1\t2\tDog\na.wav\t3\t4\tDog\n', "line 3: a quote"),
        ("Dear diary", "holds no events"),
        ("", "names no recordings"),
        ('[{"data": {"audio": "a.wav"', "not whole JSON"),
        ('[{"audio": "a.wav", "label": []}]', "not JSON-MIN"),
        (export(a=[annotation(was_cancelled=True)]), "skipped"),
        (table("b.wav"), "no recording is in the reference"),
        (table("x/a.wav", "y/a.wav"), "'a.wav' could be 'x/a.wav' or 'y/a.wav'"),
    ],
)
def test_a_bad_reference_is_refused_with_its_cause(evaluate, reference, message):
    assert message in evaluate(DOG, reference, code=2)


def test_overlap_takes_half_of_the_union_unless_told_otherwise(evaluate, sedtool, tmp_path):
    truth = HEADER + "a.wav\t0.1\t0.5\tDog\na.wav\t10\t20\tDog\na.wav\t30\t31\tCat\n"
    found = HEADER + "a.wav\t0.1\t0.3\tDog\na.wav\t13\t17\tDog\na.wav\t30\t31\tDog\n"
    for options, iou, hits in [((), 0.5, 1), (("--iou", 0.4), 0.4, 2), (("--iou", 0.51), 0.51, 0)]:
        figures = evaluate(found, truth, *options)
        assert (figures["iou"], figures["overall"]["overlap"]["f1"]) == (iou, pytest.approx(hits / 3))
        assert [figures["labels"][label]["overlap"]["hits"] for label in ("Dog", "Cat")] == [hits, 0]
    table = sedtool(
        "evaluate", "-", "--reference", tmp_path / "reference", "--iou", 0.4, stdin=found.encode()
    )
    header, overall, *_ = (line.split() for line in table.out.splitlines())
    assert (header[-4:], overall[-3:]) == (["overlap", "P", "R", "F1"], ["0.667"] * 3)
    for iou in (0, 50, "nan"):
        assert "--iou is" in evaluate(found, truth, "--iou", iou, code=2)


def test_overlap_finds_no_false_alarm_where_the_reference_cannot_tell(score):
    unsure = "Audiofilename,Starttime,Endtime,Dog\na.wav,1,2.5,POS\na.wav,60,70,UNK\n"
    assert score(unsure, name="a.csv").overlap == (1, 1, 1)
    assert score(unsure.replace("UNK", "NEG"), name="a.csv").overlap == (1, 2, 1)
    assert score("filename\tevent_labels\na.wav\tDog\n").overlap == (0, 0, 0)


def test_recordings_on_one_side_only_are_reported(evaluate):
    figures = evaluate(table("a.wav", "day1/b.wav"), table("/rec/a.wav", "/rec/day2/b.wav"))
    sides = {"matched": 1, "only_in_reference": ["/rec/day2/b.wav"], "only_in_predictions": ["day1/b.wav"]}
    assert figures["recordings"] == sides
    assert "day1/b.wav" in figures["stderr"] and "day2/b.wav" in figures["stderr"]
    assert (figures["overall"]["event"]["precision"], figures["overall"]["event"]["recall"]) == (1, 0.5)


def test_recordings_that_all_moved_still_match_with_a_warning(evaluate):
    figures = evaluate(table("/here/x/a.wav", "/here/y/a.wav"), table("s3://b/c/x/a.wav", "s3://b/c/y/a.wav"))
    assert figures["overall"]["event"]["f1"] == 1
    assert "the folders differ" in figures["stderr"]


def test_an_export_gives_each_finished_tasks_truest_annotation(evaluate):
    right, wrong = ("r", "Dog", 0, 1), ("r", "Cat", 5, 6)
    reference = export(
        a=[annotation(right, ground_truth=True), annotation(wrong), annotation(wrong, was_cancelled=True)],
        b=[annotation(wrong, was_cancelled=True)],
        c=[],
    )
    figures = evaluate(table("a.wav", "b.wav", "c.wav"), reference)
    assert figures["overall"]["event"]["f1"] == 1
    assert figures["recordings"]["only_in_predictions"] == ["b.wav", "c.wav"]


def test_labels_that_the_reference_never_uses_count_unless_left_out(evaluate):
    found = DOG + "a.wav\t1\t2\tAnimal\n"
    assert evaluate(found, DOG)["overall"]["label"]["precision"] == 0.5
    assert evaluate(found, DOG, "--known-labels")["overall"]["label"]["precision"] == 1


def test_a_real_export_shows_what_the_annotator_did(sedtool, data):
    path = data / "label-studio" / "export.json"
    figures = json.loads(sedtool("evaluate", path, "--format", "json").out)
    assert figures["overall"] == {"kept": 3, "moved": 1, "relabelled": 1, "deleted": 1, "added": 1}
    assert figures["tasks"] == {"reviewed": 2, "skipped": 1}
    assert figures["moved_by_s"]["onset"]["median"] == pytest.approx(0.1519, abs=1e-4)
    assert figures["relabellings"] == [{"from": "Speech", "to": "Male speech, man speaking", "count": 1}]
    assert sedtool("evaluate", path).out.splitlines()[1].split() == ["overall", "3", "1", "1", "1", "1"]


def test_a_region_that_was_only_selected_is_kept(sedtool):
    done = annotation(("r", "Dog", 0, 1), prediction=annotation(("r", "Dog", 0, 1)))
    done["result"][0]["origin"] = "prediction-changed"
    figures = json.loads(sedtool("evaluate", "-", "--format", "json", stdin=export(a=[done]).encode()).out)
    assert figures["overall"] == {"kept": 1, "moved": 0, "relabelled": 0, "deleted": 0, "added": 0}


def test_a_table_by_itself_asks_for_a_reference_and_no_model_loads(sedtool):
    labels = SAMPLE_AUDIO / "labels.tsv"
    assert "--reference" in sedtool("evaluate", labels, code=2).err
    assert not imports_torch("evaluate", labels, "--reference", labels)

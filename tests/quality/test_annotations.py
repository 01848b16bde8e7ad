"""What a reference leaves unsaid is not scored, and its times must fit its recordings."""

import csv
import hashlib
import io
import json

import numpy as np
import pytest

from tests.conftest import SAMPLE_AUDIO
from tests.quality.conftest import CASES, TWO_DOGS
from tests.sounds import RATE, STARTER, write

SEQUENCE = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tAnnotation\n"
FEW_SHOT = "Audiofilename,Starttime,Endtime,"


def table(*rows):
    return "file,start,end,label\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def json_lines(**recordings):
    """From each recording's duration and onsets, for dogs of one second."""
    return "\n".join(
        json.dumps(
            {
                "recording": f"{name}.wav",
                "duration_s": duration_s,
                "events": [{"label": "Dog", "onset_s": on, "offset_s": on + 1} for on in onsets],
            }
        )
        for name, (duration_s, *onsets) in recordings.items()
    )


def sequence(*rows):
    return SEQUENCE + "".join(
        f"{n}\tSpectrogram 1\t{on}\t{on + 1}\t{name}.wav\tDog\n" for n, name, on in rows
    )


def test_an_unsure_span_is_neither_hit_nor_false_alarm(score):
    reference = FEW_SHOT + "Dog,Cat\na.wav,1,2,POS,NEG\na.wav,8.2,8.8,UNK,UNK\na.wav,20.4,20.5,UNK,NEG\n"
    found = [
        ("a.wav", 1, 2, "Dog"),
        ("a.wav", 8.1, 8.9, "Dog"),
        ("a.wav", 20.3, 20.6, "Dog"),
        ("a.wav", 8.2, 8.5, "Cat"),
    ]
    scored = score(reference, predictions=table(*found))
    assert scored.label == scored.segment == scored.event == (1, 1, 1)
    scored = score(reference, predictions=table(*found, ("a.wav", 5, 12, "Cat")))
    assert (scored.label, scored.segment, scored.event) == ((1, 2, 1), (1, 7, 1), (1, 2, 1))


def test_a_hit_inside_an_unsure_span_still_counts(score):
    assert score(FEW_SHOT + "Dog\na.wav,0,70,UNK\na.wav,1,2,POS\n").event == (1, 1, 1)


def test_a_class_may_have_a_name_that_could_head_a_column_of_labels(score):
    assert score(FEW_SHOT + "Call,Dog\na.wav,1,2,NEG,POS\n").event == (1, 2, 1)


def test_the_few_shot_query_takes_the_default_label(score):
    reference = FEW_SHOT + "Q\na.wav,1,2,POS\na.wav,65,66.5,UNK\n"
    unlabelled = "Audiofilename,Starttime,Endtime\na.wav,1,2\na.wav,65,66\n"
    assert score(reference, "--default-label", "Dog", predictions=unlabelled).event == (1, 1, 1)


@pytest.mark.parametrize("header", ["", "filename\tevent_labels\n"])
def test_weak_labels_count_only_at_the_label_level(score, header):
    found = TWO_DOGS + "a.wav\t3\t4\tCat\nb.wav\t3\t4\tBaby cry, infant cry\n"
    scored = score(header + "a.wav\tDog,Speech\nb.wav\tBaby cry, infant cry\n", predictions=found)
    assert (scored.label, scored.segment, scored.event) == ((2, 3, 3), (0, 0, 0), (0, 0, 0))


def test_a_table_with_only_names_says_that_there_are_no_events(score):
    assert score("a.wav\t\t\t\n").event == (0, 2, 0)


def test_numbers_beside_weak_labels_may_be_times_until_the_user_says_not(score):
    reference = "filename,fold,category\na.wav,3,Dog\n"
    assert "--column onset=" in score(reference, code=2).err
    assert score(reference, "--column", "onset=").label == (1, 1, 1)


def test_one_label_without_times_leaves_the_others_scored(score):
    scored = score(table(("a.wav", "", "", "Dog")), predictions=TWO_DOGS + "a.wav\t3\t4\tCat\n")
    assert (scored.label, scored.event) == ((1, 2, 1), (0, 1, 0))


def test_time_outside_a_textgrid_is_not_scored(score):
    found = TWO_DOGS + "a.wav\t3\t4\tDog\na.wav\t30\t31\tCat\n"
    scored = score(CASES / "praat-textgrid/utf8", predictions=found)
    assert (scored.label, scored.segment, scored.event) == ((1, 1, 1), (1, 2, 2), (1, 2, 2))
    assert "left out 2 predicted events" in scored.err


def test_a_name_matches_as_label_studio_alters_it(score):
    case = CASES / "ls-upload-names"
    assert score(case / "export.json", predictions=case / "pred.tsv").event == (3, 3, 3)
    assert (
        "no recording"
        in score(table(("a+1.wav", 1, 2, "Dog")), predictions=table(("a(1).wav", 1, 2, "Dog")), code=2).err
    )


def test_joined_raven_tables_are_no_sequence(score):
    found = table(("a.wav", 1, 2, "Dog"), ("b.wav", 3, 4, "Dog"))
    assert score(sequence((1, "a", 1), (1, "b", 3)), predictions=found).event == (2, 2, 2)


@pytest.mark.parametrize("command", ["tune", "audit", "robustness"])
def test_a_time_past_a_recordings_end_stops_each_command(sedtool, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "true.csv").write_text(table(("street.ogg", 1, 900, "Siren"), ("radio.mp3", 1, 2, "Speech")))
    options = ("--kind", "gain", "--gain", "-1") if command == "robustness" else ()
    err = sedtool(command, SAMPLE_AUDIO, "--reference", "true.csv", *STARTER, *options, code=2).err
    assert "street.ogg: 'Siren' runs from 1 to 900 s, past the recording's end" in err


def audit(sedtool, audio, reference, *options):
    outcome = sedtool(
        "audit", audio, "--reference", "-", *STARTER, "--runs", 1, *options, stdin=reference.encode()
    )
    return list(csv.DictReader(io.StringIO(outcome.out)))


def test_the_recordings_at_hand_place_a_raven_sequence(sedtool, tmp_path):
    for name, length_s in (("a", 3), ("b", 2), ("c", 3)):
        write(tmp_path / f"{name}.wav", np.zeros(length_s * RATE))
    rows = audit(sedtool, tmp_path, sequence((1, "a", 1), (2, "c", 7.25)))
    spans = sorted((row["recording"], row["onset_s"], row["offset_s"]) for row in rows)
    assert spans == [("a.wav", "1.0", "2.0"), ("c.wav", "2.25", "3.0")]


def test_audit_respects_unsure_spans_and_weak_labels(sedtool):
    def findings(reference):
        rows = audit(
            sedtool,
            SAMPLE_AUDIO / "street.ogg",
            reference,
            "--label=Speech",
            "--label=Siren",
            "--label=Glass",
        )
        return {(row["label"], row["finding"]) for row in rows}

    assert ("Speech", "unlabelled") in findings(FEW_SHOT + "Speech\nstreet.ogg,0,0.1,UNK\n")
    assert ("Speech", "unlabelled") not in findings(FEW_SHOT + "Speech\nstreet.ogg,0,12,UNK\n")
    assert findings("street.ogg\tSiren,Glass\n") == {("Glass", "unsupported")}
    assert findings("street.ogg\tSiren\n") == {("Speech", "unlabelled")}


def test_tune_and_the_sweep_take_weak_labels_at_the_label_level(sedtool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weak.csv").write_text("Datei;Art\nstreet.ogg;Alarm\nreading.wav;Talk\n")
    (tmp_path / "map.csv").write_text("Quelle,Ziel\nSiren,Alarm\nSpeech,Talk\n")
    choices = [
        f"--column={choice}" for choice in ("recording=Datei", "label=Art", "model=Quelle", "project=Ziel")
    ]
    given = SAMPLE_AUDIO, "--reference", "weak.csv", "--labels", "map.csv", *choices, *STARTER
    assert "label F1 0.800 before" in sedtool("tune", *given).err
    assert "give --metric label" in sedtool("tune", *given, "--metric", "event", code=2).err
    sedtool("robustness", *given, "--kind", "gain", "--gain", "-1", "--json", "figures.json")
    clean = json.loads((tmp_path / "figures.json").read_text())["clean"]
    assert (clean["labels_kept"], clean["invented"]) == (2, {"Talk": 1})


@pytest.mark.parametrize("name", ["choices.json", "taxonomy.json"])
def test_regions_named_by_choices_or_taxonomy_are_events(score, name):
    case = CASES / "ls-per-region-choices"
    assert score(case / name, predictions=case / "pred.tsv").event == (2, 2, 2)


def test_ticked_choices_count_at_the_label_level(score):
    case = CASES / "ls-clip-choices"
    scored = score(case / "export.json", predictions=case / "pred.tsv")
    assert (scored.label, scored.event) == ((1, 1, 1), (0, 0, 0))


@pytest.mark.parametrize("timed_side", ["predictions", "reference"])
def test_a_time_a_little_past_the_end_is_clipped_and_more_is_refused(score, timed_side):
    def scored(offset_s, code=0):
        sides = json_lines(a=(10, 9)), table(("a.wav", 9, offset_s, "Dog"))
        found, true = sides if timed_side == "predictions" else reversed(sides)
        return score(true, "--collar", 0, predictions=found, code=code)

    assert scored(10.4).event == scored(10.4).segment == (1, 1, 1)
    assert "past the recording's end at 10 s" in scored(10.6, code=2).err


def test_the_other_sides_durations_place_a_raven_sequence(score):
    reference = CASES / "raven-sequence-no-offset/ref.txt"
    assert score(reference, predictions=json_lines(a=(60, 1), b=(60, 3))).event == (2, 2, 2)
    assert score(json_lines(a=(60, 1), b=(60, 3)), predictions=reference).event == (2, 2, 2)
    # Times that cannot run on lie within their own recordings.
    assert score(reference, predictions=json_lines(a=(90, 1), b=(90, 63))).event == (2, 2, 2)
    # A short recording with no selections may or may not have been in the sequence.
    unclear = json_lines(a=(60, 1), ab=(2,), b=(60, 3))
    assert "File Offset (s)" in score(reference, predictions=unclear, code=2).err


def uploads(key, *tasks):
    """Tasks that are all called REC001.wav, each from its SHA-256, label and onset."""
    return json.dumps(
        [
            {
                "data": {"audio": f"/data/upload/1/0a1b2c3{number}-REC001.wav"},
                "meta": {"sha256": sha256},
                key: [
                    {"result": [{"type": "labels", "value": {"start": on, "end": on + 1, "labels": [label]}}]}
                ],
            }
            for number, (sha256, label, on) in enumerate(tasks)
        ]
    )


def test_recordings_with_one_name_are_told_apart_by_their_sha256(score):
    first, second, third = (("abc"[n] * 64, "Dog", 2 * n) for n in range(3))
    reference = uploads("annotations", first, second)
    assert score(reference, predictions=uploads("predictions", second, first)).event == (2, 2, 2)
    replaced = score(reference, predictions=uploads("predictions", third, first))
    assert replaced.event == (1, 1, 2) and "is not what was labelled" in replaced.err
    assert "SHA-256" in score(reference, predictions=table(("REC001.wav", 0, 1, "Dog")), code=2).err


def test_the_recordings_at_hand_are_told_apart_by_their_sha256(sedtool, tmp_path):
    tasks = []
    for number, card in enumerate(("card1", "card2")):
        (tmp_path / card).mkdir()
        path = write(tmp_path / card / "REC001.wav", np.zeros((4 + number) * RATE))
        tasks.append((hashlib.sha256(path.read_bytes()).hexdigest(), "Glass", number))
    rows = audit(sedtool, tmp_path, uploads("annotations", *reversed(tasks)))
    spans = sorted((row["recording"], row["onset_s"]) for row in rows)
    assert spans == [("card1/REC001.wav", "0.0"), ("card2/REC001.wav", "1.0")]

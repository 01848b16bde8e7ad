"""What a reference leaves unsaid is not scored, and its times must fit its recordings."""

import csv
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


def test_the_few_shot_query_takes_the_default_label(score):
    reference = FEW_SHOT + "Q\na.wav,1,2,POS\na.wav,65,66.5,UNK\n"
    unlabelled = "Audiofilename,Starttime,Endtime\na.wav,1,2\na.wav,65,66\n"
    assert score(reference, "--default-label", "Dog", predictions=unlabelled).event == (1, 1, 1)


@pytest.mark.parametrize("header", ["", "filename\tevent_labels\n"])
def test_weak_labels_count_only_at_the_label_level(score, header):
    found = TWO_DOGS + "a.wav\t3\t4\tCat\nb.wav\t3\t4\tBaby cry, infant cry\n"
    scored = score(header + "a.wav\tDog,Speech\nb.wav\tBaby cry, infant cry\n", predictions=found)
    assert (scored.label, scored.segment, scored.event) == ((2, 3, 3), (0, 0, 0), (0, 0, 0))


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

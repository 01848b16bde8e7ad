"""The detect command's options, inputs and formats, and the Python interface to the same."""

import csv
import io
import json
import ntpath
import os
import shutil
from dataclasses import asdict
from types import SimpleNamespace
from urllib.parse import unquote_to_bytes

import numpy as np
import pytest

import sedtool as package
from sedtool.audio import find
from sedtool.cli.main import COMMANDS
from tests.conftest import SAMPLE_AUDIO, imports_torch
from tests.sounds import RATE, STARTER, noise, records, tone, write

EVERYTHING = ("--threshold", 0, "--plain", "--label", "Baby cry, infant cry", "--label", "dog")
ODD_NAMES = ["-dash.wav", "=1+1.wav", "a #&+%.WAV", 'new\nline\t"x".wav', "개 짖는 소리.wav"]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "in" / "a" / "x.wav", tone(1.5))
    write(tmp_path / "in" / "b" / "x.flac", noise(2.25, rate=8000), 8000)
    return tmp_path / "in"


@pytest.fixture
def odd(tmp_path):
    for name in ODD_NAMES:
        write(tmp_path / "odd" / name, tone(1))
    return tmp_path / "odd"


@pytest.fixture
def names(sedtool):
    def run(*arguments, **options):
        outcome = sedtool("detect", *STARTER, "--format", "jsonl", *arguments, **options)
        return [record["recording"] for record in records(outcome)]

    return run


def test_tasks_are_what_label_studio_needs(sedtool):
    outcome = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--audio-root", SAMPLE_AUDIO.parent)
    assert len(outcome.err.splitlines()) == 1
    tasks = json.loads(outcome.out)
    files = sorted(path.name for path in SAMPLE_AUDIO.iterdir() if path.suffix not in (".tsv", ".md"))
    assert [task["data"]["audio"] for task in tasks] == [
        f"/data/local-files/?d=sample_audio/{f}" for f in files
    ]
    for task in tasks:
        (prediction,) = task["predictions"]
        regions = prediction["result"]
        assert (
            0
            < len(regions)
            == len({r["id"] for r in regions})
            == len({r["value"]["labels"][0] for r in regions})
        )
        for region in regions:
            assert (region["from_name"], region["to_name"], region["type"]) == ("label", "audio", "labels")
            assert 0 <= region["value"]["start"] < region["value"]["end"] <= task["meta"]["duration_s"]
            assert 0 < region["score"] <= prediction["score"] <= 1


def test_the_bytes_do_not_depend_on_how_the_work_is_split(sedtool):
    common = ("detect", *STARTER, "--no-cache", "--keep", "all")
    files = sorted(SAMPLE_AUDIO.glob("*.[fmow]*[c3gva]"), reverse=True)
    split = sedtool(*common, *files, "--threads", 3, "--batch-size", 1).out
    assert sedtool(*common, *reversed(files)).out == split


def test_a_recording_with_no_events_is_still_there(sedtool, tmp_path):
    write(tmp_path / "quiet.wav", np.zeros(RATE))
    (task,) = json.loads(sedtool("detect", tmp_path, *STARTER).out)
    assert task["predictions"][0]["result"] == []
    assert sedtool("detect", tmp_path, *STARTER, "--format", "dcase").out.endswith("\nquiet.wav\t\t\t\n")
    assert sedtool("detect", tmp_path, *STARTER, "--format", "csv").out.endswith("\nquiet.wav,,,,\n")


def test_the_model_version_follows_weights_and_settings_but_not_speed(sedtool, folder, tmp_path):
    def version(*arguments):
        return records(sedtool("detect", folder, *STARTER, "--format", "jsonl", *arguments))[0][
            "model_version"
        ]

    from sedtool.models.catalogue import MODELS

    weights = bytearray(MODELS["starter"].weights.read_bytes())
    weights[-4] ^= 1
    (tmp_path / "other").write_bytes(weights)
    changes = [("--threshold", 0.123), ("--keep", "top"), ("--plain",), ("--label", "Dog"), ("--channel", 1)]
    versions = [version(*change) for change in [(), *changes, ("--checkpoint", tmp_path / "other")]]
    assert len(set(versions)) == len(versions)
    assert version("--threads", 1, "--batch-size", 2, "--no-cache") == versions[0]
    assert version("--label", "dog", "--label", "CAT") == version("--label", "Cat", "--label", "Dog")


def test_tables_follow_their_conventions(sedtool, folder):
    def table(name, path=folder):
        text = sedtool("detect", path, *STARTER, *EVERYTHING, "--format", name).out
        return list(csv.reader(io.StringIO(text), delimiter="," if name == "csv" else "\t"))

    assert table("dcase")[:2] == [
        ["filename", "onset", "offset", "event_label"],
        ["a/x.wav", "0.000000", "1.500000", "Baby cry, infant cry"],
    ]
    assert table("csv")[4][:4] == ["b/x.flac", "Dog", "0.000000", "2.250000"]
    assert table("audacity", folder / "a")[1] == ["0.000000", "1.500000", "Dog"]
    header, *rows = table("raven")
    assert header[3:9] == [
        *(
            "Begin Time (s)",
            "End Time (s)",
            "Low Freq (Hz)",
            "High Freq (Hz)",
            "Begin Path",
            "File Offset (s)",
        )
    ]
    path = str(folder / "b" / "x.flac")
    assert rows[3][:10] == [
        "4",
        "Spectrogram 1",
        "1",
        "1.500000",
        "3.750000",
        "0",
        "4000",
        path,
        "0.000000",
        "Dog",
    ]


@pytest.mark.parametrize(
    ("name", "start"),
    [("out.CSV", "recording,"), ("out.tsv", "filename\t"), ("x.selections.txt", "Selection\t"), ("out", "[")],
)
def test_the_output_files_suffix_chooses_the_format(sedtool, folder, tmp_path, name, start):
    assert sedtool("detect", folder, *STARTER, "-o", tmp_path / name).out == ""
    assert (tmp_path / name).read_text().startswith(start)


def test_a_recording_is_never_overwritten(sedtool, folder):
    path = (folder / "a" / "x.wav").rename(folder / "take1")
    assert "is one of the inputs" in sedtool("detect", path, *STARTER, "-o", path, code=2).err


def test_odd_names_stay_text(sedtool, odd):
    def run(name):
        return sedtool("detect", odd, *STARTER, *EVERYTHING, "--format", name).out

    cells = [row[0] for row in csv.reader(io.StringIO(run("csv")))][1::2]
    assert cells == ["'-dash.wav", "'=1+1.wav", *ODD_NAMES[2:]]
    for name, columns in (("dcase", 4), ("raven", 11)):
        assert [line.count("\t") + 1 for line in run(name).splitlines()] == [columns] * 11


@pytest.mark.parametrize("name", ["csv", "dcase", "raven", "audacity"])
def test_no_table_holds_a_live_formula(sedtool, tmp_path, name):
    (tmp_path / "map.csv").write_text("Dog,=cmd()\n")
    options = "--labels", tmp_path / "map.csv", "--threshold", 0, "--plain", "--format", name
    text = sedtool("detect", write(tmp_path / "@x.wav", tone(1)), *STARTER, *options).out
    cells = text.replace("\t", "\n").replace(",", "\n").splitlines()
    assert "'=cmd()" in cells and not any(cell.startswith(("=", "@")) for cell in cells)


def test_urls_are_quoted_once_and_follow_the_servers_root(sedtool, odd, monkeypatch):
    shutil.copy(odd / ODD_NAMES[0], odd / os.fsdecode(b"latin-\xe9.wav"))

    def urls(*arguments):
        return [
            task["data"]["audio"] for task in json.loads(sedtool("detect", odd, *STARTER, *arguments).out)
        ]

    paths = [unquote_to_bytes(url.removeprefix("/data/local-files/?d=")) for url in urls()]
    assert all(os.path.isfile(b"/" + path) for path in paths)
    monkeypatch.setenv("LOCAL_FILES_DOCUMENT_ROOT", str(odd.parent))
    assert urls()[2] == "/data/local-files/?d=odd/a%20%23%26%2B%25.WAV"
    assert urls("--url-prefix", "https://example.org/set")[0] == "https://example.org/set/-dash.wav"
    monkeypatch.setenv("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", str(odd / "elsewhere"))
    assert "outside the audio root" in sedtool("detect", odd, *STARTER, code=2).err


def test_discovery_skips_hidden_files_survives_loops_and_counts_a_file_once(names, folder):
    write(folder / ".Trashes" / "old.wav", tone(1))
    (folder / "a" / "._x.wav").write_bytes(b"resource fork")
    (folder / "notes.txt").write_text("not audio")
    (folder / "a" / "loop").symlink_to(folder)
    (folder / "0-link").symlink_to(folder / "b")
    (folder / "twin.wav").symlink_to(folder / "a" / "x.wav")
    assert names(folder, folder / "a" / ".." / "a" / "x.wav", folder / "b") == ["a/x.wav", "b/x.flac"]


def test_lists_of_files(names, odd, monkeypatch):
    monkeypatch.chdir(odd)
    assert names("--files-from", "-", stdin="\0".join(ODD_NAMES).encode()) == ODD_NAMES
    (odd / "list.txt").write_bytes(f'\ufeff{ODD_NAMES[4]}\r\n\r\n"{ODD_NAMES[2]}" \r\n'.encode())
    assert names("--files-from", "list.txt", "--", "-dash.wav") == ODD_NAMES[::2]


def test_wildcards_that_the_shell_left_are_expanded(names, sedtool, folder):
    folder = folder.rename(folder.with_name("take [1]"))
    assert names(folder / "?" / "*.wav", folder / "b" / "*.flac") == ["a/x.wav", "b/x.flac"]
    assert "*.mp3 (No such file" in sedtool("detect", folder / "*.mp3", code=2).err


def test_names_on_windows(monkeypatch):
    monkeypatch.setattr(find, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert find.namer([r"C:\rec\a", r"c:\Rec\b"])(r"c:\Rec\b\x.wav") == "b/x.wav"
    name_of = find.namer([r"C:\rec", r"D:\rec", r"\\nas\field"])
    paths = r"C:\rec\x.wav", r"D:\rec\x.wav", r"\\nas\field\x.wav"
    assert list(map(name_of, paths)) == ["C/rec/x.wav", "D/rec/x.wav", "nas/field/x.wav"]


def test_recordings_that_a_search_passes_over_are_named(sedtool, folder):
    (folder / "night.wac").write_bytes(b"WAac" + bytes(60))
    shutil.copy(folder / "a" / "x.wav", folder / "card.W4V")
    shutil.copy(folder / "a" / "x.wav", folder / "REC0001")
    (folder / "CONFIG.DAT").write_text("gain=3")
    warning, summary = sedtool("detect", folder, *STARTER).err.splitlines()
    assert all(word in warning for word in ("3 recordings", "convert", "night.wac", "card.W4V", "REC0001"))
    assert "in 2 recordings" in summary


def test_a_missing_path_fails_alone(names, folder):
    assert names(folder, folder.parent / "typo.wav", code=1) == ["a/x.wav", "b/x.flac"]


def test_no_audio_is_an_error_that_says_where_it_looked(sedtool, tmp_path):
    assert f"no audio found in {tmp_path}" in sedtool("detect", tmp_path, code=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--label", "Spech"), "nearest is 'Speech'"),
        (("--exclude", "rooster"), "nearest is 'Chicken, rooster'"),
        (("--label", "Dog", "--exclude", "DOG"), "every label is excluded"),
        (("--threshold", "10"), "from 0 to 1"),
        (("--threshold", "nan"), "from 0 to 1"),
        (("--merge-gap", "-1"), "0 or more"),
        (("--threads", "0"), "from 1"),
        (("--model", "yamnet"), "choose from panns"),
        (("--format", "xml"), "choose from label-studio"),
        (("--format", "audacity"), "--out-dir"),
        (("-o", "a/x.wav"), "named like a recording"),
        (("-o", "a/x.wav/tasks.json"), "cannot write"),
    ],
)
def test_options_are_checked_before_a_model_is_fetched(sedtool, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    outcome = sedtool("detect", ".", *arguments, code=2)
    assert message in outcome.err and not outcome.out


def test_help_and_usage_errors_never_import_torch(folder):
    assert not imports_torch("--help")
    assert not imports_torch("detect", folder, "--label", "Spech", code=2)
    assert imports_torch("detect", folder, *STARTER)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_an_example(sedtool, command):
    assert f"sedtool {command}" in sedtool(command, "--help").out.partition("Example")[2]


def test_labels_searches_in_any_case(sedtool):
    assert len(sedtool("labels").out.splitlines()) == 527
    assert "Church bell" in sedtool("labels", "BELL").out.splitlines()
    assert "'Dog'" in sedtool("labels", "dogg", code=2).err


def test_python_gives_the_commands_results(sedtool, tmp_path):
    options = ("--keep", "all", "--exclude", "music", "--merge-gap", 1, "--save-scores", tmp_path)
    expected = records(sedtool("detect", SAMPLE_AUDIO, *STARTER, "--format", "jsonl", *options))
    found = package.detect(
        SAMPLE_AUDIO,
        model="starter",
        keep="all",
        exclude="music",
        merge_gap_s=1,
        with_scores=True,
        cache=False,
    )
    for detection, record in zip(found, expected, strict=True):
        assert json.loads(json.dumps(list(map(asdict, detection.events)))) == record["events"]
        assert detection.model_version == record["model_version"]
        saved = np.load(tmp_path / f"{record['recording']}.npz")
        np.testing.assert_array_equal(saved["scores"], detection.scores.values)
        assert (tuple(saved["labels"]), saved["step_s"]) == (detection.scores.labels, detection.scores.step_s)


def test_python_never_hides_a_failure_or_loses_the_rest(folder):
    (folder / "bad.wav").touch()
    with pytest.raises(package.RecordingsFailed, match="is empty") as raised:
        package.detect([folder], model="starter")
    failures = []
    assert package.detect(str(folder), model="starter", on_failure=failures.append) == raised.value.detections
    assert len(raised.value.detections) == 2 and failures == raised.value.failures


def test_a_detector_serves_again_after_a_stream_is_dropped(folder):
    with package.Detector(model="starter", cache=False) as detector:
        first = next(detector.stream(folder))
        assert next(detector.stream(folder / "a")).events == first.events

"""What needs no server: `config`, `--tags`, reading tasks, and the checks before a push."""

import json
import ntpath
import os
import socket
from pathlib import PureWindowsPath
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import pytest
from label_studio_sdk.label_interface import LabelInterface

from sedtool import audioset
from sedtool.formats.audio_urls import AudioUrls
from sedtool.records import Recording
from tests.conftest import SAMPLE_AUDIO, imports_torch
from tests.studio.conftest import STARTER, labels_in, regions

TASKS = [
    {"data": {"audio": "a.wav"}, "predictions": [{"result": regions(*labels)}]}
    for labels in (["개", 'a <b> & "c"'], [], ["Baby cry, infant cry", "개"])
]


def test_the_waveform_comes_first_and_every_colour_is_readable(sedtool):
    config = sedtool("config").out
    view = fromstring(config)
    tags = [one.tag for one in view.iter() if one.get("name")]
    assert tags == ["Audio", "Filter", "Labels"] and "overflow" in view.find(".//Labels/..").get("style")
    assert labels_in(config) == list(audioset.LABELS)
    colours = [label.get("background") for label in view.iter("Label")]
    assert len(set(colours[:50])) == 50
    for colour in colours:  # WCAG's contrast with white text
        parts = [byte / 255 for byte in bytes.fromhex(colour[1:])]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        assert 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05) >= 4.5
    assert not imports_torch("config")


def test_a_label_map_gives_the_projects_labels(sedtool, tmp_path):
    (path := tmp_path / "map.csv").write_text("Dog,동물\nCat,동물\nSpeech,R&D <talk>\n", encoding="utf-8")
    assert labels_in(sedtool("config", "--labels", path).out) == ["동물", "R&D <talk>"]
    path.write_text("Dog,$audio\n")
    assert "rename it" in sedtool("config", "--labels", path, code=2).err


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TASKS),
        "\ufeff" + json.dumps(TASKS, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n".join(map(json.dumps, TASKS)),
        "".join(json.dumps([task]) for task in TASKS) + "[]",
    ],
    ids=["array", "from Windows", "lines", "joined"],
)
@pytest.mark.parametrize("read_bytes", [1, 7, 1 << 20])
def test_tasks_read_alike_however_they_are_saved_or_split(sedtool, monkeypatch, text, read_bytes):
    monkeypatch.setattr("sedtool.studio.task_files._READ_BYTES", read_bytes)
    config = sedtool("config", "-", stdin=text.encode()).out
    assert labels_in(config) == ["Baby cry, infant cry", 'a <b> & "c"', "개"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"", "is empty"),
        (b"[]", "no labels"),
        (b"recording,label\n", "stdin is not whole JSON"),
        (json.dumps(TASKS[0]).encode() + b'{"data": oops}', "after record 1, is not whole JSON"),
        (json.dumps(TASKS).encode()[:-1], "cut short"),
        (json.dumps(TASKS).encode("utf-16"), "save it as UTF-8"),
        (b'{"recording": "a.wav"}', 'task 1: it has no "data"'),
        (b'{"data": {"audio": "a"}, "annotations": [{}]}', "annotations"),
        (b'{"a":' * 100_000, "too deep"),
    ],
    ids=range(9),
)
def test_what_is_not_tasks_is_explained(sedtool, given, message):
    assert message in sedtool("config", "-", stdin=given, code=2).err


def test_tags_are_valid_for_the_config_and_make_another_version(sedtool, tmp_path):
    detect = "detect", SAMPLE_AUDIO / "street.ogg", *STARTER
    plain, tagged = (
        json.loads(sedtool(*detect, *extra).out)[0]["predictions"][0] for extra in ([], ["--tags"])
    )
    *same, choices = tagged["result"]
    assert same == plain["result"] != [] and tagged["model_version"] != plain["model_version"]
    assert sorted(choices["value"]["choices"]) == sorted(item["value"]["labels"][0] for item in same)
    assert LabelInterface(sedtool("config", "--model", "starter", "--tags").out).validate_prediction(tagged)
    assert not LabelInterface(sedtool("config", "--model", "starter").out).validate_prediction(tagged)
    sedtool(*detect, "--out-dir", tmp_path)
    assert "up to date" not in sedtool(*detect, "--out-dir", tmp_path, "--tags").err
    assert "<Choices" in sedtool("config", tmp_path / "street.ogg.json").out
    assert "label-studio format" in sedtool(*detect, "--tags", "--format", "csv", code=2).err


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        (["-", "--url", ""], "secret", "LABEL_STUDIO_URL"),
        (["-", "--url", "http://me:secret@127.0.0.1"], "secret", "no password"),
        (["-"], "", "LABEL_STUDIO_API_KEY"),
        (["-"], "Token secret\nsecret", "the token alone"),
        (["-", "--timeout", "nan"], "secret", "timeout is nan"),
        (["-", "--threshold", 0.5], "secret", "made already"),
        (["-", SAMPLE_AUDIO], "secret", "either recordings or tasks"),
        ([SAMPLE_AUDIO, "--upload", "--url-prefix", "/a"], "secret", "either --upload or"),
        ([SAMPLE_AUDIO, "--label", "Dgo"], "secret", "nearest is 'Dog'"),
        (["-"], "secret", "cannot reach Label Studio"),
    ],
)
def test_push_refuses_before_it_starts(sedtool, monkeypatch, arguments, token, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        said = sedtool("push", "--project", "Street", *arguments, code=2).err
    assert message in said and "secret" not in said


def test_with_no_root_links_on_windows_start_at_each_recordings_drive(monkeypatch):
    windows = SimpleNamespace(path=ntpath, sep="\\", environ={}, fsencode=os.fsencode)
    monkeypatch.setattr("sedtool.formats.audio_urls.os", windows)
    monkeypatch.setattr("sedtool.formats.audio_urls.Path", PureWindowsPath)
    paths = r"C:\rec\a.wav", r"D:\rec\b.wav", r"\\nas\field\rec\c.wav"
    links = [AudioUrls()(Recording(PureWindowsPath(path), "")) for path in paths]
    assert links == [f"/data/local-files/?d=rec/{name}.wav" for name in "abc"]

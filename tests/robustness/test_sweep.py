import base64
import io
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sedtool.annotations import Annotations
from sedtool.audio.mono import load_mono
from sedtool.records import Event
from sedtool.robustness.outcomes import Heard, Outcome, half_lost
from tests.conftest import SAMPLE_AUDIO
from tests.robustness.conftest import write

STREET = SAMPLE_AUDIO / "street.ogg"


@pytest.fixture
def sweep(sedtool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(path, options="", code=0):
        outcome = sedtool("robustness", path, "--model", "starter", *options.split(), code=code)
        return outcome, code != 2 and json.loads(Path("robustness.json").read_text())

    return call


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path("robustness.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_with_no_options_the_score_falls_as_noise_rises(sweep):
    outcome, figures = sweep(SAMPLE_AUDIO)
    assert figures["clean"]["score"] == 1 and len({row["kind"] for row in figures["conditions"]}) == 11
    for kind in ("white", "gaussian", "pink"):
        rows = {row["snr_db"]: row for row in figures["conditions"] if row["kind"] == kind}
        assert rows[30]["score"] >= rows[0]["score"] > rows[-20]["score"]
        assert rows[30]["confidence_drop"] < rows[-10]["confidence_drop"]
        assert rows[30]["score"] > 0.7 and rows[-20]["score"] < 0.5
    speech = next(row for row in figures["half_lost"] if (row["label"], row["kind"]) == ("Speech", "pink"))
    assert speech["where"] == "at" and speech["snr_db"] < 20
    assert f"Score: {figures['score']:.3f}" in outcome.out
    assert [tag for tag, _ in Page().tags].count("svg") == 11


def test_a_condition_finds_what_noise_and_detect_find(sweep, sedtool, tmp_path):
    clean = write(tmp_path / "a.wav", load_mono(STREET), 32_000, "FLOAT")
    sedtool("noise", clean, "--kind", "pink", "--snr", -8, "--seed", 2, "-o", "b.wav")
    lines = sedtool("detect", clean, "b.wav", "--model", "starter", "--format", "jsonl").out.splitlines()
    before, after = ({event["label"] for event in json.loads(line)["events"]} for line in lines)
    (row,) = sweep(clean, "--kind pink --snr -8 --seed 2")[1]["conditions"]
    assert (set(row["lost"]), set(row["invented"])) == (before - after, after - before)
    assert row["labels_kept"] == len(before & after)


def test_reference_times_are_warped_with_the_sound(sweep, tmp_path, monkeypatch):
    shutil.copy(SAMPLE_AUDIO / "labels.tsv", tmp_path)
    options = "--reference labels.tsv --kind time-warp --sigma 0.3 --keep all --level segment"
    _, figures = sweep(SAMPLE_AUDIO, options)
    assert figures["clean"]["labels_expected"] == 6
    monkeypatch.setattr("sedtool.degradations.degrade.Degraded.new_time_s", lambda _, old_s: old_s)
    (warped,), (unwarped,) = figures["conditions"], sweep(SAMPLE_AUDIO, options)[1]["conditions"]
    assert warped["onset_shift_s"] < unwarped["onset_shift_s"] and warped["score"] > unwarped["score"]


def test_a_reference_label_that_the_model_misses_is_lost_even_when_clean(sweep):
    rows = [
        "filename,onset,offset,label",
        "street.ogg,8,11,speech",
        "street.ogg,1,2,Cat",
        "street.ogg,1,2,Yeti",
    ]
    Path("truth.csv").write_text("\n".join(rows))
    outcome, figures = sweep(STREET, "--reference truth.csv --kind gain --gain -1")
    assert (figures["clean"]["lost"], figures["clean"]["score"]) == ({"Cat": 1}, 0.6667)
    assert "'Yeti'" in outcome.err


def test_fail_under_is_a_gate_that_still_writes_the_report(sweep):
    sweep(STREET, "--kind pink --snr 40 --fail-under 0.6")
    outcome, figures = sweep(STREET, "--kind pink --snr -40 --fail-under 0.6", code=1)
    assert figures["score"] < 0.6 and "--fail-under" in outcome.err


def test_the_report_is_self_contained_repeatable_and_keeps_names_as_text(sweep, tmp_path):
    name = '"><script>alert(1)<img src=x onerror=alert(2)>&amp;.ogg'
    path = shutil.copy(STREET, tmp_path / name)
    sweep(path, "--kind white --snr 30,-30")
    page, first = Page(), Path("robustness.html").read_bytes()
    assert name in page.text and not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"].partition(";base64,") for _, attributes in page.tags if "src" in attributes]
    clean, mild, harsh = (soundfile.read(io.BytesIO(base64.b64decode(data)))[0] for *_, data in sources)
    assert np.corrcoef(clean, mild)[0, 1] > 0.95 and np.corrcoef(clean, harsh)[0, 1] < 0.2
    sweep(path, "--kind white --snr -30 --snr 30 --threads 1")
    assert Path("robustness.html").read_bytes() == first
    sweep(path, "--kind white --snr 30 --no-examples")
    assert "audio" not in dict(Page().tags)


@pytest.mark.parametrize("long_s", [0, 10**9])
def test_bad_recordings_are_named_and_in_no_figure(sweep, tmp_path, monkeypatch, long_s):
    options = "--kind white --snr 20,0"
    _, alone = sweep(STREET, options)
    monkeypatch.setattr("sedtool.robustness.sweep._LONG_S", long_s)
    write(tmp_path / "in/a.wav", np.zeros(8000))
    shutil.copy(STREET, tmp_path / "in/b.ogg")
    (tmp_path / "in/c.wav").write_text("no audio")
    _, figures = sweep("in", options, code=1)
    assert (figures["failed"], figures["conditions"]) == (["a.wav", "c.wav"], alone["conditions"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kind gain --label Cat", "no labels to lose"),
        ("--fail-under 80", "from 0 to 1"),
        ("--snr loud", "give numbers"),
        ("--kind pink --rt60 1", "--kind reverb"),
        ("--reference robustness.json", "one of the inputs"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(sweep, tmp_path, options, message):
    old = json.dumps({"recording": "street.ogg", "events": [{"label": "Dog", "onset_s": 0, "offset_s": 1}]})
    Path("robustness.json").write_text(old)
    assert message in sweep(STREET, options, code=2)[0].err
    assert [path.read_text() for path in tmp_path.iterdir()] == [old]


def test_shifts_and_drops_by_hand():
    expected = [Event("Dog", 1, 3), Event("Dog", 8, 9), Event("Cat", 4, 5)]
    found = [Event("Dog", 0.5, 1.1), Event("Dog", 1.25, 2.5), Event("Dog", 6, 7), Event("Siren", 4, 5)]
    outcome = Outcome()
    outcome.add(
        Heard(Annotations("a", tuple(expected)), found, {"Dog": 0.75, "Cat": 0.125}),
        Heard(Annotations("a", tuple(expected)), expected, {"Dog": 1, "Cat": 0.625}),
    )
    assert (outcome.onset_shifts_s, outcome.offset_shifts_s) == ([0.25], [0.5])
    assert (outcome.confidence_drops, outcome.survivors) == ([0.5, 0.25], {"Dog": 1})


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([1, 0.75, 0], ("at", 6.7)),
        ([1, 0, 1], ("at", 15)),
        ([1, 1, 0.6], ("below", 0)),
        ([0.2, 0, 0], ("above", 20)),
    ],
)
def test_the_snr_at_which_half_is_lost(shares, expected):
    assert half_lost([20, 10, 0], shares) == expected

"""`sedtool train`, from annotations to a model and what it says of it."""

import base64
import io
import re
import shutil
import signal
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

import sedtool as package
from benchmarks import quality
from sedtool.models.catalogue import model_spec
from tests.conftest import COMMAND, SAMPLE_AUDIO, imports_torch
from tests.learning.conftest import Calls, call, limit_steps, write_table
from tests.sounds import RATE, STARTER, noise, records, tone, write

SAMPLES = SAMPLE_AUDIO, "--reference", SAMPLE_AUDIO / "labels.tsv"


def test_it_finds_its_labels_in_new_recordings_to_within_a_frame_or_two(sedtool, model, fresh):
    found = records(sedtool("detect", fresh.audio, "--model", model, "--format", "jsonl"))
    events = [(one["recording"], event) for one in found for event in one["events"]]
    assert [(name, event["label"]) for name, event in events] == [(row[0], row[3]) for row in fresh.rows]
    errors_s = np.subtract(
        [(e["onset_s"], e["offset_s"]) for _, e in events], [row[1:3] for row in fresh.rows]
    )
    assert np.abs(errors_s).max() <= 0.02


def test_real_coughs_gain_on_the_base(sedtool, data, mn04, output, monkeypatch):
    limit_steps(monkeypatch, 200)
    monkeypatch.setattr(
        quality, "sedtool", lambda *words, stdin="": sedtool(*words, stdin=stdin.encode()).out
    )
    train, tune = (data / "annotated" / "cough" / split for split in ("train", "tune"))
    said = sedtool("train", train / "audio", "--reference", train / "labels.tsv", *mn04, "-o", output).out
    trained, untrained = map(
        float, re.search(r"^Cough +74 +14 +\S+ +\S+ +(\S+) +(\S+)$", said, re.M).groups()
    )
    assert (
        trained
        > untrained
        == pytest.approx(quality.f1(train, *mn04, "--label", "Cough")["overlap"], abs=0.011)
    )
    assert quality.f1(tune, "--model", output)["overlap"] >= 0.86
    # Its few recordings show no other sound, but the base knows that these are not coughs.
    others = sorted((data / "clips" / "audio").iterdir())[::4]
    false_alarms = [
        sedtool("detect", *others, *model, "--format", "csv").out.count("Cough")
        for model in (("--model", output), (*mn04, "--label", "Cough"))
    ]
    assert false_alarms[0] <= false_alarms[1] + 4


@pytest.mark.parametrize("mapped", [False, True])
def test_a_label_that_training_does_not_improve_keeps_the_bases_events(
    sedtool, output, tmp_path, monkeypatch, mapped
):
    limit_steps(monkeypatch, 1)
    name = "talk" if mapped else "speech"
    (table := tmp_path / "labels.tsv").write_text(
        (SAMPLE_AUDIO / "labels.tsv").read_text().replace("Speech", name)
    )
    (label_map := tmp_path / "map.csv").write_text("Speech,talk\n")
    options = ["--labels", label_map] * mapped
    # Without its edges' help, a learner that has taken one step finds nothing.
    monkeypatch.setattr("sedtool.learning.calibration._EDGE_COSTS", (99,) * 4)
    said = sedtool(
        "train", SAMPLE_AUDIO, "--reference", table, *STARTER, "--label", name, *options, "-o", output
    )
    assert f"did not beat the base on '{name}'" in said.out
    ours = sedtool("detect", SAMPLE_AUDIO, "--model", output, "--format", "dcase").out
    theirs = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--label", "Speech", "--format", "dcase").out
    assert ours.count(name) >= 4 and ours.replace(name, "Speech") == theirs


def test_touching_overlapping_and_very_short_events(sedtool, tmp_path, output, monkeypatch):
    limit_steps(monkeypatch, 120)
    rows = []
    for seed in range(7):
        samples, start_s = noise(6, seed, level=0.01), round(0.5 + 0.11 * seed, 2)
        samples[round((start_s + 0.2) * RATE) :][: 3 * RATE] += tone(3, 500, level=0.05)
        events = [(start_s + 0.2, 3, "hum"), *((start_s + 0.15 * n, 0.15, "rise") for n in range(4))]
        events += [(start_s + 1.5 + 0.7 * n, 0.03, "fall") for n in range(4)]
        for onset_s, duration_s, label in events[1:]:
            samples[round(onset_s * RATE) :][: round(duration_s * RATE)] += call(label, duration_s)
        write(tmp_path / ("taught" if seed else "new") / f"{seed}.wav", samples)
        rows += [
            (f"{seed}.wav", onset_s, onset_s + duration_s, label) for onset_s, duration_s, label in events
        ]
    sedtool(
        "train",
        tmp_path / "taught",
        "--reference",
        write_table(tmp_path / "a.csv", rows[9:]),
        *STARTER,
        "-o",
        output,
    )
    (found,) = package.detect(tmp_path / "new", model=output)
    expected = sorted(rows[:9], key=lambda row: row[1])
    assert [event.label for event in found.events] == [row[3] for row in expected]
    assert np.allclose(
        [(e.onset_s, e.offset_s) for e in found.events], [row[1:3] for row in expected], atol=0.06
    )


def test_a_label_that_lasts_minutes_is_one_event(sedtool, tmp_path, output, monkeypatch, mn04):
    limit_steps(monkeypatch, 130)
    for seed, hum_s in enumerate([130, 70, 70, 70, 70]):
        samples = noise(hum_s + 40, seed, level=0.01)
        samples[20 * RATE : -20 * RATE] += tone(hum_s, 800, level=0.05)
        write(tmp_path / ("taught" if seed else "new") / f"{seed}.wav", samples)
    table = write_table(tmp_path / "a.csv", [(f"{seed}.wav", 20, 90, "pump") for seed in range(1, 5)])
    sedtool("train", tmp_path / "taught", "--reference", table, *mn04, "-o", output)
    (event,) = package.detect(tmp_path / "new", model=output)[0].events
    assert (event.onset_s, event.offset_s) == pytest.approx((20, 150), abs=0.5)


def test_the_seed_alone_fixes_the_file(sedtool, taught, tmp_path):
    def trained(name, *given):
        sedtool("train", *given, "-o", tmp_path / f"{name}.safetensors")
        return (tmp_path / f"{name}.safetensors").read_bytes()

    first = trained("first", *taught.given, "--threads", 1)
    (tmp_path / "moved").mkdir()
    for path in taught.audio.iterdir():
        shutil.copy(path, tmp_path / "moved" / f"{9 - int(path.stem)}.wav")
    rows = [(f"{9 - int(name[0])}.wav", *rest) for name, *rest in reversed(taught.rows)]
    moved = tmp_path / "moved", "--reference", write_table(tmp_path / "moved.csv", rows), *STARTER
    assert trained("moved", *moved, "--threads", 3) == first
    assert trained("reseeded", *taught.given, "--seed", 1)[-100_000:] != first[-100_000:]


def test_it_trains_again_only_when_something_changed(sedtool, tmp_path, output):
    calls = Calls(tmp_path, range(4))
    command = "train", *calls.given, "-o", output
    first, written = sedtool(*command), output.stat().st_mtime_ns
    again = sedtool(*command)
    assert "unchanged" in again.err and again.out == first.out
    assert not imports_torch(*command)
    page = tmp_path / "a.html"
    assert "unchanged" in sedtool(*command, "--report", page).err and page.exists()
    assert output.stat().st_mtime_ns == written
    write_table(calls.table, calls.rows[1:])
    assert "wrote" in sedtool(*command).err
    old_page = page.read_bytes()
    sedtool(*command, "--report", page)
    assert page.read_bytes() != old_page
    write(calls.audio / "0.wav", noise(5))
    assert "wrote" in sedtool(*command).err
    assert "wrote" in sedtool(*command, "--exclude", "fall").err and model_spec(output).labels == ("rise",)


def test_it_says_what_to_add(sedtool, tmp_path, output):
    calls = Calls(tmp_path, range(5))
    rows = [row for row in calls.rows if row[0] != "4.wav"]
    write_table(calls.table, [*rows, ("0.wav", 4.8, 4.9, "rare"), ("gone.wav", 1, 2, "rise")])
    said = sedtool("train", *calls.given, "-o", output)
    assert "1 recording with no annotation: '4.wav'. To learn from one, annotate it" in said.err
    assert "no audio for 1 annotated recording: 'gone.wav'" in said.err
    assert "only one example of 'rare'; add" in said.err
    assert re.search("More examples are needed of .*'rare'", said.out)


def test_a_label_is_spelled_as_most_of_its_rows_are(sedtool, taught, tmp_path, output):
    table = write_table(tmp_path / "a.csv", [("0.wav", 4.8, 4.9, "RISE"), *taught.rows])
    sedtool("train", taught.audio, "--reference", table, *STARTER, "-o", output)
    assert sedtool("labels", "--model", output).out == "fall\nrise\n"


def test_one_recording_with_one_event_is_enough_to_finish(sedtool, taught, tmp_path, output):
    table = write_table(tmp_path / "one.csv", taught.rows[:1])
    assert (
        "figures flatter"
        in sedtool("train", taught.audio / "0.wav", "--reference", table, *STARTER, "-o", output).err
    )
    sedtool("detect", taught.audio, "--model", output)


def test_a_recording_that_cannot_be_read_costs_only_itself(sedtool, tmp_path, output):
    calls = Calls(tmp_path, range(5))
    (calls.audio / "2.wav").write_bytes(b"not audio")
    assert re.search(r"failed: .*2\.wav", sedtool("train", *calls.given, "-o", output, code=1).err)
    assert model_spec(output).labels == ("fall", "rise")
    sedtool("train", *calls.given, "-o", output, code=1)  # and is not passed off as unchanged
    with pytest.raises(package.RecordingsFailed, match=r"2\.wav"):
        package.train(calls.audio, calls.table, output=tmp_path / "b.safetensors", model="starter")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("0.wav", "", "", "")], (), "nothing to learn: none of these recordings is annotated with a label"),
        ([("0.wav", 1, 2, "rise")], ("--exclude", "rise"), "nothing to learn: --label and --exclude"),
        ([("0.wav", 1, 2, "rise")], ("--label", "rose"), "the nearest is 'rise'"),
        ([("0.wav", 1000, 2000, "rise")], (), "past the recording's end"),
        ([("other.wav", 1, 2, "rise")], (), "no recording is in the reference"),
        ([("0.wav", 1, 2, f"kind {n}") for n in range(101)], (), "100 at most"),
        ([("0.wav", 1, 2, "rise")], ("--report", "a.pdf"), "ends in .html"),
    ],
)
def test_a_run_that_stops_says_why_and_keeps_the_old_file(
    sedtool, taught, tmp_path, output, rows, options, message
):
    output.write_bytes(b"earlier")
    given = taught.audio, "--reference", write_table(tmp_path / "a.csv", rows), *STARTER, *options
    assert message in sedtool("train", *given, "-o", output, code=2).err
    assert output.read_bytes() == b"earlier"


def test_it_does_not_replace_its_base_or_build_on_a_trained_model(sedtool, taught, model, output):
    shutil.copy(model_spec("starter").weights, output)
    assert (
        "one of the inputs"
        in sedtool("train", *taught.given, "--checkpoint", output, "-o", output, code=2).err
    )
    assert (
        "give --model starter" in sedtool("train", *taught.given, "--model", model, "-o", output, code=2).err
    )


def test_ctrl_c_stops_it_and_leaves_nothing(taught, output):
    with subprocess.Popen(
        [*COMMAND, "train", *taught.given, "-o", output], stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline().startswith("learning 2 labels")
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""
    assert process.returncode == 130 and not list(output.parent.iterdir())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.sources, self.tags, self.text = {"img": [], "audio": []}, set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag in self.sources:
            self.sources[tag].append(base64.b64decode(dict(attributes)["src"].partition("base64,")[2]))

    def handle_data(self, data):
        self.text += data + "\n"


def test_the_report_shows_a_wrong_and_a_forgotten_annotation(sedtool, tmp_path, output, monkeypatch):
    limit_steps(monkeypatch, 80)
    calls, label = Calls(tmp_path, range(8)), "<script>$x^$</script>"
    forgotten, *rows = [(*row[:3], label if row[3] == "rise" else row[3]) for row in calls.rows]
    write_table(calls.table, [*rows, ("5.wav", 4.75, 4.9, label)])
    sedtool("train", *calls.given, "-o", output, "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    misses, false_alarms, disputed = re.split(
        r"Worst misses|Worst false alarms|Annotations to check", page.text
    )[1:]
    assert f"{label}, 5.wav, 4.75 to 4.90 s" in misses
    assert disputed.startswith(" (1)") and f"{label}, 5.wav, 4.75 to 4.90 s" in disputed
    assert float(re.search(r"0\.wav, (\S+) to", false_alarms)[1]) == pytest.approx(forgotten[1], abs=0.02)
    assert "script" not in page.tags
    assert len(page.sources["img"]) == len(page.sources["audio"]) >= 3
    assert all(picture.startswith(b"\x89PNG") for picture in page.sources["img"])
    assert soundfile.info(io.BytesIO(page.sources["audio"][0])).duration == pytest.approx(1.25, abs=0.01)


def test_python_trains_the_same_file(sedtool, output, tmp_path):
    said = sedtool("train", *SAMPLES, *STARTER, "-o", output).out
    training = package.train(SAMPLE_AUDIO, SAMPLES[2], output=tmp_path / "b.safetensors", model="starter")
    assert training.is_new and training.path.read_bytes() == output.read_bytes()
    assert [label.examples for label in training.labels] == [2, 1, 1, 4]
    assert (
        re.search(rf"overall +8 .* {training.overall.f1:.2f}", said) and "Siren" in training.needing_examples
    )
    assert not package.train(SAMPLE_AUDIO, SAMPLES[2], output=output, model="starter").is_new

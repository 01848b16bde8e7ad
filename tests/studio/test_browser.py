"""What an annotator sees. SEDTOOL_SCREENSHOT=docs/images/label-studio.png keeps the picture."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from sedtool.audio.mono import load_mono
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.readers.references import read_references
from sedtool.formats.writers import label_studio
from sedtool.records import AudioFacts, Detection, Event, Recording, RunnerUp
from tests.conftest import SAMPLE_AUDIO
from tests.studio.conftest import STARTER, labels_of, real_only, regions, require
from tests.studio.live_server import ENVIRONMENT, USER

pytestmark = real_only


def look(site, screenshot, **more):
    require(chromium := shutil.which("chromium"), "chromium")
    settings = {"url": site.server.url, "user": USER, "password": site.server.password, "chromium": chromium}
    settings |= {"project": site.project["id"], "screenshot": str(screenshot)} | more
    command = [ENVIRONMENT / "bin" / "python", Path(__file__).with_name("annotator.py"), json.dumps(settings)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def check(seen, site, path, *options):
    events = json.loads(
        site.sedtool("detect", path, *STARTER, *options, "--keep", "top", "--format", "jsonl").out
    )["events"]
    assert events and seen["duration_s"] == pytest.approx(soundfile.info(path).duration, abs=0.1)
    assert [(region["start"], region["end"], *region["labels"]) for region in seen["drawn"]] == [
        (pytest.approx(event["onset_s"]), pytest.approx(event["offset_s"]), event["label"])
        for event in events
    ]
    assert [title.strip() for title in seen["listed"]] == [event["label"] for event in events]
    return {event["label"] for event in events}


def test_label_all_tasks_plays_the_audio_and_draws_the_newest_regions(site, tmp_path):
    site.title = "Street sounds"
    path = site.add("거리 소리 #1.ogg", "street.ogg")
    site.push("--threshold", 0)  # an earlier version, which must not show
    site.push()
    check(seen := look(site, tmp_path / "editor.png"), site, path)
    assert seen["text"].startswith("거리 소리 #1.ogg\n") and "undefined" not in seen["text"]


def test_a_piece_opens_with_its_name_its_place_a_spectrogram_and_the_labels_found(site, mn04, tmp_path):
    site.title = "Night sounds"
    names = "breaking_glass.flac", "reading.wav", "street.ogg", "radio.mp3"
    samples = np.concatenate([load_mono(SAMPLE_AUDIO / name) for name in names])
    soundfile.write(site.folder / "20260504_220000.flac", samples, 32_000)
    options = "--project", site.title, "--piece", 22, "--add-label", "Fox", "--keep", "all"
    site.sedtool("push", site.folder, *mn04, *options)
    site.accept(site.tasks[0])
    seen = look(site, picture := os.environ.get("SEDTOOL_SCREENSHOT") or tmp_path / "editor.png")
    data, (start_s, end_s) = site.tasks[1]["data"], site.tasks[1]["meta"]["span_s"]
    assert seen["text"].split()[:2] == ["20260504_220000.flac", f"00:00:{int(start_s)}"]
    assert (
        seen["duration_s"] == pytest.approx(end_s - start_s, abs=0.01)
        and len(seen["drawn"]) == data["events"]
    )
    found = {label for task in site.tasks for label in labels_of(task["predictions"][0])}
    assert seen["labels"][0] == ["Fox", "1"] and {label for label, _ in seen["labels"][1:]} == found
    left, top, width, height = (round(seen["canvas"][key]) for key in ("x", "y", "width", "height"))
    spectrogram = imread(picture)[top + height * 6 // 10 : top + height - 20, left + 100 : left + width, :3]
    # A blank panel is white, or tinted evenly by a region.
    assert (
        height > 400 and (spectrogram[:, :, 2] < 0.7).mean() > 0.9 and spectrogram.std(axis=0).mean() > 0.02
    )


def test_the_loop_of_push_train_and_push_prelabels_the_open_coughs(site, data, mn04, tmp_path):
    coughs = data / "annotated" / "cough"
    for split in ("train", "test"):
        shutil.copytree(coughs / split / "audio", site.folder / split)
    project, model = ("--project", site.title), tmp_path / "coughs.safetensors"
    site.sedtool("push", site.folder, *project, *mn04)
    truths = {
        f"train/{one.recording}": one.events for one in read_references(coughs / "train" / "labels.tsv")
    }
    by_hand, *by_api = [task for task in site.tasks if task["data"]["recording"] in truths]
    for task in by_api:
        result = regions(*["Cough"] * len(events := truths[task["data"]["recording"]]))
        for item, event in zip(result, events, strict=True):
            item["value"] |= {"start": event.onset_s, "end": event.offset_s}
        site.annotate(task, result)
    spans_s = [(event.onset_s, event.offset_s) for event in truths[by_hand["data"]["recording"]]]
    look(site, tmp_path / "editor.png", task=by_hand["id"], redraw={"label": "Cough", "spans_s": spans_s})
    evaluate = "evaluate", *project, "--format", "json"
    scored = json.loads(site.sedtool(*evaluate, coughs / "train" / "labels.tsv").out)
    assert scored["overall"]["overlap"]["f1"] == 1 and scored["recordings"]["matched"] == len(truths)

    site.sedtool("train", site.folder, *project, *mn04, "-o", model)
    site.sedtool("push", site.folder, *project, "--model", model)
    assert set(site.counts) == {1} and site.project["model_version"].startswith("sedtool-trained-cough-")
    scored = json.loads(site.sedtool(*evaluate, "--reference", coughs / "test" / "labels.tsv").out)
    print(f"overlap F1 of the open tasks: {scored['overall']['overlap']['f1']:.3f}")
    assert (
        scored["overall"]["overlap"]["f1"] >= 0.8
    )  # 0.83 is the aim; training differs a little by processor


def test_a_converted_upload_keeps_its_regions_and_tags_after_another_version_is_pushed(site, tmp_path):
    ogg, path = site.add("street.ogg", "street.ogg"), site.folder / "거리 #2.aiff"
    soundfile.write(path, *soundfile.read(ogg))
    site.push("--upload", "--tags", path=path)
    site.push("--upload", "--keep", "all", path=ogg)
    seen = look(site, tmp_path / "editor.png")
    assert check(seen, site, path) == set(seen["ticked"])


def test_a_selected_region_shows_its_runners_up_as_text_even_in_a_copy(site, tmp_path):
    path = site.add("a.ogg", "street.ogg")
    event = Event("Dog", 1, 3, 0.9, (RunnerUp("<b>Alarm</b> & 개", 0.684), RunnerUp("Cat", 0.3)))
    detection = Detection(Recording(path, path.name, site.folder), AudioFacts(9, 8000, "1"), (event,), "v1")
    site.pipe("".join(label_studio.write([detection], AudioUrls())))
    site.pipe([site.task("b.wav", "Dog", version="v2", audio="2")])
    assert site.counts == [2, 1]
    assert look(site, tmp_path / "editor.png")["notes"] == ["Or: <b>Alarm</b> & 개 (0.68); Cat (0.30)"]

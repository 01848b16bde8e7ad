"""What an annotator sees. SEDTOOL_SCREENSHOT=docs/images/label-studio.png keeps the picture."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers import label_studio
from sedtool.records import AudioFacts, Detection, Event, Recording, RunnerUp
from tests.studio.conftest import STARTER, real_only, require
from tests.studio.live_server import ENVIRONMENT, USER

pytestmark = real_only


def look(site, screenshot):
    require(chromium := shutil.which("chromium"), "chromium")
    settings = {"url": site.server.url, "user": USER, "password": site.server.password, "chromium": chromium}
    settings |= {"project": site.project["id"], "screenshot": str(screenshot)}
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
    check(look(site, os.environ.get("SEDTOOL_SCREENSHOT") or tmp_path / "editor.png"), site, path)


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

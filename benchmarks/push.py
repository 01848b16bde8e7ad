"""Pushing 5,000 ready tasks against the server's own bulk import, and reruns with nothing new.

It needs the server that .ci/install-label-studio installs.
"""

import json
import os
import statistics

import numpy as np
import soundfile

from benchmarks.harness import SEDTOOL, measure, workspace
from sedtool.events.rule import EventRule
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers import label_studio
from sedtool.models.settings import ModelSettings
from sedtool.pipeline import Pipeline
from sedtool.records import AudioFacts, Detection, Event, Recording
from sedtool.store.identity import sha256_of
from sedtool.studio.config import labeling_config
from tests.studio.live_server import live_server

TASKS, REGIONS, ROUNDS = 5000, 10, 5


def write_tasks(path, root, pipeline):
    """Made-up regions on small files, under the starter's version, so that the folder counts as done."""
    (folder := root / "recordings").mkdir()
    labels = pipeline.find_events.labels
    events = tuple(Event(labels[number], number, number + 0.8, 0.9) for number in range(REGIONS))
    tasks, noise = [], np.random.default_rng(0)
    for number in range(TASKS):
        recording = Recording(folder / f"{number:05}.wav", f"{number:05}.wav", folder)
        soundfile.write(recording.path, noise.uniform(-1, 1, 1000 * REGIONS), 1000)
        audio = AudioFacts(REGIONS, 1000, sha256_of(recording.path))
        detection = Detection(recording, audio, events, pipeline.model_version)
        tasks.append(
            label_studio.task(detection, label_studio.bare_task(recording, AudioUrls(root))).to_json()
        )
    path.write_text(json.dumps(tasks))
    return folder


def main():
    with workspace() as work, live_server(work) as server:
        os.environ |= {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": server.token}
        os.environ["XDG_STATE_HOME"] = str(work / "state")
        pipeline = Pipeline(ModelSettings("starter"), EventRule(keep="top"))
        folder = write_tasks(tasks := work / "tasks.json", server.root, pipeline)
        config = labeling_config(pipeline.find_events.labels)
        curl = ["curl", "-sS", "--fail-with-body", "--data-binary", f"@{tasks}"]
        curl += ["-H", f"Authorization: Token {server.token}", "-H", "Content-Type: application/json"]
        seconds = {}
        for _ in range(ROUNDS):
            theirs, ours = server.create("Imported", config), server.create("Pushed", config)
            push = [*SEDTOOL, "push", "--project", ours, "--audio-root", server.root]
            for name, command in {
                "the server's bulk import": [*curl, f"{server.url}/api/projects/{theirs}/import"],
                "push tasks.json": [*push, tasks],
                "again, with nothing new": [*push, tasks],
                "the folder, with nothing new": [*push, folder, "--model", "starter"],
            }.items():
                seconds.setdefault(name, []).append(measure(command).seconds)
            counts = server.api("GET", "tasks", project=ours, page_size=1)
            assert counts["total"] == counts["total_predictions"] == TASKS, counts
    print(f"{TASKS:,} tasks of {REGIONS} regions, median and range of {ROUNDS} rounds")
    baseline = statistics.median(next(iter(seconds.values())))
    for name, runs in seconds.items():
        median, spread = statistics.median(runs), f"({min(runs):.2f}-{max(runs):.2f})"
        print(f"  {name:<30}{median:6.2f} s {spread}{median / baseline:6.2f}x the import")


if __name__ == "__main__":
    main()

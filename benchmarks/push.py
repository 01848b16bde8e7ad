"""push and pull against the server's own import, listing and export, and an hour pushed as pieces.

It needs the server that .ci/install-label-studio installs.
"""

import json
import os
import statistics
import subprocess
import time

import numpy as np
import soundfile

from benchmarks.harness import MN04, SEDTOOL, measure, workspace, write_recordings
from sedtool.events.rule import EventRule
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers import label_studio
from sedtool.models.settings import ModelSettings
from sedtool.pipeline import Pipeline
from sedtool.records import AudioFacts, Detection, Event, Recording
from sedtool.store.identity import sha256_of
from sedtool.studio.config import labeling_config
from tests.studio.live_server import live_server

TASKS, UPDATED, REGIONS, ROUNDS = 5000, 500, 10, 3
LEAN_FIELDS = "id,data,meta,predictions_model_versions"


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


def curl(server, path, *options):
    address = f"{server.url}/api/{path}"
    return [
        "curl",
        "-sS",
        "--fail-with-body",
        "-H",
        f"Authorization: Token {server.token}",
        *options,
        address,
    ]


def compare(title, commands_of_each_round):
    seconds = {}
    for commands in commands_of_each_round:
        for name, command in commands.items():
            seconds.setdefault(name, []).append(measure(command).seconds)
    print(title)
    baseline = statistics.median(next(iter(seconds.values())))
    for name, runs in seconds.items():
        median, spread = statistics.median(runs), f"({min(runs):.2f}-{max(runs):.2f})"
        print(f"  {name:<34}{median:7.2f} s {spread}{median / baseline:7.2f}x", flush=True)


def many_tasks(server, work):
    pipeline = Pipeline(ModelSettings("starter"), EventRule(keep="top"))
    folder = write_tasks(tasks := work / "tasks.json", server.root, pipeline)
    config, made = labeling_config(pipeline.find_events.labels), json.loads(tasks.read_text())
    projects = [(server.create("Imported", config), server.create("Pushed", config)) for _ in range(ROUNDS)]
    push, ours = [*SEDTOOL, "push", "--audio-root", server.root, "--project"], projects[-1][1]
    post = "--data-binary", f"@{tasks}", "-H", "Content-Type: application/json"
    compare(
        f"{TASKS:,} new tasks of {REGIONS} regions: the median and range of {ROUNDS} rounds",
        [
            {
                "the server's import": curl(server, f"projects/{theirs}/import", *post),
                "push": [*push, pushed, tasks],
            }
            for theirs, pushed in projects
        ],
    )
    listing = f"tasks?project={ours}&page_size={TASKS}"
    idle = {
        "the server's leanest listing": curl(server, f"{listing}&fields=all&include={LEAN_FIELDS}"),
        "its plain listing": curl(server, listing),
        "push tasks.json": [*push, ours, tasks],
        "push recordings/": [*push, ours, folder, "--model", "starter"],
    }
    compare("With nothing new", [idle] * ROUNDS)
    counts = server.api("GET", "tasks", project=ours, page_size=1)
    assert counts["total"] == counts["total_predictions"] == TASKS, counts

    annotated = server.create("Annotated", config)
    server.api("POST", f"projects/{annotated}/import", [t | {"annotations": t["predictions"]} for t in made])
    pull = [*SEDTOOL, "pull", "--project", annotated]
    exports = {
        "the server's export": curl(server, f"projects/{annotated}/export?exportType=JSON"),
        "pull": pull,
        "pull --format label-studio": [*pull, "--format", "label-studio"],
        "evaluate tasks.json --project": [*SEDTOOL, "evaluate", tasks, "--project", annotated],
    }
    compare("All annotated", [exports] * ROUNDS)

    tasks.write_text(json.dumps(made := made[:UPDATED]))
    measure([*push, few := server.create("Updated", config), tasks])
    for task in made:
        task["predictions"][0]["model_version"] += "-next"
        del task["predictions"][0]["result"][0]
    tasks.write_text(json.dumps(made))
    compare(f"A new model version for {UPDATED:,} open tasks, once", [{"push": [*push, few, tasks]}])
    assert server.api("GET", "tasks", project=few, page_size=1)["total_predictions"] == UPDATED


def hour_in_pieces(server, work):
    """One push is killed once it has sent some pieces. All are then accepted, and pulled."""
    hour = write_recordings(server.root / "hour", [3600])
    push = [*SEDTOOL, "push", hour, *MN04, "--keep", "all", "--piece", 60, "--no-cache", "--project"]
    detect = [*SEDTOOL, "detect", hour, *MN04, "--no-cache", "-o", whole := work / "whole.csv"]
    compare("An hour, with mn04", [{"detect": detect, "push --piece 60": [*push, "Timed"]}])
    with subprocess.Popen(list(map(str, [*push, "Killed"]))) as process:
        while not ((found := server.projects("Killed")) and server.tasks(found[0]["id"])):
            time.sleep(0.2)
        process.kill()
    landed = len(server.tasks(project := found[0]["id"]))
    measure([*push, project]), measure([*push, project])
    for task in (tasks := server.tasks(project)):
        (prediction,) = task["predictions"]
        accepted = {"result": prediction["result"], "parent_prediction": prediction["id"]}
        server.api("POST", f"tasks/{task['id']}/annotations", accepted)
    measure([*SEDTOOL, "pull", "--project", project, "-o", pulled := work / "pulled.csv"])
    lengths_s = [end - start for start, end in (task["meta"]["span_s"] for task in tasks)]
    print(
        f"  killed at {landed} of {len(tasks)} pieces, of {min(lengths_s):.0f} to {max(lengths_s):.0f} s and "
        f"{sum(lengths_s):.2f} s in all; {len(whole.read_text().splitlines()) - 1:,} events; "
        f"pull and detect give {'the same' if pulled.read_bytes() == whole.read_bytes() else 'OTHER'} bytes"
    )


def main():
    with workspace() as work, live_server(work) as server:
        os.environ |= {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": server.token}
        os.environ["XDG_STATE_HOME"] = str(work / "state")
        hour_in_pieces(server, work)
        many_tasks(server, work)


if __name__ == "__main__":
    main()

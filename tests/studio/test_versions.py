"""When a task gets a new prediction, and what annotators then see."""

import json
import re

import pytest

from sedtool import audioset
from tests.learning.conftest import STORED
from tests.studio.conftest import PREDICTIONS, STARTER, labels_in, real_only, regions
from tests.studio.proxy import Reply


def test_only_other_audio_or_settings_add_a_prediction(site):
    first, _ = site.add("a.wav"), site.add("b.wav")
    site.push()
    first.touch()
    site.add("b.wav")  # copied again
    assert "nothing new" in site.push().err
    site.add("b.wav", "street.ogg")
    assert "a new prediction for 1 task" in site.push().err and "nothing new" in site.push().err
    assert "a new prediction for 2 tasks" in site.push("--exclude", "Speech").err
    assert "nothing new" in site.push("--exclude", "Speech").err and site.counts == [1, 1]
    assert site.stream() == [[], ["Siren"]]


@real_only
def test_a_synced_task_gains_a_prediction_and_no_duplicate(site, server):
    site.add("a b#한글+%.wav")
    storage = {"project": site.create(), "path": str(site.folder), "use_blob_urls": True}
    made = server.api("POST", "storages/localfiles", storage)
    server.api("POST", f"storages/localfiles/{made['id']}/sync")
    assert site.counts == [0]
    site.push(), site.push()
    assert site.counts == [1]
    site.add("a b#한글+%.wav", "radio.mp3")
    site.push()
    assert site.counts == [1] and site.stream() == [["Speech"]]


def test_a_new_version_for_some_tasks_blanks_no_others_and_touches_no_annotation(site):
    site.create()
    site.pipe([site.task(name, "Dog") for name in ("a.wav", "b.wav", "done.wav", "done too.wav")])
    for task in site.tasks[2:]:
        site.annotate(task)
    annotations = [task["annotations"] for task in site.tasks]
    newer = [site.task(name, "Cat", version="v2") for name in ("b.wav", "done.wav", "new.wav")]
    site.pipe(newer), site.pipe(newer)
    assert site.counts == [2, 2, 1, 1, 1] and site.project["model_version"] == "v2"
    for task, before in zip(site.tasks, annotations, strict=False):
        assert [(a["id"], a["result"], a["updated_at"]) for a in task["annotations"]] == [
            (a["id"], a["result"], a["updated_at"]) for a in before
        ]
    assert site.stream() == [["Dog"], ["Cat"], ["Cat"]]


def test_a_copy_does_not_pass_for_the_new_versions_own_prediction(site):
    site.create()
    site.pipe([site.task("a.wav", "Dog"), site.task("b.wav", "Dog")])
    site.pipe([site.task("b.wav", "Cat", version="v2")])
    both = [site.task("a.wav", "Speech", version="v2"), site.task("b.wav", "Cat", version="v2")]
    site.pipe(both), site.pipe(both)
    assert site.counts == [3, 2] and site.stream() == [["Speech"], ["Cat"]]


def test_two_versions_that_take_turns_settle(site):
    site.create()
    north, south = [site.task("north.wav", "Dog")], [site.task("south.wav", "Cat", version="v2")]
    for tasks in (north, south, north, south, north, north + south, south + north):
        site.pipe(tasks)
    assert site.counts == [2, 2] and site.stream() == [["Dog"], ["Cat"]]


def test_going_back_to_a_version_never_shows_its_prediction_for_earlier_audio(site):
    site.create()
    site.pipe([site.task("a.wav", "Dog")])
    site.pipe([site.task("a.wav", "Cat", version="v2", audio="2")])
    for _ in range(2):
        site.pipe([site.task("a.wav", "Speech", audio="2")])
    assert site.counts == [3] and site.stream() == [["Speech"]]


def test_more_versions_than_the_server_lists_are_told_apart(site):
    site.create()
    rounds = [[site.task("a.wav", "Dog", version=f"{number},{'x' * 150}")] for number in range(5)]
    for tasks in rounds * 2:
        site.pipe(tasks)
    assert site.counts == [5]


@pytest.mark.parametrize("step", [PREDICTIONS, "PATCH /api/tasks", "PATCH /api/projects"])
def test_a_run_that_stops_at_any_step_is_finished_by_the_next(site, proxy, step):
    site.create()
    site.pipe([site.task("a.wav", "Dog"), site.task("b.wav", "Dog")])
    newer = [site.task("b.wav", "Cat", version="v2", audio="2")]
    proxy.on(step, lambda _: Reply(503), times=3)
    stopped = site.pipe(newer, code=None)
    assert stopped.code and "again" in stopped.err
    site.pipe(newer)
    assert site.counts == [2, 2] and site.stream() == [["Dog"], ["Cat"]]


def test_prelabeling_that_was_turned_off_stays_off_and_works_again_when_on(site, server):
    project, tasks = site.create(), [site.task("a.wav", "Dog")]
    site.pipe(tasks)
    server.api("PATCH", f"projects/{project}", {"show_collab_predictions": False})
    assert "prelabel" in site.pipe(tasks).err and not site.project["show_collab_predictions"]
    server.api("PATCH", f"projects/{project}", {"show_collab_predictions": True})
    site.pipe(tasks)
    assert site.stream() == [["Dog"]]


def test_a_live_model_keeps_the_stream(site, proxy):
    site.pipe([site.task("a.wav", "Dog")])
    proxy.on("GET /api/ml", lambda _: Reply.of([{"title": "v1"}]))
    assert "live model" in site.pipe([site.task("a.wav", "Dog", version="v2")]).err
    assert site.project["model_version"] == "v1"


def test_detect_and_push_make_one_version_in_a_project_with_every_label(site, mn04):
    site.add("a.ogg", "street.ogg")
    site.sedtool("push", site.folder, "--project", site.title, *mn04)
    (task,) = ready = json.loads(site.sedtool("detect", site.folder, *mn04).out)
    assert "nothing new" in site.pipe(ready).err
    assert site.tasks[0]["predictions"][0]["result"] == task["predictions"][0]["result"]
    assert site.tasks[0]["meta"]["repeats_left_out"] == task["meta"]["repeats_left_out"]
    assert sorted(labels_in(site.project["label_config"])) == sorted(audioset.LABELS)


def test_a_regions_note_is_kept_and_copied(site):
    task = site.task("a.wav", "Dog")
    task["predictions"][0]["result"][0]["meta"] = note = {"text": ["Or: Cat (0.30)"]}
    site.pipe([task]), site.pipe([site.task("b.wav", "Dog", version="v2")])
    assert [one["result"][0]["meta"] for one in site.tasks[0]["predictions"]] == [note, note]


def test_the_count_of_repeats_follows_a_new_prediction_until_work_begins(site, server, proxy):
    def push(version, **counts):
        tasks = [site.task(f"{name}.wav", "Dog", version=version) for name in counts]
        for task, count in zip(tasks, counts.values(), strict=True):
            task["meta"] |= {} if count is None else {"repeats_left_out": count}
        proxy.seen.clear()
        site.pipe(tasks)

    push("v1", done=5, draft=5, fewer=5, more=None, same=5, uncounted=None, foreign=5)
    site.annotate(site.tasks[0])
    server.api("POST", f"tasks/{site.tasks[1]['id']}/drafts", {"result": regions("Cat")})
    push("v2", done=0, draft=0, fewer=0, more=3, same=5, uncounted=0, foreign=None)
    assert [task["meta"].get("repeats_left_out") for task in site.tasks] == [5, 5, 0, 3, 5, None, None]
    assert sum(request.startswith("PATCH /api/tasks") for request in proxy.seen) == 3


def test_a_trained_model_pushes_its_own_labels_and_every_event(site):
    site.add("glass.flac", "breaking_glass.flac")
    site.push("--model", STORED)
    assert site.project["label_config"].count("<Label ") == 4
    assert re.fullmatch(r"sedtool-trained-4-labels-\d+-examples-\w{10}", site.project["model_version"])
    ((prediction,),) = (task["predictions"] for task in site.tasks)
    assert [region["value"]["labels"] for region in prediction["result"]] == [["smash"]] * 2


def test_superseded_predictions_go_unless_work_may_refer_to_them(site, server, proxy):
    def push(version, *names):
        site.pipe([site.task(f"{name}.wav", "Dog", version=version) for name in names])

    def versions():
        by_age = (sorted(task["predictions"], key=lambda one: one["id"]) for task in site.tasks)
        return ["".join(one["model_version"][-1] for one in some) for some in by_age]

    names = "open", "finished", "half done", "unlinked", "draft", "not in the run"
    server.api("PATCH", f"projects/{site.create()}", {"maximum_annotations": 2})
    push("theirs-x", "open"), push("sedtool-1", *names)
    _, finished, half_done, unlinked, draft, _ = site.tasks
    site.accept(finished), site.accept(finished, completed_by=site.colleague())
    site.accept(half_done), site.annotate(unlinked)
    server.api("POST", f"tasks/{draft['id']}/drafts", {"result": regions("Cat")})
    work = [(task["annotations"], task["drafts"]) for task in site.tasks]
    push("sedtool-2", *names[:-1]), push("sedtool-3", *names[:-1])
    assert versions() == ["x3", "1", "13", "123", "123", "13"]
    for task, before in zip(site.tasks, work, strict=True):
        for now, then in zip([*task["annotations"], *task["drafts"]], [*before[0], *before[1]], strict=True):
            assert all(now.get(key) == then.get(key) for key in ("result", "updated_at", "parent_prediction"))
    proxy.seen.clear()
    push("sedtool-3", *names[:-1])
    assert proxy.writes == []


def test_a_prediction_that_is_accepted_during_the_run_stays(site, proxy):
    site.pipe([site.task("a.wav", "Dog", version="sedtool-1")])
    (before,) = site.tasks

    def accept_after_the_look(exchange):
        reply = exchange.forward()
        site.accept(before)
        return reply

    def once_shown(exchange):
        proxy.on("GET /api/tasks.*selectedItems", accept_after_the_look)
        return exchange.forward()

    proxy.on("PATCH /api/projects", once_shown)
    site.pipe([site.task("a.wav", "Dog", version="sedtool-2")])
    assert site.tasks[0]["annotations"][0]["parent_prediction"] == before["predictions"][0]["id"]
    assert site.counts == [2]


def test_a_task_says_that_it_holds_only_hits_until_a_model_has_been_through_it(site):
    site.add("a.ogg", "street.ogg")
    hits = site.sedtool(
        "find", site.folder, "--like", site.add("b.flac", "breaking_glass.flac"), *STARTER, "--top", 1
    )
    site.pipe(hits.out, "--add-label", "Glass")
    assert [task["meta"]["hits_only"] for task in site.tasks] == [True]
    site.push()
    assert not any(task["meta"].get("hits_only") for task in site.tasks) and site.counts == [1, 1]

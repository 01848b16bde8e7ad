"""Signing in, finding the project, and fitting to its config."""

import json
import subprocess

import pytest

from sedtool.models.catalogue import MODELS
from tests.conftest import imports_torch
from tests.studio.conftest import IMPORT, STARTER, config_of, labels_in, labels_of, real_only, regions
from tests.studio.proxy import Reply

OWN_CONFIG = """<View>
  <Labels name="sound" toName="wave"><Label value="dog" alias="d"/><Label value="개 &amp; 고양이"/></Labels>
  <Labels name="people" toName="wave"><Label value="Speech"/></Labels>
  <Audio name="wave" value="$clip"/>
</View>"""


@pytest.fixture(scope="session")
def personal_token(real_server):
    return real_server.api("POST", "token/")["token"]


def test_a_folder_becomes_a_project_and_a_rerun_does_nothing(site, proxy):
    site.add("a.wav"), site.add("deep/b.ogg", "street.ogg")
    first = site.push()
    assert "sent 2 tasks" in first.err and not first.out
    detected = json.loads(site.sedtool("detect", site.folder, *STARTER).out)
    for task, expected in zip(site.tasks, detected, strict=True):
        assert all(task[part].items() >= expected[part].items() for part in ("data", "meta"))
        assert task["predictions"][0]["result"] == expected["predictions"][0]["result"] != []
    assert sorted(labels_in(site.project["label_config"])) == sorted(MODELS["starter"].labels)
    proxy.seen.clear()
    assert not imports_torch("push", site.folder, "--project", site.project["id"], *STARTER, "--no-cache")
    assert site.push().err == "nothing new; 2 up to date\n"
    assert site.pipe(detected, "-q").err == ""
    assert proxy.writes == []
    assert site.stream() == [labels_of(task["predictions"][0]) for task in detected]


def test_an_idle_run_reads_no_audio(site, monkeypatch):
    site.add("a.wav")
    site.push()
    monkeypatch.setattr("sedtool.store.notes.sha256_of", lambda path: pytest.fail(f"read {path}"))
    assert "nothing new" in site.push().err


@real_only
def test_curl_imports_what_detect_writes_and_push_then_adds_only_the_storage(site, server):
    site.add("a #1.wav")
    project = site.create(site.sedtool("config", "--model", "starter", "--tags").out)
    tasks = site.sedtool("detect", site.folder, *STARTER, "--tags").out
    headers = ["-H", f"Authorization: Token {server.token}", "-H", "Content-Type: application/json"]
    command = ["curl", "-sS", "--fail-with-body", *headers, "--data-binary", "@-"]
    subprocess.run(
        [*command, f"{server.url}/api/projects/{project}/import"], input=tasks.encode(), check=True
    )
    assert server.request("GET", site.url("a #1.wav")).status_code == 404
    assert "nothing new" in site.push("--tags").err
    assert server.request("GET", site.url("a #1.wav")).ok and site.counts == [1]


def test_a_dry_run_lists_the_work_and_writes_nothing(site, proxy):
    site.add("a.wav")
    assert site.push("--dry-run").out == "add\ta.wav\n" and proxy.writes == []
    site.push()
    site.add("b.wav")
    proxy.seen.clear()
    assert site.push("--dry-run", "--keep", "all").out == "update\ta.wav\nadd\tb.wav\nwithdraw\ta.wav\n"
    assert "'Wind'" in site.pipe([site.task("c.wav", "Dog", "Wind")], "--dry-run").err
    assert proxy.writes == []


@real_only
def test_a_personal_token_works_and_is_renewed(site, proxy, personal_token, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", f"{personal_token}\n")
    proxy.on(IMPORT, lambda _: Reply.of({"detail": "Token is expired"}, 401))
    site.pipe([site.task("a.wav", "Dog")])
    assert site.counts == [1] and proxy.seen.count("POST /api/token/refresh/") == 2


@pytest.mark.parametrize("kind", ["legacy", "personal"])
@real_only
def test_no_message_shows_the_token(site, proxy, server, personal_token, monkeypatch, kind):
    token = server.token if kind == "legacy" else personal_token
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    proxy.on(IMPORT, lambda exchange: Reply.of({"detail": f"refused {exchange.headers}"}, 400))
    echoed = site.pipe([site.task("a.wav", "Dog")], code=2).err
    assert "***" in echoed and token not in echoed and "eyJ" not in echoed
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token[:-6] + "wrongs")
    refused = site.pipe([], code=2).err
    assert "LABEL_STUDIO_API_KEY" in refused and token[:-6] not in refused


def test_a_wrong_address_or_project_is_explained(site, server, sedtool):
    assert "--url" in site.pipe([], "--url", f"{server.url}/projects/1/data", code=2).err
    assert "no project 9999" in sedtool("push", "-", "--project", 9999, code=2).err
    assert "3 to 50" in sedtool("push", "-", "--project", "x" * 51, code=2).err
    ids = site.create(), site.create()
    assert f"{ids[0]}, {ids[1]}" in site.pipe([], code=2).err


def test_nothing_to_send_makes_no_project(site, server):
    assert site.pipe([]).err == "nothing new\n"
    assert "stdin is empty" in site.pipe("", code=2).err
    assert server.projects(site.title) == []


def test_predictions_fit_the_projects_own_config(site):
    site.create(OWN_CONFIG)
    before = site.project["label_config"]
    for version in ("v1", "v2"):  # the second takes the route on which the server validates
        said = site.pipe([site.task("a.wav", "Dog", "Wind", "Speech", "개 & 고양이", version=version)]).err
        assert "left out" in said and "'Wind' (1)" in said
    (task,) = site.tasks
    assert task["data"]["clip"] == site.url("a.wav") and site.project["label_config"] == before
    assert [
        [(item["from_name"], item["to_name"], *item["value"]["labels"]) for item in prediction["result"]]
        for prediction in task["predictions"]
    ] == 2 * [[("sound", "wave", "d"), ("people", "wave", "Speech"), ("sound", "wave", "개 & 고양이")]]


def test_a_label_that_was_left_out_arrives_once_the_config_has_it(site, server):
    project = site.create(config_of("Dog"))
    tasks = [site.task("a.wav", "Dog", "Wind"), site.task("b.wav", "Dog")]
    site.pipe(tasks)
    server.api("PATCH", f"projects/{project}", {"label_config": config_of("Dog", "Wind")})
    site.pipe(tasks), site.pipe(tasks)
    assert site.counts == [2, 1] and site.stream() == [["Dog", "Wind"], ["Dog"]]


def test_no_common_label_points_to_label_maps(site, tmp_path):
    site.create(config_of("말소리"))
    site.add("a.wav")
    assert "--labels FILE" in site.push(code=2).err
    assert "--labels FILE" in site.pipe([site.task("b.txt", "Dog")], code=2).err
    assert site.tasks == []
    (tmp_path / "map.csv").write_text("Speech,말소리\n", encoding="utf-8")
    site.push("--labels", tmp_path / "map.csv")
    assert site.stream() == [["말소리"]]


def test_a_project_that_cannot_take_the_predictions_is_left_alone(site, server):
    project = site.create("<View></View>")
    assert "sedtool config" in site.pipe([site.task("a.wav", "Dog")], code=2).err
    server.api("PATCH", f"projects/{project}", {"label_config": config_of("Dog")})
    assert "no Choices" in site.pipe([site.task("a.wav", "Dog")], "--tags", code=2).err
    assert site.tasks == []


@pytest.mark.parametrize(("choice", "ticked"), [("multiple", ["Cat", "Dog"]), ("single", ["Cat"])])
def test_a_project_with_only_choices_gets_the_likeliest_ticked(site, choice, ticked):
    options = '<Choice value="Dog"/><Choice value="Cat"/>'
    site.create(
        '<View><Audio name="audio" value="$audio"/>'
        f'<Choices name="heard" toName="audio" choice="{choice}">{options}</Choices></View>'
    )
    task = site.task("a.wav", "Dog", "Cat")
    task["predictions"][0]["result"][1]["score"] = 0.9
    site.pipe([task])
    (item,) = site.tasks[0]["predictions"][0]["result"]
    assert (item["from_name"], item["value"]) == ("heard", {"choices": ticked})


def test_a_new_project_gets_labels_that_first_show_in_a_later_batch(site, monkeypatch):
    monkeypatch.setattr("sedtool.studio.batches.BATCH_TASKS", 1)
    site.pipe([site.task("a.wav"), site.task("b.wav", "개"), site.task("c.wav", "고양이")])
    assert site.stream() == [[], ["개"], ["고양이"]]
    assert labels_in(site.project["label_config"]) == ["개", "고양이"]


def test_results_that_the_editor_would_misdraw_are_mended_or_refused(site):
    def changed(name, *changes):
        task = site.task(name)
        task["predictions"][0]["result"] = [regions("Dog")[0] | change for change in changes]
        return task

    def times(start, end):
        return {"value": {"start": start, "end": end, "labels": ["Dog"]}}

    mended = changed("a.wav", {"id": 1}, {"id": 1, "type": "Labels"}, {"id": "x#1"}, times(2, 9))
    mended["meta"]["duration_s"] = 5
    faults = [times(-1, 1), times("1", "2"), times(2, 1), times(1, 1), {"score": 7}, times(0, float("nan"))]
    bad = [changed(f"{number}.wav", fault) for number, fault in enumerate(faults)]
    said = site.pipe([mended, *bad, mended, mended | {"meta": {"sha256": "other"}}], code=1).err
    assert [f"stdin, task {number}:" in said for number in range(1, 10)] == [0, 1, 1, 1, 1, 1, 1, 0, 1]
    (task,) = site.tasks
    result = task["predictions"][0]["result"]
    assert len({item["id"].partition("#")[0] for item in result}) == 4
    assert {item["type"] for item in result} == {"labels"} and result[3]["value"]["end"] == 5

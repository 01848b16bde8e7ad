"""Neither duplicates nor gaps, whatever happens between push and the server."""

import json
import os
import subprocess
import threading
import time

import pytest

from tests.conftest import COMMAND, spawn
from tests.studio.conftest import IMPORT, PREDICTIONS
from tests.studio.proxy import Reply

FAULTS = {
    "503 before": lambda exchange: Reply(503),
    "500 after": lambda exchange: exchange.forward() and Reply(500),
    "504 after": lambda exchange: exchange.forward() and Reply(504),
    "a page after": lambda exchange: exchange.forward() and Reply(200),
    "dropped before": lambda exchange: None,
    "dropped after": lambda exchange: exchange.forward() and None,
}


def three(site, version="v1"):
    return [site.task(f"{name}.wav", "Dog", version=version) for name in "abc"]


def start(site, **options):
    command = [*COMMAND, "push", "-", "--project", site.title]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def feed(process, tasks):
    process.stdin.write(json.dumps(tasks))
    process.stdin.close()


@pytest.mark.parametrize("fault", FAULTS)
def test_every_write_survives(site, proxy, server, fault):
    for write in ("POST /api/projects/$", "POST /api/storages", IMPORT, PREDICTIONS, "PATCH /api/projects"):
        proxy.on(write, FAULTS[fault])
    assert "sent 3 tasks" in site.pipe(three(site)).err
    site.pipe(three(site, "v2"))
    assert proxy.tampered == 5 and not any(request.startswith("DELETE") for request in proxy.seen)
    assert site.counts == [2, 2, 2] and site.project["model_version"] == "v2"
    assert len(server.api("GET", "storages/localfiles", project=site.project["id"])) == 1


def test_a_request_that_times_out_and_lands_later_is_not_sent_again(site, proxy):
    proxy.on(IMPORT, lambda exchange: time.sleep(4) or exchange.forward())
    site.pipe(three(site), "--timeout", 3)
    assert site.counts == [1, 1, 1] and sum("/import" in request for request in proxy.writes) == 1


@pytest.mark.parametrize("write", [IMPORT, PREDICTIONS])
def test_a_request_that_lands_after_the_run_is_taken_back_by_the_next(site, proxy, write):
    late = []
    proxy.on(write, late.append)
    site.pipe(three(site)), site.pipe(three(site, "v2"))
    late[0].forward()
    assert site.counts != [2, 2, 2]
    site.pipe(three(site, "v2"))
    assert site.counts == [2, 2, 2]


def test_a_duplicate_that_someone_worked_on_or_imported_is_kept(site, proxy, server):
    late = []
    proxy.on(IMPORT, late.append)
    site.pipe(three(site))
    late[0].forward()
    site.annotate(site.tasks[3])
    server.api("POST", f"tasks/{site.tasks[4]['id']}/drafts", {"result": []})
    server.api("POST", f"projects/{site.project['id']}/import", three(site)[:1])
    assert "3 of the project's tasks repeat" in site.pipe(three(site)).err
    assert len(site.tasks) == 6


def test_a_kill_after_the_server_committed(site, proxy):
    with start(site) as process:
        proxy.on(IMPORT, lambda exchange: exchange.forward() and process.kill())
        feed(process, three(site)[:2])
        assert process.wait() == -9
    assert "sent 1 task " in site.pipe(three(site)).err and site.counts == [1, 1, 1]


def test_runs_on_one_machine_take_turns(site, proxy):
    with start(site) as first, start(site) as second:
        feed(first, three(site)), feed(second, three(site))
        assert (first.wait(), second.wait()) == (0, 0)
    assert site.counts == [1, 1, 1] and sum("/import" in request for request in proxy.writes) == 1


def test_runs_on_two_machines_that_write_at_the_same_moment(site, proxy, tmp_path):
    both, one_by_one = threading.Barrier(2, timeout=60), threading.Lock()

    def together(exchange):
        both.wait()
        with one_by_one:
            return exchange.forward()

    for write in ("POST /api/projects/$", IMPORT, PREDICTIONS):
        proxy.on(write, together, times=2)
    here, there = ({**os.environ, "SEDTOOL_CACHE_DIR": str(tmp_path / name)} for name in "ab")
    for count, version in enumerate(("v1", "v2"), 1):
        with start(site, env=here) as first, start(site, env=there) as second:
            feed(first, three(site, version)), feed(second, three(site, version))
            assert (first.wait(), second.wait()) == (0, 0), first.stderr.read() + second.stderr.read()
        assert site.counts == [count] * 3
    assert proxy.tampered == 6


def test_tasks_are_sent_while_the_pipe_is_still_open(site, proxy):
    first, *rest = three(site)
    arrived = threading.Event()
    proxy.on(IMPORT, lambda exchange: (exchange.forward(), arrived.set())[0])
    with start(site) as process:
        print(f"[\n{json.dumps(first)}", end="", file=process.stdin, flush=True)
        assert arrived.wait(60) and site.counts == [1]
        process.communicate(f",\n{json.dumps(rest)[1:]}")
    assert process.returncode == 0 and site.counts == [1, 1, 1]


def test_a_pipe_that_is_cut_short_keeps_what_arrived(site):
    cut = json.dumps(three(site))[:-30]
    assert "cut short" in spawn("push", "-", "--project", site.title, input=cut, code=1).err
    assert site.counts == [1, 1]


@pytest.mark.parametrize("write", [IMPORT, PREDICTIONS])
def test_what_the_server_drops_with_a_201_is_sent_again(site, proxy, write):
    def lose_one(exchange):
        exchange.body = json.dumps(json.loads(exchange.body)[1:]).encode()
        return exchange.forward()

    proxy.on(write, lose_one)
    site.pipe(three(site)), site.pipe(three(site, "v2"))
    assert site.counts == [2, 2, 2] and proxy.tampered == 1


def test_predictions_that_the_server_never_keeps_are_an_error(site, proxy):
    site.pipe(three(site))
    proxy.on(PREDICTIONS, lambda _: Reply.of({"created": 0}, 201), times=9)
    assert "kept 0 of 3" in site.pipe(three(site, "v2"), code=2).err
    assert site.project["model_version"] == "v1"


def test_a_gateway_that_limits_bodies_and_pages(site, proxy):
    def cap(exchange):
        exchange.path = exchange.path.replace("page_size=2500", "page_size=2")
        return exchange.forward()

    proxy.on(IMPORT, lambda sent: Reply(413) if len(json.loads(sent.body)) > 1 else sent.forward(), times=9)
    proxy.on("GET /api/tasks", cap, times=99)
    site.pipe(three(site))
    assert "3 up to date" in site.pipe(three(site)).err and site.counts == [1, 1, 1]
    assert any("page=2&" in request for request in proxy.seen)


def test_an_import_in_the_background_is_awaited(site, proxy):
    queued = []

    def finish(_):
        return Reply.of(json.loads(queued[0].forward().body) | {"status": "completed"})

    proxy.on(IMPORT, lambda exchange: queued.append(exchange) or Reply.of({"import": 5}, 201))
    proxy.on("GET .*/imports/5", lambda _: Reply.of({"status": "in_progress"}))
    proxy.on("GET .*/imports/5", finish)
    site.pipe(three(site))
    assert site.counts == [1, 1, 1] and proxy.tampered == 3


def test_a_failed_imports_own_error_is_shown(site, proxy, server):
    proxy.on(IMPORT, lambda _: Reply.of({"import": 5}, 201))
    proxy.on("GET .*/imports/5", lambda _: Reply.of({"status": "failed", "error": f"No room {server.token}"}))
    assert "import 5 failed: No room ***" in site.pipe(three(site), code=2).err


@pytest.mark.parametrize("body", [b"", b"null", b"{}"])
@pytest.mark.parametrize("request_line", ["GET /api/projects/\\?", "POST /api/projects/$", "GET /api/tasks"])
def test_an_empty_answer_is_explained(site, proxy, body, request_line):
    proxy.on(request_line, lambda _: Reply(200, body), times=9)
    assert "does not answer as Label Studio does" in site.pipe(three(site), code=2).err

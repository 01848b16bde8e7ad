"""Downloading and checking weights, against a server on this machine."""

import hashlib
import http.server
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate
from pathlib import Path

import numpy as np
import pytest
import torch

from sedtool.models.catalogue import MODELS
from sedtool.models.network import read_checkpoint
from sedtool.models.spec import Download
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import STARTER

WEIGHTS = MODELS["starter"].weights.read_bytes()


@pytest.fixture
def server(monkeypatch):
    """Makes the starter a model that must be downloaded, and serves it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            httpd.asked.append(self.headers)
            status, headers = httpd.answers.pop(0) if httpd.answers else (httpd.status, {})
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if httpd.takes_ranges else 0
            if not self.headers["User-Agent"].startswith("sedtool/"):
                status = 403
            self.send_response(206 if start and status == 200 else status)
            for name, value in {"Content-Length": len(httpd.body) - start, **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            httpd.on_request()
            with suppress(OSError):
                self.wfile.write(httpd.body[start:][: httpd.most_bytes])

        def log_message(self, *_):
            pass

    httpd = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.status, httpd.body = 0, 200, WEIGHTS
    httpd.asked, httpd.answers, httpd.takes_ranges, httpd.most_bytes = [], [], True, None
    httpd.on_request = lambda: None
    monkeypatch.setattr("sedtool.models.download.PAUSE_S", 0)
    url = f"http://127.0.0.1:{httpd.server_port}/w.bin"
    download = Download("w.bin", url, len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest(), "~/other/w.bin")
    monkeypatch.setitem(MODELS, "starter", replace(MODELS["starter"], weights=download))
    monkeypatch.delenv("SEDTOOL_MODEL_MIRROR")
    threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def saved():
    return Path(os.environ["SEDTOOL_CACHE_DIR"], "models", "w.bin")


def test_weights_download_once(sedtool, server):
    assert str(saved()) not in sedtool("models").out
    first = sedtool("detect", SAMPLE_AUDIO, *STARTER, "--no-cache")
    assert sedtool("detect", SAMPLE_AUDIO, *STARTER, "--no-cache").out == first.out
    assert str(saved()) in sedtool("models", "--fetch", "starter").out
    assert server.requests == 1


def test_runs_that_start_together_share_one_download(server):
    from sedtool.models.weights import fetch

    server.on_request = lambda: time.sleep(0.2)  # long enough for the others to start
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(fetch, [MODELS["starter"].weights] * 3)) == {saved()}
    assert saved().read_bytes() == WEIGHTS
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": WEIGHTS[::-1]}, "checksum"),
        ({"body": WEIGHTS * 2}, "checksum"),
        ({"body": b""}, "sent only 0 of"),
        ({"most_bytes": 200_000, "takes_ranges": False}, "connection failed"),
        ({"status": 404}, "answered 404"),
        ({"answers": [(429, {"Retry-After": "7200"})]}, "wait 120 minutes"),
        ({"status": 503}, "answered 503"),
    ],
)
def test_a_bad_download_is_not_kept(sedtool, server, fault, cause):
    vars(server).update(fault)
    assert cause in sedtool("models", "--fetch", "starter", code=2).err
    assert not saved().exists()


def test_a_busy_host_is_asked_again_when_it_says(sedtool, server, monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    server.answers = [
        (429, {"Retry-After": "7"}),
        (503, {"Retry-After": formatdate(time.time() + 60, usegmt=True)}),
    ]
    assert "trying again in 7 s" in sedtool("models", "--fetch", "starter").err
    assert pauses == [7, pytest.approx(55, abs=6)] and saved().read_bytes() == WEIGHTS


def test_a_download_that_keeps_breaking_goes_on_from_where_it_was(sedtool, server):
    server.most_bytes = 2**18
    sedtool("models", "--fetch", "starter")
    assert saved().read_bytes() == WEIGHTS
    assert [asked["Range"] for asked in server.asked[1:]] == [
        f"bytes={n}-" for n in range(2**18, len(WEIGHTS), 2**18)
    ]


@pytest.mark.parametrize(
    ("first_body", "takes_ranges"), [(WEIGHTS, True), (WEIGHTS, False), (WEIGHTS[::-1], True)], ids=range(3)
)
def test_the_next_run_finishes_a_broken_download(sedtool, server, first_body, takes_ranges):
    vars(server).update(body=first_body, most_bytes=2**18, answers=[(200, {}), (404, {})])
    sedtool("models", "--fetch", "starter", code=2)
    vars(server).update(body=WEIGHTS, most_bytes=None, takes_ranges=takes_ranges)
    sedtool("models", "--fetch", "starter")
    assert server.asked[2]["Range"] == "bytes=262144-" and saved().read_bytes() == WEIGHTS


@pytest.mark.parametrize(("content", "requests"), [(WEIGHTS, 0), (WEIGHTS[:-1], 1)], ids=["valid", "cut"])
def test_another_programs_copy_is_used_only_if_valid(sedtool, server, content, requests):
    (Path.home() / "other").mkdir()
    (Path.home() / "other" / "w.bin").write_bytes(content)
    sedtool("detect", SAMPLE_AUDIO, *STARTER)
    assert server.requests == requests


def test_damaged_weights_are_fetched_again(sedtool, server):
    sedtool("models", "--fetch", "starter")
    saved().write_bytes(WEIGHTS[::-1])
    sedtool("models", "--fetch", "starter")
    assert saved().read_bytes() == WEIGHTS


def test_with_no_network_the_error_says_what_to_do(sedtool, monkeypatch):
    monkeypatch.setenv("SEDTOOL_MODEL_MIRROR", "http://user:secret@127.0.0.1:1")
    outcome = sedtool("detect", SAMPLE_AUDIO, code=2)
    assert outcome.out == "" and "secret" not in outcome.err
    for part in (
        "https://zenodo.org/records/3987831",
        str(saved().parent),
        "--checkpoint",
        "--model starter",
    ):
        assert part in outcome.err


def test_the_clip_level_lookalike_is_refused_by_name_or_checksum(sedtool, tmp_path, monkeypatch):
    (tmp_path / "Cnn14_mAP=0.431.pth").write_bytes(b"named")
    (tmp_path / "renamed.pth").write_bytes(b"renamed")
    lookalikes = MODELS["panns"].weights.lookalikes
    monkeypatch.setitem(lookalikes, hashlib.sha256(b"renamed").hexdigest(), "Cnn14_mAP=0.431.pth")
    for path in tmp_path.iterdir():
        err = sedtool("detect", SAMPLE_AUDIO, "--checkpoint", path, code=2).err
        assert "is Cnn14_mAP=0.431.pth, which tags whole clips" in err


@pytest.mark.parametrize("module", [b"numpy._core.multiarray", b"numpy.core.multiarray"])
def test_a_checkpoint_with_a_training_runs_numpy_state_loads(tmp_path, module):
    sampler = {
        "queue": [np.int64(3)],
        "indexes": [np.arange(4)],
        "random": np.random.RandomState(0).get_state(),
    }
    state = {"iteration": 5, "model": {"a": torch.ones(2), "b": np.ones(2, np.float32)}, "sampler": sampler}
    torch.save(state, path := tmp_path / "x.pth", _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core.multiarray", module))
    assert [tensor.tolist() for tensor in read_checkpoint(path).values()] == [[1, 1]] * 2


@pytest.mark.parametrize("wrapped", [False, True], ids=["bare", "in an array"])
def test_code_in_a_checkpoint_is_never_run(sedtool, tmp_path, wrapped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": np.array([MakesAFolder()]) if wrapped else MakesAFolder()}, tmp_path / "code.pth")
    assert (
        "plain weights" in sedtool("detect", SAMPLE_AUDIO, "--checkpoint", tmp_path / "code.pth", code=2).err
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("model", list(MODELS))
def test_a_checkpoint_that_is_no_such_thing_is_a_clear_error(sedtool, tmp_path, model):
    (tmp_path / "page.pth").write_text("<html>Not found</html>")
    for name in ("page.pth", "absent.pth"):
        assert (
            name
            in sedtool("detect", SAMPLE_AUDIO, "--model", model, "--checkpoint", tmp_path / name, code=2).err
        )

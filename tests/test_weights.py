"""Downloading and checking weights, against a server on this machine."""

import hashlib
import http.server
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from sedtool.models.catalogue import MODELS, Download
from tests.conftest import SAMPLE_AUDIO
from tests.sounds import STARTER

WEIGHTS = MODELS["starter"].weights.read_bytes()


@pytest.fixture
def server(monkeypatch):
    """Makes the starter a model that must be downloaded, and serves it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            self.send_response(httpd.status)
            self.send_header("Content-Length", str(len(WEIGHTS)))
            self.end_headers()
            time.sleep(0.2)  # long enough for a second run to start meanwhile
            self.wfile.write(httpd.body)

        def log_message(self, *_):
            pass

    httpd = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.status, httpd.body = 0, 200, WEIGHTS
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

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(fetch, [MODELS["starter"].weights] * 3)) == {saved()}
    assert saved().read_bytes() == WEIGHTS
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": WEIGHTS[::-1]}, "checksum"),
        ({"body": WEIGHTS[:1000]}, "connection failed"),
        ({"status": 503}, "answered 503"),
    ],
)
def test_a_bad_download_is_not_kept(sedtool, server, fault, cause):
    vars(server).update(fault)
    assert cause in sedtool("models", "--fetch", "starter", code=2).err
    assert not saved().exists()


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


def test_code_in_a_checkpoint_is_never_run(sedtool, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": MakesAFolder()}, tmp_path / "code.pth")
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


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_device_is_an_error_not_a_switch(sedtool):
    assert "no cuda device" in sedtool("detect", SAMPLE_AUDIO, *STARTER, "--device", "cuda", code=2).err

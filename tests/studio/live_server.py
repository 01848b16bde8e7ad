"""A real Label Studio on loopback, and a plain client for it that shares no code with sedtool."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests

ENVIRONMENT = Path(os.environ.get("SEDTOOL_TEST_SERVER_ENV") or Path.home() / ".cache/sedtool-test-server")
PROGRAM = ENVIRONMENT / "bin" / "label-studio"
USER = "annotator@example.com"
_START_S = 300


@dataclass(frozen=True)
class LiveServer:
    url: str
    token: str
    password: str
    root: Path

    def request(self, method, path, **options):
        headers = {"Authorization": f"Token {self.token}"} | options.pop("headers", {})
        return requests.request(method, self.url + path, headers=headers, timeout=300, **options)

    def api(self, method, path, body=None, **query):
        reply = self.request(method, f"/api/{path}", json=body, params=query)
        assert reply.ok, reply.text[:2000]
        return reply.json() if reply.content else None

    def create(self, title, config):
        return self.api("POST", "projects", {"title": title, "label_config": config})["id"]

    def projects(self, title):
        return [p for p in self.api("GET", "projects", title=title)["results"] if p["title"] == title]

    def tasks(self, project):
        return self.api("GET", "tasks", project=project, fields="all", page_size=10_000)["tasks"]


@contextmanager
def live_server(folder: Path) -> Iterator[LiveServer]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = LiveServer(
        f"http://127.0.0.1:{port}", secrets.token_hex(20), secrets.token_hex(8), folder / "audio"
    )
    server.root.mkdir(exist_ok=True)
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder / "data"),
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(server.root),
    }
    command = [PROGRAM, "start", "-b", "--internal-host", "127.0.0.1", "-p", str(port), "--username", USER]
    command += ["--password", server.password, "--user-token", server.token, "--enable-legacy-api-token"]
    log_path = folder / "server.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, env=settings, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + _START_S
            while not _is_up(server):
                assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()[-3000:]
                time.sleep(0.3)
            yield server
        finally:
            process.kill()


def _is_up(server):
    with suppress(requests.ConnectionError):
        return requests.get(f"{server.url}/health", timeout=_START_S).ok
    return False

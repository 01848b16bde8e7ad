import itertools
import json
import os
import shutil
from urllib.parse import quote
from xml.etree.ElementTree import fromstring

import pytest

from tests.conftest import SAMPLE_AUDIO
from tests.studio.live_server import PROGRAM, live_server
from tests.studio.proxy import proxy_to
from tests.studio.stand_in import stand_in_server

STARTER = ("--model", "starter", "--threads", 1)
IMPORT, PREDICTIONS = r"POST .*/import\?", "POST .*/import/predictions"
_REAL = pytest.param("real", marks=pytest.mark.server)
real_only = pytest.mark.parametrize("server", [_REAL], indirect=True)
_numbers = itertools.count(1)


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {what}; run .ci/install-label-studio")


@pytest.fixture(scope="session")
def real_server(tmp_path_factory):
    require(PROGRAM.exists(), PROGRAM)
    with live_server(tmp_path_factory.mktemp("label-studio")) as running:
        yield running


@pytest.fixture(params=["stand-in", _REAL])
def server(request, tmp_path_factory):
    if request.param == "real":
        yield request.getfixturevalue("real_server")
    else:
        with stand_in_server(tmp_path_factory.mktemp("audio")) as running:
            yield running


@pytest.fixture
def proxy(server):
    with proxy_to(server.url) as running:
        yield running


@pytest.fixture
def site(server, proxy, sedtool, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", proxy.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.token)
    monkeypatch.setenv("LOCAL_FILES_DOCUMENT_ROOT", str(server.root))
    monkeypatch.setattr("sedtool.studio.retries._TRIES", 3)
    monkeypatch.setattr("sedtool.studio.retries._BACKOFF", lambda _: 0.01)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return Site(server, sedtool)


class Site:
    """A folder of recordings under the server's root, and a project title, both of this test's own."""

    def __init__(self, server, sedtool):
        self.server, self.sedtool = server, sedtool
        self.title = f"Site {next(_numbers)}"
        self.folder = server.root / self.title.replace(" ", "-")
        self.folder.mkdir()

    def add(self, name, sample="reading.wav"):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(SAMPLE_AUDIO / sample, path)

    def url(self, name):
        return f"/data/local-files/?d={self.folder.name}/{quote(name)}"

    def task(self, name, *labels, version="v1", audio="1"):
        """A ready task, for a file that exists."""
        (self.folder / name).write_bytes(b"audio")
        prediction = {"model_version": version, "score": 0.5, "result": regions(*labels)}
        meta = {"sha256": audio, "folder": self.folder.name}
        return {"data": {"audio": self.url(name)}, "meta": meta, "predictions": [prediction]}

    def create(self, config=None):
        return self.server.create(self.title, config or config_of("Dog", "Cat", "Speech"))

    def push(self, *options, path=None, code=0):
        return self.sedtool(
            "push", path or self.folder, "--project", self.title, *STARTER, *options, code=code
        )

    def pipe(self, tasks, *options, code=0):
        text = tasks if isinstance(tasks, str) else json.dumps(tasks)
        return self.sedtool("push", "-", "--project", self.title, *options, stdin=text.encode(), code=code)

    @property
    def project(self):
        (only,) = self.server.projects(self.title)
        return only

    @property
    def tasks(self):
        return self.server.tasks(self.project["id"])

    @property
    def links(self):
        return [task["data"]["audio"] for task in self.tasks]

    @property
    def audio(self):
        return [self.server.request("GET", link).content for link in self.links]

    @property
    def storages(self):
        listed = self.server.api("GET", "storages/localfiles", project=self.project["id"])
        return [storage["path"] for storage in sorted(listed, key=lambda storage: storage["id"])]

    @property
    def counts(self):
        """Each task's number of predictions."""
        return [len(task["predictions"]) for task in self.tasks]

    def annotate(self, task, result=None, **fields):
        fields["result"] = regions("Cat") if result is None else result
        return self.server.api("POST", f"tasks/{task['id']}/annotations", fields)

    def accept(self, task, **fields):
        """Submits its newest prediction."""
        seen = max(task["predictions"], key=lambda one: one["id"])
        return self.annotate(task, **{"result": seen["result"], "parent_prediction": seen["id"]} | fields)

    def colleague(self):
        """The id of a new user."""
        organization = self.server.api("GET", "current-user/whoami")["active_organization"]
        user = {"email": f"{self.folder.name}@example.com", "username": self.folder.name}
        return self.server.api("POST", "users", user | {"active_organization": organization})["id"]

    def pull(self, *options):
        """With no options, as the records of JSON Lines."""
        out = self.sedtool("pull", "--project", self.title, *(options or ["--format", "jsonl"])).out
        return out if options else list(map(json.loads, out.splitlines()))

    def stream(self):
        """The labels that "Label All Tasks" pre-fills in each open task. This labels them all."""
        shown = []
        while (reply := self.server.request("GET", f"/api/projects/{self.project['id']}/next")).ok:
            task = reply.json()
            newest = max(task["predictions"], key=lambda p: p["id"], default={"result": []})
            shown.append(labels_of(newest))
            self.annotate(task)
        return shown


def regions(*labels):
    return [
        {
            "id": f"r{number}",
            "from_name": "label",
            "to_name": "audio",
            "type": "labels",
            "score": 0.5,
            "value": {"start": number, "end": number + 1, "labels": [label]},
        }
        for number, label in enumerate(labels)
    ]


def labels_of(prediction):
    return [label for item in prediction["result"] for label in item["value"].get("labels", ())]


def labels_in(config):
    return [label.get("value") for label in fromstring(config).iter("Label")]


def config_of(*labels):
    options = "".join(f'<Label value="{label}"/>' for label in labels)
    labels = f'<Labels name="label" toName="audio">{options}</Labels>'
    return f'<View><Audio name="audio" value="$audio"/>{labels}</View>'

"""Adding tasks, predictions and files to a project, and checking the server's counts of them."""

import time
from collections.abc import Callable, Sequence
from typing import IO, Any, TypeVar

from sedtool.errors import SedtoolError
from sedtool.studio.held import Held, copied_from
from sedtool.studio.ledger import Ledger
from sedtool.studio.project import Project
from sedtool.studio.server import Refused, Server, Unsure, persist
from sedtool.studio.tasks import Json

_Item = TypeVar("_Item")

BATCH_TASKS = 1000
_POLL_S = 0.5


class Writer:
    def __init__(self, server: Server, project: Project, ledger: Ledger, data_key: str) -> None:
        self.server, self.project, self.ledger, self._data_key = server, project, ledger, data_key

    def surely(self, write: Callable[[], None]) -> None:
        """`write` decides from the ledger what is missing. It runs again whenever its outcome is unsure."""

        def attempt() -> None:
            self.ledger.refresh()
            try:
                write()
            except Unsure as fault:
                self.ledger.distrust(fault)
                raise

        persist(attempt)

    def add_tasks(self, tasks: Sequence[Json]) -> None:
        def add(some: Sequence[Json]) -> None:
            reply = self._import(some, return_task_ids="true")
            sent = len(some), sum(len(task["predictions"]) for task in some)
            stored = len(reply.get("task_ids") or ()), reply.get("prediction_count")
            if stored != sent:
                raise Unsure(f"Label Studio counted {stored[0]} of {sent[0]} tasks, {stored[1]} predictions")
            for task_id, task in zip(reply["task_ids"], some, strict=True):
                versions = {prediction["model_version"] for prediction in task["predictions"]}
                url = task["data"][self._data_key]
                self.ledger.note_task(Held(task_id, task["data"], url, task["meta"], versions, len(versions)))

        _within_size_limit(add, tasks)

    def add_predictions(self, predictions: Sequence[tuple[Held, Json]]) -> None:
        def add(some: Sequence[tuple[Held, Json]]) -> None:
            body = [prediction | {"task": held.id} for held, prediction in some]
            created = self.server.send("POST", f"{self.project.path}/import/predictions", body).get("created")
            if created != len(some):
                raise Unsure(
                    f"Label Studio kept {created} of {len(some)} predictions; its log says why. "
                    "The labeling config may have changed"
                )
            for held, prediction in some:
                self.ledger.note_prediction(held, prediction["model_version"], bool(copied_from(prediction)))

        _within_size_limit(add, predictions)

    def upload(self, name: str, file: IO[bytes]) -> str:
        """The file's URL. It becomes no task, so that a task never exists without its prediction."""
        reply = self._import(None, files={"file": (name, file)}, commit_to_project="false")
        stored: str = self.server.get(f"import/file-upload/{reply['file_upload_ids'][0]}")["file"]
        return stored if "/data/upload/" in stored else f"/data/{stored.lstrip('/')}"

    def _import(self, body: object, **options: Any) -> Json:
        reply: Json = self.server.send("POST", f"{self.project.path}/import", body, **options)
        job, deadline = reply.get("import"), time.monotonic() + self.server.timeout_s
        # Editions other than Community import in the background.
        while job and reply.get("status") != "completed":
            if reply.get("status") == "failed":
                raise SedtoolError(f"Label Studio's import {job} failed; its log says why")
            if time.monotonic() > deadline:
                raise SedtoolError(f"Label Studio's import {job} is not done; --timeout allows it longer")
            time.sleep(_POLL_S)
            reply = self.server.get(f"{self.project.path}/imports/{job}/")
        return reply


def _within_size_limit(add: Callable[[Sequence[_Item]], None], items: Sequence[_Item]) -> None:
    """Halves a batch that a gateway finds too large. The server refuses an empty one."""
    try:
        if items:
            add(items)
    except Refused as error:
        if error.status != 413 or len(items) == 1:
            raise
        _within_size_limit(add, items[: len(items) // 2])
        _within_size_limit(add, items[len(items) // 2 :])

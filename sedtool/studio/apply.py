"""Applying planned changes to a project, each exactly once."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, TypeVar

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.audio_urls import link_key
from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import Prediction
from sedtool.formats.label_studio.tasks import Task
from sedtool.studio.batches import BATCH_TASKS
from sedtool.studio.client import Client
from sedtool.studio.identity import Wanted
from sedtool.studio.layout import Layout
from sedtool.studio.listing import POLL_S, Listing, chunks
from sedtool.studio.plan import Change
from sedtool.studio.playable import upload
from sedtool.studio.retries import Refused, Unsure, persist
from sedtool.studio.survey import file_sha256

_Item = TypeVar("_Item")


class Applier:
    def __init__(
        self, client: Client, project_id: int, listing: Listing, check_link: Callable[[str], None]
    ) -> None:
        self._client, self._path, self._listing = client, f"projects/{project_id}", listing
        self._check_link = check_link
        self._uploads: dict[object, tuple[int, str]] = {}  # with no task yet: by place, the id and link
        self.failed_uploads: dict[object, str] = {}  # by place, the cause

    def apply(self, plan: Callable[[], Iterable[Change]], layout: Layout) -> None:
        """After an unclear answer it looks at what arrived, and asks for a new plan."""

        def attempt() -> None:
            self._listing.refresh()
            try:
                self._write(plan(), layout)
            except Unsure as fault:
                self._listing.distrust(fault)
                raise

        try:
            persist(attempt)
        except Refused:  # no task can come to need these now
            self._listing.refresh()
            used = {task.url for task in self._listing.tasks.values()}
            for upload_id, url in self._uploads.values():
                with suppress(SedtoolError):
                    if url not in used:
                        self._client.send("DELETE", f"import/file-upload/{upload_id}")
            raise
        self._uploads.clear()

    def _write(self, changes: Iterable[Change], layout: Layout) -> None:
        """A task's meta goes before its prediction, so that a kill in between leaves a gap that shows."""
        new, predictions, removals = [], [], []
        for action, task, wanted, prediction in changes:
            if action in ("remove", "withdraw"):
                removals.append((task, prediction))
                continue
            if wanted and not task.url:
                if not (url := self._upload(wanted)):
                    continue
                task = replace(task, url=url)
            if wanted and wanted.prediction and action in ("add", "update"):
                prediction = layout.fit(wanted.prediction, wanted.result)
            if action == "add":
                url = self._client.link(task.url)
                new.append(replace(task, url=url, predictions=(prediction,) if prediction else ()))
            else:
                self._edit(task, layout.data_key)
                predictions += [(task.id, prediction)] if prediction else []
        _in_batches(lambda some: self._add_tasks(some, layout.data_key), new)
        _in_batches(self._add_predictions, predictions)
        for task, prediction in removals:
            # An annotator may have begun since, and SQLite gives a deleted task's id to the next task.
            if [(now.url, now.is_worked_on) for now in self._listing.details([task])] == [(task.url, False)]:
                self._client.delete(f"predictions/{prediction.id}/" if prediction else f"tasks/{task.id}/")

    def _edit(self, task: Task, data_key: str) -> None:
        before, body = self._listing.tasks[task.id], {"meta": task.meta}
        if link_key(task.url) != link_key(before.url):
            task = replace(task, url=self._client.link(task.url))
            body["data"] = task.to_json(data_key)["data"]
        if "data" in body or task.meta != before.meta:
            self._client.patch(f"tasks/{task.id}/", body)
            self._listing.index.put(task)

    def _add_tasks(self, tasks: Sequence[Task], data_key: str) -> None:
        reply = self._import([task.to_json(data_key) for task in tasks], return_task_ids="true")
        sent = len(tasks), sum(len(task.predictions) for task in tasks)
        stored = len(reply.get("task_ids") or ()), reply.get("prediction_count")
        if stored != sent:
            raise Unsure(f"Label Studio counted {stored[0]} of {sent[0]} tasks, {stored[1]} predictions")
        for task_id, task in zip(reply["task_ids"], tasks, strict=True):
            self._listing.note_added(replace(task, id=task_id, predictions=()), task.predictions)

    def _add_predictions(self, predictions: Sequence[tuple[int, Prediction]]) -> None:
        body = [prediction.to_json() | {"task": task_id} for task_id, prediction in predictions]
        created = self._client.send("POST", f"{self._path}/import/predictions", body).get("created")
        if created != len(body):
            raise Unsure(
                f"Label Studio kept {created} of {len(body)} predictions; its log says why. "
                "The labeling config may have changed"
            )
        for task_id, prediction in predictions:
            self._listing.note_added(self._listing.tasks[task_id], [prediction])

    def _upload(self, wanted: Wanted) -> str | None:
        """The link, or None if it failed. The file alone makes no task, which would lack its prediction."""

        def send(name: str, file: IO[bytes]) -> tuple[int, str]:
            reply = self._import(None, files={"file": (name, file)}, commit_to_project="false")
            upload_id = reply["file_upload_ids"][0]
            stored: str = self._client.get(f"import/file-upload/{upload_id}")["file"]
            return upload_id, self._client.link(
                stored if "/data/upload/" in stored else f"/data/{stored.lstrip('/')}"
            )

        if wanted.path and wanted.place not in self._uploads and wanted.place not in self.failed_uploads:
            try:
                if file_sha256(wanted.path) not in (wanted.task.sha256, None):
                    raise RecordingError("its file has changed since it was detected; detect it again")
                self._uploads[wanted.place] = upload(wanted.path, send)
                self._check_link(self._uploads[wanted.place][1])
            except RecordingError as error:
                self.failed_uploads[wanted.place] = str(error)
        return self._uploads.get(wanted.place, (0, None))[1]

    def _import(self, body: object, **options: Any) -> Json:
        reply: Json = self._client.send("POST", f"{self._path}/import", body, **options)
        job, deadline = reply.get("import"), time.monotonic() + self._client.timeout_s
        # Editions other than Community import in the background.
        while job and reply.get("status") != "completed":
            if reply.get("status") == "failed":
                cause = self._client.harmless(reply.get("error")) or "its log says why"
                raise Refused(f"Label Studio's import {job} failed: {cause}")
            if time.monotonic() > deadline:
                raise SedtoolError(f"Label Studio's import {job} is not done; --timeout allows it longer")
            time.sleep(POLL_S)
            reply = self._client.get(f"{self._path}/imports/{job}/")
        return reply


def _in_batches(
    add: Callable[[Sequence[_Item]], None], items: Sequence[_Item], size: int = BATCH_TASKS
) -> None:
    """Halves a batch that a gateway finds too large."""
    for some in chunks(items, size):
        try:
            add(some)
        except Refused as error:
            if error.status != 413 or len(some) == 1:
                raise
            _in_batches(add, some, (len(some) + 1) // 2)

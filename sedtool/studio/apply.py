"""Applying planned changes to a project, each exactly once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from sedtool.formats.audio_urls import link_key
from sedtool.formats.label_studio.results import Prediction
from sedtool.formats.label_studio.tasks import Task
from sedtool.studio.batches import BATCH_TASKS
from sedtool.studio.client import Client
from sedtool.studio.imports import run_import
from sedtool.studio.layout import Layout
from sedtool.studio.listing import Listing, chunks
from sedtool.studio.plan import Change
from sedtool.studio.retries import Refused, Unsure, persist
from sedtool.studio.uploads import Uploads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_REMOVALS_PER_LOOK = 25
_REQUESTS_AT_ONCE = 3


@dataclass(frozen=True)
class Applier:
    _client: Client
    _project_id: int
    _listing: Listing
    _uploads: Uploads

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
            self._uploads.take_back({task.url for task in self._listing.tasks.values()})
            raise
        self._uploads.settle()

    def _write(self, changes: Iterable[Change], layout: Layout) -> None:
        """A task's meta goes before its prediction, so that a kill in between leaves a gap that shows."""
        new, edited, predictions, removals = [], {}, [], []
        for action, task, wanted, prediction in changes:
            if action in ("remove", "withdraw"):
                removals.append((task, prediction))
                continue
            if wanted and not task.url:
                if not (url := self._uploads.link(wanted)):
                    continue
                task = replace(task, url=url)
            if wanted and wanted.prediction and action in ("add", "update"):
                prediction = layout.fit(wanted.prediction, wanted.result)
            if action == "add":
                url = self._client.link(task.url)
                new.append(replace(task, url=url, predictions=(prediction,) if prediction else ()))
            else:
                edited[task.id] = task
                predictions += [(task.id, prediction)] if prediction else []
        self._edit(edited.values(), layout.data_key)
        _in_batches(lambda some: self._add_tasks(some, layout.data_key), new)
        _in_batches(self._add_predictions, predictions)
        for some in chunks(removals, _REMOVALS_PER_LOOK):
            self._remove(some)

    def _edit(self, tasks: Iterable[Task], data_key: str) -> None:
        def edit(task: Task) -> Task:
            before, body = self._listing.tasks[task.id], {"meta": task.meta}
            has_moved = link_key(task.url) != link_key(before.url)
            task = replace(task, url=self._client.link(task.url)) if has_moved else task
            if has_moved or task.other_data != before.other_data:
                body["data"] = task.to_json(data_key)["data"]
            if "data" in body or task.meta != before.meta:
                self._client.patch(f"tasks/{task.id}/", body)
            return task

        for task in _several_at_once(edit, tasks):
            self._listing.index.put(task)

    def _remove(self, removals: Sequence[tuple[Task, Prediction | None]]) -> None:
        """An annotator may have begun since, and SQLite gives a deleted task's id to the next task."""
        now = {(task.id, task.url): task for task in self._listing.details(task for task, _ in removals)}
        paths = defaultdict(list)
        for planned, prediction in removals:
            task = now.get((planned.id, planned.url))
            if task and not (task.may_refer_to(prediction) if prediction else task.is_worked_on):
                paths[task.id].append(f"predictions/{prediction.id}/" if prediction else f"tasks/{task.id}/")
        # One task's go in turn, or the server would miscount its predictions.
        _several_at_once(lambda some: list(map(self._client.delete, some)), paths.values())

    def _add_tasks(self, tasks: Sequence[Task], data_key: str) -> None:
        reply = run_import(
            self._client, self._project_id, [task.to_json(data_key) for task in tasks], return_task_ids="true"
        )
        sent = len(tasks), sum(len(task.predictions) for task in tasks)
        stored = len(reply.get("task_ids") or ()), reply.get("prediction_count")
        if stored != sent:
            raise Unsure(f"Label Studio counted {stored[0]} of {sent[0]} tasks, {stored[1]} predictions")
        for task_id, task in zip(reply["task_ids"], tasks, strict=True):
            self._listing.note_added(replace(task, id=task_id, predictions=()), task.predictions)

    def _add_predictions(self, predictions: Sequence[tuple[int, Prediction]]) -> None:
        body = [prediction.to_json() | {"task": task_id} for task_id, prediction in predictions]
        reply = self._client.send("POST", f"projects/{self._project_id}/import/predictions", body)
        created = reply.get("created")
        if created != len(body):
            raise Unsure(
                f"Label Studio kept {created} of {len(body)} predictions; its log says why. "
                "The labeling config may have changed"
            )
        for task_id, prediction in predictions:
            self._listing.note_added(self._listing.tasks[task_id], [prediction])


def _several_at_once(request: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """The server has no route to change many tasks, and part of each request's time is waiting."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(request, items))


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

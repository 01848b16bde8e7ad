"""What the project holds, read from the server and kept current as this run writes."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import COPIED_FROM, Prediction
from sedtool.formats.label_studio.tasks import DETAILED_FIELDS, LISTED_FIELDS, OUTDATED, Task
from sedtool.studio.client import Client
from sedtool.studio.identity import TaskIndex
from sedtool.studio.retries import Refused, Unsure, persist

_Item = TypeVar("_Item")

POLL_S = 0.5
_PAGE_SIZE = 2500
_IDS_PER_QUERY = 250  # keeps the URL within what gateways take
_LATE_COMMIT_S = 10
_COPIES = {"filter": "filter:tasks:predictions_results", "operator": "contains", "value": COPIED_FROM}


class Listing:
    """With a project id of 0, as in a dry run, it stays empty."""

    def __init__(self, client: Client, project_id: int, data_key: str) -> None:
        self._client, self._project_id, self._data_key = client, project_id, data_key
        self.index = TaskIndex()
        self._deleted: Sequence[Task] = ()
        self._expected, self._is_trusted = (0, 0), False  # the counts of tasks and of predictions
        self.refresh()

    @property
    def tasks(self) -> dict[int, Task]:
        return self.index.tasks

    def refresh(self) -> None:
        """Lists the tasks again unless the server's counts are what this run expects."""
        if self._project_id and not (self._is_trusted and self._counts() == self._expected):
            persist(self._reload)

    def distrust(self, fault: Unsure) -> None:
        """After a write with no clear answer. One that timed out gets time to land."""
        self._is_trusted = False
        deadline = time.monotonic() + (_LATE_COMMIT_S if fault.status == 504 else 0)
        while time.monotonic() < deadline and self._counts() == self._expected:
            time.sleep(POLL_S)

    def details(self, tasks: Iterable[Task]) -> list[Task]:
        """Those that still exist, as they are now, with their predictions and whether they are worked on."""
        ids = [task.id for task in tasks if task.id > 0]
        listed = list_by_id(self._client, self._project_id, DETAILED_FIELDS, ids)
        found = [Task.from_listing(given, self._data_key) for given in listed]
        for task in found:
            self.index.put(task)
        return found

    def note_deleted(self, tasks: Sequence[Task]) -> None:
        self._deleted = tasks
        for task in tasks:
            self.index.put(task)

    def note_added(self, task: Task, added: Sequence[Prediction]) -> None:
        """A new task, or new predictions on an old one."""
        self._expected = self._expected[0] + (task.id not in self.tasks), self._expected[1] + len(added)
        unclear = OUTDATED in task.meta or any(p.copied_from for p in (*task.predictions, *added))
        versions = tuple(Prediction(prediction.version) for prediction in (*task.predictions, *added))
        unclear |= task.needs_details or len({one.version for one in versions}) < len(versions)
        self.index.put(replace(task, predictions=versions, needs_details=unclear))

    def _counts(self) -> tuple[int, int]:
        reply = self._client.get("tasks/", project=self._project_id, page_size=1, include="id")
        return reply["total"], reply["total_predictions"]

    def _reload(self) -> None:
        list_some = partial(list_tasks, self._client, self._project_id)
        listed, counts = list_some(LISTED_FIELDS)
        if len({given["id"] for given in listed}) < counts[0]:
            raise Unsure("tasks were being deleted while the project was listed")
        filters = {"conjunction": "and", "items": [_COPIES | {"type": "String"}]}
        with_copies = {given["id"] for given in list_some("id", filters=filters)[0]} if counts[1] else ()
        self.index = TaskIndex(self._deleted)
        for given in listed:
            task = Task.from_listing(given, self._data_key)
            unclear = task.id in with_copies or OUTDATED in task.meta
            self.index.put(replace(task, needs_details=True) if unclear else task)
        self._expected, self._is_trusted = counts, True


def list_tasks(
    client: Client, project_id: int, fields: str, **query: object
) -> tuple[list[Json], tuple[int, int]]:
    """The tasks, and the server's counts of tasks and predictions as the listing began."""
    options = {"project": project_id, "page_size": _PAGE_SIZE, "resolve_uri": "false"}
    options |= {"fields": "all", "include": fields, "query": json.dumps(query)}
    first = client.get("tasks/", page=(page := 1), **options)
    tasks: list[Json] = first["tasks"]
    try:
        while len(tasks) < first["total"]:
            tasks += client.get("tasks/", page=(page := page + 1), **options)["tasks"]
    except Refused as error:
        if error.status != 404:  # the page after the last
            raise
    return tasks, (first["total"], first["total_predictions"])


def list_by_id(client: Client, project_id: int, fields: str, ids: Iterable[int]) -> Iterator[Json]:
    for some in chunks(sorted(set(ids)), _IDS_PER_QUERY):
        yield from list_tasks(client, project_id, fields, selectedItems={"all": False, "included": some})[0]


def chunks(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))

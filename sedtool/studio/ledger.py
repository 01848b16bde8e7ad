"""What the project holds. The server is the only record of what is done."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from posixpath import basename, splitext
from typing import TypeVar
from urllib.parse import unquote

from sedtool.store.identity import digest
from sedtool.studio.held import COPIED_FROM, LISTED_FIELDS, PUSH_KEY, STUDIED_FIELDS, Held
from sedtool.studio.server import Refused, Server, Unsure, persist
from sedtool.studio.tasks import Json, Task, address_key

_Item = TypeVar("_Item")

_PAGE_SIZE = 2500
_IDS_PER_QUERY = 250  # keeps the URL within what gateways take
_LATE_COMMIT_S = 10
_POLL_S = 0.5
_NAME_CHARACTERS = 30  # the server cuts long names


class Ledger:
    """With no project, as in a dry run, it stays empty."""

    def __init__(self, server: Server, project_id: int | None, data_key: str) -> None:
        self._server, self._project_id, self._data_key = server, project_id, data_key
        self._expected = 0, 0
        self._load([])
        self._is_stale = project_id is not None
        self.refresh()

    def refresh(self) -> None:
        """Lists the tasks again unless the server's counts are what this run expects."""
        if self._project_id is not None and (self._is_stale or self._counts() != self._expected):
            persist(self._reload)

    def distrust(self, fault: Unsure) -> None:
        """After a write with no clear answer. One that is overdue gets time to land."""
        self._is_stale = True
        deadline = time.monotonic() + (_LATE_COMMIT_S if fault.overdue else 0)
        while time.monotonic() < deadline and self._counts() == self._expected:
            time.sleep(_POLL_S)

    def may_hold(self, task: Task) -> bool:
        """Whether to work out the recording's checksum for `find`."""
        return bool(self._uploads) or address_key(task.url) in self._by_address

    def find(self, task: Task) -> Held | None:
        if task.url and (held := self._by_address.get(address_key(task.url))):
            return held
        if not self._uploads:
            return None
        name = str(task.meta.get("recording") or address_key(task.url))
        from_path = self._uploads.get(upload_key(task), [])
        same_audio = [
            *(held for held in from_path if held.sha256 == task.sha256),
            *(held for held in self._uploads.get(task.sha256, []) if _is_named(held, name)),
        ]
        if same_audio:
            return same_audio[0]
        for held in self._uploads.get(_plain_name(name), []):
            held.served_sha256 = held.sha256 or self._server.checksum(held.url)
            if held.sha256 == task.sha256:
                return held
        # Annotations belong to the uploaded audio, so that is replaced only where there are none.
        self.study(from_path)
        return next((held for held in from_path if not held.is_worked_on), None)

    def study(self, tasks: Iterable[Held], again: bool = False) -> None:
        """Fetches their predictions, which takes three times as long as listing them."""
        ids = sorted({held.id for held in tasks if again or held.predictions is None})
        for some in chunks(ids, _IDS_PER_QUERY):
            for given in self._list(STUDIED_FIELDS, selectedItems={"all": False, "included": some})[0]:
                vars(self.tasks[given["id"]]).update(vars(Held.from_listing(given, self._data_key)))

    def note_task(self, held: Held) -> None:
        self._index(held)
        self._expected = self._expected[0] + 1, self._expected[1] + held.prediction_count

    def note_prediction(self, held: Held, version: str, is_copy: bool = False) -> None:
        held.versions_tell_all &= version not in held.versions and not is_copy
        held.versions.add(version)
        held.prediction_count += 1
        held.predictions = None
        self._expected = self._expected[0], self._expected[1] + 1

    def _reload(self) -> None:
        listing, counts = self._list(LISTED_FIELDS)
        tasks = [Held.from_listing(given, self._data_key) for given in listing]
        if len({held.id for held in tasks}) < counts[0]:
            raise Unsure("tasks were being deleted while the project was listed")
        self._load(tasks)
        self._expected, self._is_stale = counts, False
        if counts[1]:
            marked = {"filter": "filter:tasks:predictions_results", "type": "String", "value": COPIED_FROM}
            filters = {"conjunction": "and", "items": [marked | {"operator": "contains"}]}
            for given in self._list("id", filters=filters)[0]:
                if held := self.tasks.get(given["id"]):
                    held.versions_tell_all = False

    def _load(self, tasks: list[Held]) -> None:
        self.tasks: dict[int, Held] = {}
        self._by_address: dict[str, Held] = {}
        self._uploads: dict[str | None, list[Held]] = defaultdict(list)
        for held in sorted(tasks, key=lambda held: held.id):
            self._index(held)

    def _index(self, held: Held) -> None:
        self.tasks[held.id] = held
        if held.url:
            self._by_address.setdefault(address_key(held.url), held)
        if held.is_upload:
            by_hand = _plain_name(unquote(basename(held.url)).partition("-")[2])
            for key in filter(None, (held.meta.get(PUSH_KEY), held.sha256 or by_hand)):
                self._uploads[key].append(held)

    def _counts(self) -> tuple[int, int]:
        reply = self._server.get("tasks/", project=self._project_id, page_size=1, include="id")
        return reply["total"], reply["total_predictions"]

    def _list(self, fields: str, **query: object) -> tuple[list[Json], tuple[int, int]]:
        """The tasks, and the server's counts of tasks and predictions as the listing began."""
        options = {"project": self._project_id, "page_size": _PAGE_SIZE, "resolve_uri": "false"}
        options |= {"fields": "all", "include": fields, "query": json.dumps(query)}
        first = self._server.get("tasks/", page=1, **options)
        tasks: list[Json] = first["tasks"]
        for page in count(2):
            if len(tasks) >= first["total"]:
                break
            try:
                tasks += self._server.get("tasks/", page=page, **options)["tasks"]
            except Refused as error:
                if error.status != 404:
                    raise
                break
        return tasks, (first["total"], first["total_predictions"])


def upload_key(task: Task) -> str:
    return digest(str(task.path))


def chunks(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _is_named(held: Held, name: str) -> bool:
    """A recording's name has more or fewer folders in front, by what was named on the command line."""
    ours, theirs = f"/{name}", f"/{held.meta.get('recording')}"
    return ours.endswith(theirs) or theirs.endswith(ours)


def _plain_name(name: str) -> str:
    return "name " + "".join(filter(str.isalnum, splitext(basename(name))[0]))[:_NAME_CHARACTERS]

"""Bringing one project's tasks up to date, each exactly once."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from sedtool.errors import RecordingError
from sedtool.formats.text import encode
from sedtool.records import Failure, Recording
from sedtool.store.identity import digest
from sedtool.studio.held import LEFT_OUT, OUTDATED, PUSH_KEY, Held
from sedtool.studio.layout import Layout
from sedtool.studio.ledger import Ledger, chunks, upload_key
from sedtool.studio.playable import upload
from sedtool.studio.reporter import Reporter
from sedtool.studio.serving import Serving
from sedtool.studio.tasks import Json, Task, address_key
from sedtool.studio.writes import BATCH_TASKS, Writer

_BATCH_UPLOADS = 20  # what a kill can leave on the server with no task

Lack = tuple[Task, Held | None]


def lacking(tasks: Sequence[Task], ledger: Ledger, layout: Layout) -> list[Lack]:
    """Those that the project lacks, or holds without this prediction, each with what it holds."""
    pairs = [(task, ledger.find(task)) for task in tasks]
    ledger.study(held for _, held in pairs if held and held.needs_study)
    return [
        (task, held)
        for task, held in pairs
        if not held or (task.version and (_is_outdated(task, held, layout) or not held.has_own(task.version)))
    ]


def _has_other_audio(task: Task, held: Held) -> bool:
    return bool(task.sha256 and held.sha256 and task.sha256 != held.sha256)


def _is_outdated(task: Task, held: Held, layout: Layout) -> bool:
    return _has_other_audio(task, held) or any(map(layout.takes, held.meta.get(LEFT_OUT, ())))


class Delivery:
    def __init__(self, writer: Writer, serving: Serving, uploads: bool, report: Reporter) -> None:
        self._writer, self._serving, self._uploads, self._report = writer, serving, uploads, report
        self._urls: dict[Recording, str | None] = {}
        self.done: Counter[str] = Counter()

    def send(self, lacks: Sequence[Lack], layout: Layout) -> None:
        for some in chunks(lacks, _BATCH_UPLOADS if self._uploads else BATCH_TASKS):
            self._writer.surely(partial(self._send_once, [task for task, _ in some], layout))
            for task, held in some:
                if self._urls.pop(task.recording, "") is not None:
                    self.done["update" if held else "add"] += 1

    def _send_once(self, tasks: list[Task], layout: Layout) -> None:
        ledger = self._writer.ledger
        lacks = lacking(tasks, ledger, layout)
        if outdated := [held for task, held in lacks if held and _is_outdated(task, held, layout)]:
            ledger.study(outdated, again=True)  # for the id of their last prediction
            lacks = lacking(tasks, ledger, layout)
        new, predictions = [], []
        for task, held in lacks:
            if held is None:
                if url := self._url(task):
                    new.append(self._new_task(task, url, layout))
            elif self._prepare(task, held, layout):
                predictions.append((held, layout.prediction(task)))
        self._writer.add_tasks(new)
        self._writer.add_predictions(predictions)

    def _new_task(self, task: Task, url: str, layout: Layout) -> Json:
        key = upload_key(task) if self._uploads else digest(address_key(url))
        return {
            "data": task.other_data | {layout.data_key: self._writer.server.link(url)},
            "meta": _meta(task, layout.left_out(task)) | {PUSH_KEY: key},
            "predictions": [layout.prediction(task)] if task.version else [],
        }

    def _prepare(self, task: Task, held: Held, layout: Layout) -> bool:
        """Notes on the task what its next prediction is for. Going first, it leaves a kill no gap to hide."""
        still_out = [label for label in held.meta.get(LEFT_OUT, ()) if not layout.takes(label)]
        meta = {name: value for name, value in held.meta.items() if name != LEFT_OUT}
        meta |= _meta(task, [*still_out, *layout.left_out(task)])
        if "recording" in held.meta:  # its name must not change with the folders on the command line
            meta["recording"] = held.meta["recording"]
        if _is_outdated(task, held, layout):
            meta[OUTDATED] = max((prediction["id"] for prediction in held.predictions or ()), default=0)
        change = {"meta": meta}
        if held.is_upload and _has_other_audio(task, held):
            if not (url := self._url(task)):
                return False
            change["data"] = held.data | {layout.data_key: self._writer.server.link(url)}
        if meta != held.meta:
            self._writer.server.patch(f"tasks/{held.id}/", change)
            held.meta = meta
        return True

    def _url(self, task: Task) -> str | None:
        """None for a recording that failed. A batch that is tried again uploads nothing twice."""
        if not self._uploads or task.path is None:
            return task.url
        if task.recording not in self._urls:
            try:
                self._urls[task.recording] = url = upload(self._writer, task.path)
                self._serving.ensure(url)
            except RecordingError as error:
                self._urls[task.recording] = None
                self._report.fail(Failure(task.recording, str(error)))
        return self._urls[task.recording]


def _meta(task: Task, left_out: list[str]) -> Json:
    meta = {name: value for name, value in task.meta.items() if name not in (PUSH_KEY, OUTDATED, LEFT_OUT)}
    if isinstance(name := meta.get("recording"), str):
        meta["recording"] = encode(name).decode()
    return meta | ({LEFT_OUT: sorted(set(left_out))} if left_out else {})

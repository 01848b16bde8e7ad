"""The two things that can be pushed: recordings, and tasks that are ready."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote

from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import LOCAL_FILES_PREFIX, AudioUrls
from sedtool.formats.writers import label_studio
from sedtool.models.catalogue import MODELS
from sedtool.records import Detection, Recording
from sedtool.store.notes import remembered_sha256
from sedtool.studio.batches import send_in_batches
from sedtool.studio.delivery import Lack
from sedtool.studio.push import Push
from sedtool.studio.tasks import Task, local_path, parse_task

if TYPE_CHECKING:
    from sedtool.pipeline import Pipeline

Detect = Callable[[Sequence[Recording]], Iterator[Detection]]


def select_recordings(
    push: Push, recordings: Sequence[Recording], urls: AudioUrls, pipeline: Pipeline
) -> list[Lack]:
    """Those that the project lacks, found without a model and without reading unchanged files."""
    tags, labels = push.settings.tags, pipeline.find_events.labels
    version = label_studio.tagged_version(pipeline.model_version) if tags else pipeline.model_version
    tasks = [
        Task(recording, _url(recording, urls, push), recording.path, {"recording": recording.name}, version)
        for recording in recordings
    ]
    push.open(labels)
    push.layout.check_overlap(labels)
    for task in filter(push.ledger.may_hold, tasks):
        with suppress(OSError):  # it then counts as it did before
            task.meta["sha256"] = remembered_sha256(task.recording.path)
    return push.select(tasks)


def push_recordings(push: Push, lacks: list[Lack], detect: Detect) -> None:
    if push.settings.dry_run:
        push.send(lacks)
        return
    needed = {task.recording: (task, held) for task, held in lacks}

    def detected() -> Iterator[Task]:
        for detection in detect(list(needed)) if needed else ():
            stub, _ = needed[detection.recording]
            made = label_studio.task(detection, stub.url or "upload", push.settings.tags).to_json()
            task = parse_task(made, stub.recording)
            task.url, task.path = stub.url, stub.path
            stub.meta["sha256"] = detection.audio.sha256
            yield task

    send_in_batches(detected(), lambda batch: push.send([(t, needed[t.recording][1]) for t in batch]))


def push_tasks(push: Push, tasks: Iterable[Task]) -> None:
    found: dict[str, None] = {}
    held_back: list[Task] = []  # until a label shows that the project has, or that a new one can have

    def send(batch: list[Task], is_last: bool = False) -> None:
        held_back.extend(_located(task, push) for task in batch)
        found.update(dict.fromkeys(label for task in batch for label in task.labels))
        if not held_back:
            return
        version = held_back[0].version or ""
        labels = _with_model_labels(list(found), version)
        if not push.is_open:
            if not (found or push.project_id or is_last):
                return
            push.open(labels)
        elif push.is_new and not all(map(push.layout.takes, found)):
            push.widen(labels)
        # One night's few labels may all be missing from a project that this model has long suited.
        if version != push.shown_version and not any(map(push.layout.takes, found)):
            if not is_last:
                return
            push.layout.check_overlap(found)
        push.send(push.select(held_back))
        held_back.clear()

    send_in_batches(tasks, send)
    send([], is_last=True)


def _url(recording: Recording, urls: AudioUrls, push: Push) -> str:
    """An upload needs none, but may find a task that links to the same file."""
    try:
        return urls(recording)
    except SedtoolError:
        if push.settings.audio.upload:
            return ""
        raise


def _located(task: Task, push: Push) -> Task:
    if (path := local_path(task.url)) is not None:
        task.url = task.url.partition("/data/local-files")[0] + LOCAL_FILES_PREFIX + quote(os.fsencode(path))
        task.path = None if path.startswith("../") else push.settings.audio.root / path
    if push.settings.audio.upload and task.path and not task.sha256:
        with suppress(OSError):
            task.meta["sha256"] = remembered_sha256(task.path)
    if push.settings.tags and task.version:
        task.version = label_studio.tagged_version(task.version)
    return task


def _with_model_labels(found: list[str], version: str) -> list[str]:
    """A project must also suit later nights, so it gets all the model's labels unless they were mapped."""
    for spec in MODELS.values():
        if version.startswith(f"sedtool-{spec.name}-") and set(spec.labels).issuperset(found):
            return list(spec.labels)
    return found

"""What can be pushed: recordings, with their events from a model or a table, and tasks that are ready."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import quoted_once
from sedtool.formats.label_studio.results import Prediction
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.writers import label_studio
from sedtool.models.catalogue import MODELS
from sedtool.records import Detection, Recording
from sedtool.studio.batches import send_in_batches
from sedtool.studio.identity import Wanted
from sedtool.studio.survey import file_sha256
from sedtool.studio.task_files import read_task_files, ready
from sedtool.studio.triage import ORDERED

if TYPE_CHECKING:
    from sedtool.studio.session import Session


@dataclass(frozen=True)
class Recordings:
    recordings: Sequence[Recording]
    version: str
    sought: Sequence[str]  # the labels that may be found
    labels: Sequence[str]  # for a new project
    detect: Callable[[Sequence[Recording]], Iterator[Detection]]  # reports its failures

    def send(self, session: Session) -> None:
        """What the project lacks is found without a model, and without reading unchanged files."""
        audio, tags, version = session.settings.audio, session.settings.tags, self.version
        prediction = Prediction(label_studio.tagged_version(version) if tags else version)

        def undetected(recording: Recording) -> Wanted:
            try:
                task = label_studio.bare_task(recording, audio.urls)
            except SedtoolError:  # an upload needs no link, but may find a task that has the file's
                if not audio.upload:
                    raise
                task = Task("", {"recording": recording.name})
            is_unique = audio.urls.audio_root is not None
            return Wanted(recording, task, prediction, None, recording.path, audio.upload, is_unique)

        def detected(detection: Detection) -> Wanted:
            one = wanted[detection.recording]
            made = ready(label_studio.task(detection, one.task, tags), one.recording)
            return replace(
                one, task=made.task, prediction=made.prediction, result=made.result, repeats=detection.repeats
            )

        wanted = {recording: undetected(recording) for recording in self.recordings}
        session.open(self.labels)
        session.layout.check_overlap(self.sought)
        for one in wanted.values() if session.listing.index else ():
            one.task.meta["sha256"] = file_sha256(one.path)
        if needed := dict.fromkeys(one.recording for one in session.send(session.admit(wanted.values()))):
            send_in_batches(map(detected, self.detect(list(needed))), session.send)


@dataclass(frozen=True)
class TaskFiles:
    paths: Sequence[str]  # - is standard input

    def send(self, session: Session) -> None:
        found: dict[str, None] = {}
        waiting: list[Wanted] = []  # until a label shows that the project has, or that a new one can have

        def send(batch: list[Wanted], is_last: bool = False) -> None:
            waiting.extend(_located(one, session) for one in batch)
            found.update(dict.fromkeys(label for one in batch if one.result for label in one.result.labels))
            if not waiting or not (found or session.setup.project_id or is_last):
                return
            version = waiting[0].prediction.version if waiting[0].prediction else ""
            session.open(_with_model_labels(list(found), version))
            # One night's few labels may all be missing from a project that this model has long suited.
            is_shown = session.setup.project.shown_version in (version, version + ORDERED)
            if not is_shown and not any(map(session.layout.takes, found)):
                if not is_last:
                    return
                session.layout.check_overlap(found)
            session.send(session.admit(waiting))
            waiting.clear()

        send_in_batches(read_task_files(self.paths, session.on_failure), send)
        send([], is_last=True)


def _located(one: Wanted, session: Session) -> Wanted:
    audio, task, prediction = session.settings.audio, one.task, one.prediction
    path = audio.urls.local_file(task.url)
    if audio.upload and not task.sha256:
        task.meta["sha256"] = file_sha256(path)
    if session.settings.tags and prediction:
        prediction = replace(prediction, version=label_studio.tagged_version(prediction.version))
    task = task if (url := quoted_once(task.url)) == task.url else replace(task, url=url)
    return Wanted(one.recording, task, prediction, one.result, path, audio.upload)


def _with_model_labels(found: list[str], version: str) -> list[str]:
    """A project must also suit later nights, so it gets all the model's labels unless they were mapped."""
    for spec in MODELS.values():
        if version.startswith(f"sedtool-{spec.name}-") and set(spec.labels).issuperset(found):
            return list(spec.labels)
    return found

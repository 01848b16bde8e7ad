"""Gathering the evidence that a plan needs. A recording that is where it was needs none."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sedtool.formats.audio_urls import AudioUrls, link_key, local_path
from sedtool.formats.label_studio.tasks import Task
from sedtool.store.notes import remembered_sha256
from sedtool.studio.client import Client
from sedtool.studio.identity import TaskIndex, Wanted, source_of
from sedtool.studio.matching import Evidence, displaced_tasks, unchanged_task
from sedtool.studio.retries import Refused


@dataclass(frozen=True)
class Surveyor:
    client: Client
    urls: AudioUrls
    paths: Mapping[str, str]  # that this machine has pushed from, by their digests

    def survey(self, wanted: Sequence[Wanted], index: TaskIndex, evidence: Evidence) -> None:
        """Adds to `evidence`."""
        wholes = [one for one in wanted if one.task.sha256 and not one.task.span]
        unmatched = [one for one in wholes if not unchanged_task(one, index)]
        for one in unmatched:
            links = [task.url for task in index.uploaded_by_hand(one)]
            for url in links + [one.task.url] * bool(displaced_tasks(one, index)):
                if link_key(url) not in evidence.checksums:
                    evidence.checksums[link_key(url)] = self._checksum(url)
            if not (one.path and os.path.exists(one.path)) and self._is_dead(one, index):
                evidence.dead.add(one.task.url)
        for one in {one.task.content: one for one in unmatched}.values():
            for task in index.with_content(one.task.content):
                if task.id not in evidence.taken and (task.url, task.sha256) not in evidence.has_moved:
                    evidence.has_moved[task.url, task.sha256] = self._has_moved(task, one)

    def _checksum(self, url: str) -> str | None:
        if local_path(url) is not None:
            return file_sha256(self.urls.local_file(url))
        with suppress(Refused):  # such as a bucket's link
            return self.client.checksum(url)
        return None

    def _has_moved(self, task: Task, wanted: Wanted) -> bool:
        """Whether `wanted`, which has the task's content, is its recording and not a second, equal file."""
        was_at = self.urls.local_file(task.url) or self.paths.get(source_of(task))
        if was_at and (sha256 := file_sha256(wanted.path)):
            return Path(was_at) == wanted.path or file_sha256(Path(was_at)) != sha256
        return bool(task.upload_name) or self._is_missing(task.url)

    def _is_dead(self, wanted: Wanted, index: TaskIndex) -> bool:
        """For a ready task whose file is not here: whether it was made before the file moved."""
        equal = index.with_content(wanted.task.content)
        if wanted.path:  # it may be on the server's disk alone, but then so are the others
            return any(file_sha256(self.urls.local_file(task.url)) for task in equal[:1])
        return bool(equal) and self._is_missing(wanted.task.url)

    def _is_missing(self, url: str) -> bool:
        with suppress(Refused):
            return self.client.probe(url).status_code in (404, 410)
        return False


def file_sha256(path: Path | None) -> str | None:
    with suppress(OSError, ValueError):
        return remembered_sha256(path) if path and path.is_file() else None
    return None

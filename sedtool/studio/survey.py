"""Gathering the evidence that a plan needs. A recording that is where it was needs none."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sedtool.formats.audio_urls import AudioUrls, link_key, local_path
from sedtool.formats.label_studio.tasks import PATH, Task
from sedtool.store.notes import remembered_sha256
from sedtool.studio.client import Client
from sedtool.studio.identity import TaskIndex, Wanted, is_upload
from sedtool.studio.matching import Evidence, displaced_tasks, unchanged_task
from sedtool.studio.retries import Refused


def survey(
    wanted: Sequence[Wanted], index: TaskIndex, evidence: Evidence, client: Client, urls: AudioUrls
) -> None:
    """Adds to `evidence`, and asks nothing twice."""
    unmatched = [one for one in wanted if one.task.sha256 and not unchanged_task(one, index)]
    for one in unmatched:
        links = [task.url for task in index.uploaded_by_hand(one)]
        for url in links + [one.task.url] * bool(displaced_tasks(one, index)):
            if link_key(url) not in evidence.checksums:
                evidence.checksums[link_key(url)] = _checksum(url, client, urls)
    for one in {one.task.content: one for one in unmatched}.values():
        for task in index.with_content(one.task.content):
            if task.id not in evidence.taken and (task.url, task.sha256) not in evidence.has_moved:
                evidence.has_moved[task.url, task.sha256] = _has_moved(task, one, client, urls)


def file_sha256(path: Path | None) -> str | None:
    with suppress(OSError, ValueError):
        return remembered_sha256(path) if path and path.is_file() else None
    return None


def _checksum(url: str, client: Client, urls: AudioUrls) -> str | None:
    if local_path(url) is not None:
        return file_sha256(urls.local_file(url))
    with suppress(Refused):  # such as a bucket's link
        return client.checksum(url)
    return None


def _has_moved(task: Task, wanted: Wanted, client: Client, urls: AudioUrls) -> bool:
    """Whether `wanted`, which has the task's content, is its recording and not a second, equal file."""
    was_at = urls.local_file(task.url) or (Path(str(task.meta[PATH])) if PATH in task.meta else None)
    if was_at and (sha256 := file_sha256(wanted.path)):
        return was_at == wanted.path or file_sha256(was_at) != sha256
    with suppress(Refused):
        return is_upload(task) or client.probe(task.url).status_code in (404, 410)
    return False

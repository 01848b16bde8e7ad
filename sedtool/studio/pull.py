"""The pull job: a project's annotations as results, under their recordings' own names and times."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from sedtool.annotations import Annotations
from sedtool.formats.audio_urls import AudioUrls, link_key
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.recording_names import parts_of
from sedtool.formats.readers.references import by_recording
from sedtool.formats.readers.studio_export import annotations_of, recording_name
from sedtool.records import AudioFacts, Detection, Recording
from sedtool.store.identity import digest
from sedtool.studio.identity import source_of
from sedtool.studio.remote import RemoteProject

_VERSION = "annotations"
_HIGHEST_HZ = 16_000  # of Raven's boxes; the recordings are not read


def pull(project: RemoteProject, urls: AudioUrls) -> list[Detection]:
    """In the order of their names."""
    tasks = project.tasks(with_predictions=False)
    usable = [task for task in tasks.values() if not task.is_stale]
    recordings = _recordings(usable, urls, project.pushed_paths())
    found = annotations_of(tasks, str(project), False, lambda task: recordings[_key(task)].name)
    by_name = {recording.name: recording for recording in recordings.values()}
    lengths_s = {recordings[_key(task)].name: task.audio_s for task in usable if not task.span}
    return [
        _as_result(one, by_name[one.recording], one.duration_s or lengths_s.get(one.recording))
        for one in sorted(by_recording(found, str(project)), key=lambda one: parts_of(one.recording))
    ]


def _key(task: Task) -> tuple[str, str]:
    """The recording's name and its audio. A name from the server must not lead out of a folder."""
    name = "/".join(parts_of(str(task.meta.get("recording") or recording_name(task))))
    return name, task.sha256 or link_key(task.url)


def _recordings(
    tasks: Iterable[Task], urls: AudioUrls, pushed_paths: Mapping[str, str]
) -> dict[tuple[str, str], Recording]:
    paths: dict[tuple[str, str], Path] = {}
    for task in tasks:
        path = pushed_paths.get(source_of(task)) or (None if task.span else urls.local_file(task.url))
        paths[_key(task)] = Path(path or _key(task)[0])
    named, placed = Counter(name for name, _ in paths), Counter(paths.values())
    recordings = {}
    for (name, audio), path in paths.items():
        # As after pushing two folders that each hold an a.wav, or two memory cards from one place.
        if named[name] == 1:
            unique = name
        elif placed[path] == 1:
            unique = "/".join(parts_of(str(path)))
        else:
            path = Path(unique := f"{digest(audio)[:8]}/{name}")
        recordings[name, audio] = Recording(path, unique)
    return recordings


def _as_result(annotations: Annotations, recording: Recording, duration_s: float | None) -> Detection:
    audio = AudioFacts(duration_s or 0, 0, annotations.sha256 or "", highest_hz=_HIGHEST_HZ)
    timed = {event.label for event in annotations.events}
    return Detection(
        recording,
        audio,
        annotations.events,
        _VERSION,
        tags=tuple(tag for tag in annotations.tags if tag not in timed),
        checked_s=annotations.checked_parts_s,
    )

"""Which of a project's tasks stands for each wanted one. This reads no file and asks no server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from posixpath import basename

from sedtool.formats.audio_urls import link_key, local_path
from sedtool.formats.label_studio.tasks import SOURCE, Task
from sedtool.studio.identity import TaskIndex, Wanted, has_other_audio


@dataclass
class Evidence:
    """What the project's listing cannot tell."""

    checksums: dict[str, str | None] = field(default_factory=dict)  # of what a link plays now, by link_key
    has_moved: dict[object, bool] = field(default_factory=dict)  # a task's recording, by its link and SHA-256
    dead: set[str] = field(default_factory=set)  # links whose audio has gone to another task's link
    taken: dict[int, object] = field(default_factory=dict)  # by task id, the place in this run that has it


def match_tasks(wanted: Sequence[Wanted], index: TaskIndex, evidence: Evidence) -> list[Task | None]:
    """Surer rules go first, for all that are wanted. So equal files each keep their own task."""
    found = [unchanged_task(one, index) for one in wanted]
    taken = evidence.taken | {task.id: one.place for one, task in zip(wanted, found, strict=True) if task}

    @cache
    def uploads(content: object, file_name: str) -> list[Task]:
        return [task for task in index.with_content(content, file_name) if task.upload_name]

    @cache
    def moved(content: object, *file_name: str) -> Iterator[Task]:
        """Each is offered once, or many equal files would take quadratic time."""
        tasks = index.with_content(content, *file_name)
        return (task for task in tasks if task.is_stale or evidence.has_moved.get((task.url, task.sha256)))

    def uploaded(one: Wanted) -> Iterable[Task]:
        yield from (t for t in uploads(one.task.content, basename(one.task.name)) if has_same_name(t, one))
        for task in index.uploaded_by_hand(one) if one.task.sha256 else ():
            if evidence.checksums.get(link_key(task.url)) == one.task.sha256:
                yield task

    def in_another_folder(one: Wanted) -> Iterable[Task]:
        return moved(one.task.content, basename(one.task.name))

    def renamed(one: Wanted) -> Iterable[Task]:
        return moved(one.task.content)

    def replaced(one: Wanted) -> Iterable[Task]:
        """A task whose audio is gone, and that nobody has worked on, may as well serve the new audio."""
        return (task for task in displaced_tasks(one, index) if one.prediction and not task.is_worked_on)

    for rule in (uploaded, in_another_folder, renamed, replaced):
        for number, one in enumerate(wanted):
            if not (found[number] or one.task.is_piece):
                free = (task for task in rule(one) if taken.setdefault(task.id, one.place) == one.place)
                found[number] = next(free, None)
    return found


def unchanged_task(wanted: Wanted, index: TaskIndex) -> Task | None:
    """One with the same audio in the same place. A piece is a file of its own, and may be anywhere."""
    if wanted.task.is_piece:
        return next(iter(index.with_content(wanted.task.content)), None)
    for task in index.at_link(wanted):
        if not (task.is_stale or has_other_audio(task, wanted.task)):
            return task
    return next(iter(index.uploaded_from(wanted)), None)


def displaced_tasks(wanted: Wanted, index: TaskIndex) -> list[Task]:
    """Those that have its link, but were made for other audio."""
    return [task for task in index.at_link(wanted) if task.id > 0 and has_other_audio(task, wanted.task)]


def has_same_name(task: Task, wanted: Wanted) -> bool:
    """A recording's name has more or fewer folders in front, by what was named on the command line."""
    ours, theirs = f"/{wanted.task.name}", f"/{task.name}"
    return ours.endswith(theirs) or theirs.endswith(ours)


def link_conflict(wanted: Wanted, index: TaskIndex, evidence: Evidence) -> str | None:
    """Why its link cannot be trusted to play it."""
    if wanted.task.url in evidence.dead:
        return "its file has moved since, and has a task under its new name; detect it again"
    playing = evidence.checksums.get(link_key(wanted.task.url))
    if playing == wanted.task.sha256:
        return None
    is_local = local_path(wanted.task.url) is not None
    for task in displaced_tasks(wanted, index):
        was_here = task.meta[SOURCE] == wanted.source if SOURCE in task.meta else wanted.link_is_unique
        if is_local and playing == task.sha256:
            return f"its file has changed since, and is now the audio of task {task.id}; detect it again"
        if playing == task.sha256 or not (is_local or was_here):
            return (
                f"its link is that of task {task.id}, which is for another recording. Give each folder its "
                "own --url-prefix, or set --audio-root to the folder that the prefix stands for"
            )
    return None

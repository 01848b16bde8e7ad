"""What this machine remembers of a project: deleted tasks, and the paths that the server is not told."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import platformdirs

from sedtool.errors import cause_of
from sedtool.formats.label_studio.tasks import PUSH_KEY, SOURCE, SPAN, Task
from sedtool.messages import warn
from sedtool.store.atomic import replacing
from sedtool.store.identity import digest
from sedtool.studio.identity import Wanted, place_of, source_of
from sedtool.studio.project import Project

_KEPT_META = ("sha256", SPAN, "recording", "duration_s", SOURCE, PUSH_KEY)


class Memory:
    """Only tasks that the server was seen to hold are noted, so a failed import is no deletion."""

    def __init__(self, project: Project, tasks: Mapping[int, Task]) -> None:
        # It is not in the cache, which may be cleared. A project made anew may have an old one's id.
        self._path = (
            platformdirs.user_state_path("sedtool") / "projects" / digest(project.id, project.created_at)
        )
        self._text, noted = b"[[], {}]", []
        self.paths: dict[str, str] = {}  # by their digests
        try:
            if self._path.exists():
                self._text = self._path.read_bytes()
                rows, paths = json.loads(self._text)
                noted = [Task(url, dict(meta), id=int(id_)) for id_, url, meta in rows]
                self.paths.update(paths)
        except (OSError, ValueError, TypeError) as error:
            warn(f"deleted tasks may return once, since {self._path} cannot be read: {cause_of(error)}")
        self._noted = [old for old in noted if _is_in(old, tasks)]
        gone = (old for old in noted if not _is_in(old, tasks))
        self.deleted = [replace(old, id=-number) for number, old in enumerate(gone, 1)]

    def save(self, tasks: Mapping[int, Task], wanted: Iterable[Wanted]) -> None:
        present = [task for task in tasks.values() if task.sha256 or PUSH_KEY in task.meta]
        gone = self.deleted + [replace(old, id=-1) for old in self._noted if not _is_in(old, tasks)]
        restored = {(place_of(task), task.content) for task in present} if gone else ()
        gone = [old for old in gone if (place_of(old), old.content) not in restored]
        rows = [(t.id, t.url, {k: t.meta[k] for k in _KEPT_META if k in t.meta}) for t in present + gone]
        paths = self.paths | {one.source: str(one.path) for one in wanted if one.source}
        paths = {key: paths[key] for key in map(source_of, present + gone) if key in paths}
        try:
            if (text := json.dumps([rows, paths]).encode()) != self._text:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(self._path) as file:
                    file.write(text)
        except OSError as error:
            warn(f"deleted tasks will return, since {self._path} cannot be written: {cause_of(error)}")


def remembered_paths(project: Project) -> dict[str, str]:
    return Memory(project, {}).paths


def _is_in(old: Task, tasks: Mapping[int, Task]) -> bool:
    """A task's link or audio may have changed. If both have, another task was given its id."""
    task = tasks.get(old.id)
    return bool(task and (task.url == old.url or (task.content and task.content == old.content)))

"""What makes a task the same task: its recording's content and its span. The link only says where that is."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, splitext
from urllib.parse import unquote

from sedtool.formats.audio_urls import link_key, local_path
from sedtool.formats.label_studio.results import Prediction, Result
from sedtool.formats.label_studio.tasks import PUSH_KEY, SOURCE, Task
from sedtool.records import Recording, Repeats
from sedtool.store.identity import digest

_NAME_CHARACTERS = 30  # the server cuts long names


@dataclass(frozen=True, slots=True)
class Wanted:
    """A task that the project should have. `result` is None until a model has run."""

    recording: Recording  # names it in messages
    task: Task
    prediction: Prediction | None = None
    result: Result | None = None
    path: Path | None = None  # of its audio on this machine
    upload: bool = False
    link_is_unique: bool = False  # no file in another folder can have the same link
    repeats: Repeats | None = field(default=None, compare=False)  # that its result leaves out
    is_left_out: bool = False  # it gets no task, unless it has one

    @property
    def awaits_model(self) -> bool:
        return self.prediction is not None and self.result is None

    @property
    def source(self) -> str:
        """A digest of its path, which the server has no need to know. Empty if the link gives the path."""
        is_unknown = self.path and (self.upload or local_path(self.task.url) is None)
        return digest(str(self.path)) if is_unknown else ""

    @property
    def push_key(self) -> str:
        return self.source if self.upload else digest(link_key(self.task.url))

    @property
    def place(self) -> object:
        """No two of a run share it."""
        if self.task.is_piece:
            return self.task.content
        return str(self.path) if self.upload else link_key(self.task.url), self.task.span


class TaskIndex:
    """A project's tasks. Those that people deleted can be found too, and have negative ids."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self.tasks: dict[int, Task] = {}
        self._by_key: dict[object, dict[int, Task]] = defaultdict(dict)
        for task in tasks:
            self.put(task)

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def put(self, task: Task) -> None:
        for key in _keys(self.tasks[task.id]) if task.id in self.tasks else ():
            del self._by_key[key][task.id]
        for key in _keys(task):
            self._by_key[key][task.id] = task
        if task.id > 0:
            self.tasks[task.id] = task

    def at_link(self, wanted: Wanted) -> list[Task]:
        return self._find("link", link_key(wanted.task.url), wanted.task.span)

    def with_content(self, content: object, *file_name: str) -> list[Task]:
        return self._find("content", content, *file_name)

    def pieces_of(self, sha256: str | None) -> list[Task]:
        return self._find("pieces", sha256)

    def uploaded_from(self, wanted: Wanted) -> list[Task]:
        return self._find("upload", digest(str(wanted.path)), wanted.task.content)

    def uploaded_by_hand(self, wanted: Wanted) -> list[Task]:
        return self._find("name", _plain_name(unquote(wanted.task.name)))

    def _find(self, *key: object) -> list[Task]:
        """Oldest first, and the deleted last."""
        found = list(self._by_key[key].values()) if key in self._by_key else []
        return sorted(found, key=lambda task: (task.id < 0, task.id)) if found[1:] else found


def place_of(task: Task) -> str:
    """Each upload gets another link, so its path tells where it came from. A piece has no place."""
    if task.is_piece:
        return str(task.sha256)
    return str(task.meta[PUSH_KEY]) if task.upload_name and PUSH_KEY in task.meta else link_key(task.url)


def source_of(task: Task) -> str:
    """Uploads by version 0.1 have the digest of their path only as their key."""
    return str(task.meta.get(SOURCE) or task.meta.get(PUSH_KEY))


def has_other_audio(task: Task, other: Task) -> bool:
    return task.sha256 != other.sha256 and bool(task.sha256 and other.sha256)


def _keys(task: Task) -> list[tuple[object, ...]]:
    keys: list[tuple[object, ...]] = [("link", link_key(task.url), task.span)] if task.url else []
    if content := task.content:
        keys += [("content", content), ("content", content, basename(task.name))]
    if task.is_piece:
        keys.append(("pieces", task.sha256))
    elif name := task.upload_name:
        keys.append(("upload", place_of(task), content) if content else ("name", _plain_name(name)))
    return keys


def _plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, splitext(basename(name))[0]))[:_NAME_CHARACTERS]

"""Reading a project's annotations from its server. Nothing here writes to it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from sedtool.annotations import Annotations
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.label_studio.results import predictions_by_age
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.references import by_recording
from sedtool.formats.readers.studio_export import annotations_of
from sedtool.formats.readers.studio_review import read_review
from sedtool.studio.client import Client
from sedtool.studio.listing import list_by_id
from sedtool.studio.memory import remembered_paths
from sedtool.studio.project import existing_project, read_project
from sedtool.studio.server import Server


@dataclass(frozen=True)
class RemoteProject:
    name: str  # its id or title
    server: Server

    def __str__(self) -> str:
        return f"the project {self.name!r}"

    def export(self) -> bytes:
        with self._opened() as (client, project_id):
            return client.download(f"projects/{project_id}/export", exportType="JSON")

    def tasks(self, *, with_open: bool = False, with_predictions: bool = True) -> dict[str, Task]:
        """By their places, for messages. An export lacks some of the predictions, which are then listed."""
        with self._opened() as (client, project_id):
            query = {"exportType": "JSON", "download_all_tasks": with_open}
            tasks, lacking = {}, []
            for given in sorted(client.get(f"projects/{project_id}/export", **query), key=lambda t: t["id"]):
                try:
                    tasks[given["id"]] = task = Task.from_json(given)
                    if with_predictions and given.get("predictions"):
                        review = read_review(task)
                        lacking += [given["id"]] * (review.lacks_prediction if review else with_open)
                except RecordingError as error:
                    raise SedtoolError(f"{self}, task {given['id']}: {error}") from None
            for given in list_by_id(client, project_id, "id,predictions", lacking):
                tasks[given["id"]] = replace(tasks[given["id"]], predictions=predictions_by_age(given))
        return {f"task {number}": task for number, task in tasks.items()}

    def annotations(self, *, as_predictions: bool = False) -> list[Annotations]:
        if not (found := annotations_of(self.tasks(with_open=as_predictions), str(self), as_predictions)):
            raise SedtoolError(f"{self} has no {'predictions' if as_predictions else 'annotations'} yet")
        return by_recording(found, str(self))

    def pushed_paths(self) -> dict[str, str]:
        """By their digests, as far as this machine knows them."""
        with self._opened() as (client, project_id):
            return remembered_paths(read_project(client, project_id))

    @contextmanager
    def _opened(self) -> Iterator[tuple[Client, int]]:
        with closing(Client(self.server)) as client:
            yield client, existing_project(client, self.name)

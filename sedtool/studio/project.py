"""Finding or creating the project, and taking turns with other runs on this machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count

from filelock import FileLock, Timeout

from sedtool.errors import SedtoolError
from sedtool.events.names import fold, nearest_labels
from sedtool.formats.json_stream import Json
from sedtool.messages import note
from sedtool.store.identity import digest
from sedtool.store.notes import cache_folder
from sedtool.studio.client import Client
from sedtool.studio.retries import persist

_TITLE_LENGTHS = range(3, 51)
_PAGE_SIZE = 100
# The server's names for each --order. By uncertainty, it serves the lowest prediction score first.
SAMPLING = {
    "sequential": "Sequential sampling",
    "random": "Uniform sampling",
    "uncertain": "Uncertainty sampling",
}


@dataclass(frozen=True)
class Project:
    id: int
    config: str
    created_at: str = ""
    shown_version: str = ""  # "Label All Tasks" is pre-filled from this version only
    shows_predictions: bool = True
    sampling: str = SAMPLING["sequential"]


def read_project(client: Client, project_id: int) -> Project:
    fields = "id,label_config,created_at,model_version,show_collab_predictions,sampling"
    given = client.get(f"projects/{project_id}", include=fields)
    config, version = (given["label_config"] or "").strip(), given["model_version"] or ""
    shows, sampling = given["show_collab_predictions"], given.get("sampling") or Project.sampling
    return Project(given["id"], config, given["created_at"], version, shows, sampling)


def find_project(client: Client, name: str) -> int | None:
    """The id of the project with this id or title. None for a title that can be created."""
    if project_id := _chosen(_all_projects(client), name):
        return project_id
    if name.isdecimal():
        raise SedtoolError(
            f"there is no project {name} at {client.url}; to create one, give a title in words"
        )
    if len(name) not in _TITLE_LENGTHS:
        raise SedtoolError(f"a new project's title needs 3 to 50 characters, and {name!r} has {len(name)}")
    return None


def existing_project(client: Client, name: str) -> int:
    if project_id := _chosen(projects := _all_projects(client), name):
        return project_id
    titles = [project["title"] for project in projects if project["title"]]
    nearest = f"; the nearest title is {nearest_labels(name, titles)[0]!r}" if titles else ""
    raise SedtoolError(f"there is no project {name!r} at {client.url}{nearest}")


def create_project(client: Client, title: str, config: str) -> int:
    def create() -> int:
        if existing := _titled(_all_projects(client), title):
            return existing[0]
        made: int = client.send("POST", "projects/", {"title": title, "label_config": config})["id"]
        first = min([made, *_titled(_all_projects(client), title)])
        if first != made:  # a run on another machine was quicker
            client.delete(f"projects/{made}")
        return first

    return persist(create)


@contextmanager
def take_turn(client: Client, project: object) -> Iterator[None]:
    """Runs that this lock cannot reach may send a task twice, which is then taken back."""
    with ExitStack() as locks:
        with suppress(OSError):
            lock = FileLock(cache_folder() / "locks" / digest(client.url, project), thread_local=False)
            try:
                locks.enter_context(lock.acquire(timeout=0))
            except Timeout:
                note("waiting for another push to this project")
                locks.enter_context(lock.acquire())
        yield


def _all_projects(client: Client) -> list[Json]:
    projects: dict[int, Json] = {}
    for page in count(1):
        reply = client.get("projects/", page=page, page_size=_PAGE_SIZE, include="id,title")
        if not isinstance(reply, dict):
            raise SedtoolError(f"{client.url} does not answer as Label Studio does; check --url")
        projects |= {project["id"]: project for project in reply["results"]}
        if not reply["next"]:
            break
    return list(projects.values())


def _chosen(projects: list[Json], name: str) -> int | None:
    if name.isdecimal() and any(project["id"] == int(name) for project in projects):
        return int(name)
    if len(ids := _titled(projects, name)) > 1:
        raise SedtoolError(
            f"{len(ids)} projects have the title {name!r}; give --project one of their ids: "
            + ", ".join(map(str, ids))
        )
    return ids[0] if ids else None


def _titled(projects: list[Json], title: str) -> list[int]:
    """Letter case and spacing count only where they tell projects apart."""
    alike = [project for project in projects if fold(project["title"] or "") == fold(title)]
    return sorted(project["id"] for project in [p for p in alike if p["title"] == title] or alike)

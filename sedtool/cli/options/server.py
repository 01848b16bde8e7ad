"""The options that say which Label Studio to talk to, and which of its projects to read."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.studio.server import TIMEOUT_S, Server

if TYPE_CHECKING:
    from sedtool.studio.remote import RemoteProject

_Url = Annotated[
    str | None, Option("--url", metavar="URL", help="Label Studio's address. Default: LABEL_STUDIO_URL.")
]
_Timeout = Annotated[float, Option(metavar="SECONDS", help="How long to wait for each answer.")]


def _server(url: _Url = None, timeout: _Timeout = TIMEOUT_S) -> Server:
    return Server.of(url, timeout)


def _project(
    project: Annotated[
        str | None, Option(metavar="ID|TITLE", help="Take the annotations from this Label Studio project.")
    ] = None,
    url: _Url = None,
    timeout: _Timeout = TIMEOUT_S,
) -> "RemoteProject | None":
    if project is None:
        return None
    from sedtool.studio.remote import RemoteProject

    return RemoteProject(project.strip(), Server.of(url, timeout))


ServerOptions = Annotated[Server, Group(_server)]
ProjectOptions = Annotated["RemoteProject | None", Group(_project)]

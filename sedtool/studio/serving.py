"""Making sure that annotators' browsers can load the audio, before any task links to it."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.audio_urls import LOCAL_FILES_PREFIX
from sedtool.formats.text import encode
from sedtool.messages import warn
from sedtool.studio.reporter import Reporter
from sedtool.studio.server import Refused, Server, persist
from sedtool.studio.tasks import local_path

_STORAGE_TYPES = {"s3": "s3", "gs": "gcs", "azure-blob": "azure"}
_NO_FILE = "(?!)"  # a filter that makes the storage's Sync button add no twins
_SKIP_REMEDY = "If only this machine cannot load it, use --no-audio-check"


@dataclass(frozen=True)
class AudioSettings:
    root: Path  # the document root, on this machine
    server_root: str | None = None  # and as the server sees it
    folders: Sequence[Path] = ()  # that the user named
    upload: bool = False
    check: bool = True


def check_url(url: str) -> None:
    """Raises RecordingError for one that nothing could serve."""
    try:
        urlsplit(url)
    except ValueError as error:
        raise RecordingError(f"its URL is malformed: {error}") from None
    path = local_path(url)
    if path is not None and encode(path).decode() != path:
        raise RecordingError("Label Studio cannot serve a name that is not UTF-8; rename it, or use --upload")
    if path is not None and ("/" not in path or path.startswith("../")):
        raise RecordingError(
            "Label Studio serves only what is in a folder below LOCAL_FILES_DOCUMENT_ROOT; move it into one, "
            "set that root and --audio-root one folder up, or use --upload"
        )


class Serving:
    def __init__(self, server: Server, project_id: int, settings: AudioSettings, report: Reporter) -> None:
        self._server, self._project_id, self._settings, self._report = server, project_id, settings, report
        self._root = PurePosixPath(settings.server_root or settings.root.as_posix())
        self._ready: set[str] = set()
        self._storages: set[str] | None = None
        self._has_served = False
        self._folders = {
            folder.relative_to(settings.root).as_posix()
            for folder in settings.folders
            if settings.root in folder.parents
        }

    def ensure(self, url: str) -> None:
        """Registers any storage that it needs, and checks the first URL of each kind or host."""
        path = local_path(url)
        place = "://".join(urlsplit(url)[:2]) if path is None else posixpath.dirname(path)
        if place in self._ready:
            return
        if path is None:
            self._check_link(url)
        else:
            # A storage opens its whole folder to the project's members, so it is no wider than was named.
            named = [str(folder) for folder in PurePosixPath(path).parents if str(folder) in self._folders]
            if (folder := named[-1] if named else place) not in self._ready:
                self._serve_folder(self._root / folder, url, path)
            self._ready.add(folder)
        self._ready.add(place)

    def _serve_folder(self, folder: PurePosixPath, url: str, path: str) -> None:
        refusal = None
        try:
            persist(lambda: self._register(folder))
        except Refused as error:  # a storage that someone else registered may serve it all the same
            refusal = error
        if not self._settings.check:
            if refusal:
                warn(f"no storage was registered for {folder}: {refusal}")
            return
        if self._has_served and not refusal:
            return
        if (reply := self._server.probe(url)).is_success:
            self._has_served = True
            return
        if reply.status_code == 403:
            remedy = (
                "Start the server with LOCAL_FILES_SERVING_ENABLED=true and LOCAL_FILES_DOCUMENT_ROOT set"
            )
        elif root := self._true_root(path):
            remedy = (
                f"The server's LOCAL_FILES_DOCUMENT_ROOT is {root}; detect and push with --audio-root {root}"
            )
        else:
            remedy = (
                f"Check that the file is there, and that --audio-root (now {self._settings.root}) is the "
                "server's LOCAL_FILES_DOCUMENT_ROOT. If the server has that folder under another path, give "
                "--server-root; if it cannot see this disk, use --upload"
            )
        said = f"\n{refusal}" if refusal else ""
        raise SedtoolError(f"the audio would not play: {url} gives {reply.status_code}. {remedy}{said}")

    def _register(self, folder: PurePosixPath) -> None:
        paths, self._storages = self._storages, None  # unknown again if the request below fails
        if paths is None:
            paths = {x["path"] for x in self._server.get("storages/localfiles/", project=self._project_id)}
        if paths.isdisjoint(map(str, (folder, *folder.parents))):
            storage = {"project": self._project_id, "path": str(folder), "regex_filter": _NO_FILE}
            self._server.send("POST", "storages/localfiles/", storage | {"title": "sedtool audio"})
            paths.add(str(folder))
        self._storages = paths

    def _true_root(self, path: str) -> PurePosixPath | None:
        full = self._root / path
        for root in full.parents[1:]:
            if self._server.probe(LOCAL_FILES_PREFIX + quote(str(full.relative_to(root)))).is_success:
                return root
        return None

    def _check_link(self, url: str) -> None:
        if not self._settings.check:
            return
        scheme, host = urlsplit(url)[:2]
        if kind := _STORAGE_TYPES.get(scheme):
            storages = self._server.get(f"storages/{kind}/", project=self._project_id)
            if not any(host in (storage.get("bucket"), storage.get("container")) for storage in storages):
                warn(
                    f"{scheme}://{host} will not play until the project has a source storage for it: add one "
                    "under Settings, Cloud Storage, and do not sync it"
                )
            return
        shown = url.partition("?")[0].replace(host, host.rpartition("@")[2])  # without secrets
        try:
            reply = self._server.probe(url)
        except Refused as error:
            raise SedtoolError(f"the audio would not play: {shown} {error}. {_SKIP_REMEDY}") from None
        if not reply.is_success:
            raise SedtoolError(
                f"the audio would not play: {shown} gives {reply.status_code}. Check --url-prefix and "
                f"--audio-root. {_SKIP_REMEDY}"
            )
        origin = reply.request.headers["origin"]
        allowed = reply.headers.get("access-control-allow-origin") in ("*", origin)
        if not (allowed or self._server.serves(url)):
            raise SedtoolError(
                f"the audio would not play: browsers need {shown} to come with the header "
                f"Access-Control-Allow-Origin: {origin} (or *). Set that on its server. {_SKIP_REMEDY}"
            )

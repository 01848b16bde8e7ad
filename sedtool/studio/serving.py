"""Making sure that annotators' browsers can load the audio, before any task links to it."""

import posixpath
from pathlib import PurePosixPath
from urllib.parse import quote, urlsplit

from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import LOCAL_FILES_PREFIX, local_path
from sedtool.messages import note, warn
from sedtool.studio.client import Client, without_secrets
from sedtool.studio.retries import Refused, persist
from sedtool.studio.settings import AudioSettings

_STORAGE_TYPES = {"s3": "s3", "gs": "gcs", "azure-blob": "azure"}
_STORAGES = "storages/localfiles/"
_ROOT = "LOCAL_FILES_DOCUMENT_ROOT"
_NO_FILE = "(?!)"  # a filter that makes the storage's Sync button add no duplicates
_SKIP_REMEDY = "If only this machine cannot load it, use --no-audio-check"


class Serving:
    def __init__(
        self, client: Client, project_id: int | None, settings: AudioSettings, dry_run: bool
    ) -> None:
        self._client, self._project_id, self._settings, self._dry_run = client, project_id, settings, dry_run
        self._root = _server_path(settings.server_root or str(settings.urls.document_root))
        self._ready: set[str] = set()
        self._storages: dict[PurePosixPath, int] | None = None
        self._has_played = False

    def ensure(self, url: str, named_folder: object = None) -> None:
        """Registers any storage that it needs, and checks the first link of each kind or host."""
        path = local_path(url)
        place = "://".join(urlsplit(url)[:2]) if path is None else posixpath.dirname(path)
        if place not in self._ready:
            if path is not None:
                self._serve(url, PurePosixPath(path), named_folder)
            elif self._settings.check and not self._dry_run:
                self._check_link(url)
            self._ready.add(place)

    def _serve(self, url: str, path: PurePosixPath, named_folder: object) -> None:
        added, refusal = None, ""
        is_served = not self._registered().keys().isdisjoint((self._root / path).parents)
        if not is_served and (folder := self._named_folder(url, path, named_folder)):
            try:
                added = persist(lambda: self._register(folder))
            except Refused as error:  # a storage that someone else registered may serve it all the same
                refusal = f"no storage was registered for {folder}: {error}"
        if not self._settings.check and refusal:
            warn(refusal)
        elif self._settings.check and not self._dry_run and (refusal or not self._has_played):
            if not (reply := self._client.probe(url)).is_success:
                cause = f"{url} gives {reply.status_code}. {self._remedy(reply.status_code, path)}\n{refusal}"
                if added:
                    self._client.delete(f"{_STORAGES}{self._registered()[added]}")
                raise SedtoolError(f"the audio would not play: {cause.strip()}")
            self._has_played = True
        if added:
            note(f"{'would open' if self._dry_run else 'opened'} {added} to the project's members")

    def _named_folder(self, url: str, path: PurePosixPath, named: object) -> PurePosixPath | None:
        """A storage opens its whole folder to the project's members, so it is no wider than was named."""
        urls, check = self._settings.urls, self._settings.check
        file = urls.document_root / path
        allowed = [named, *(urls.folder_to_serve(file, folder) for folder in self._settings.folders)]
        for folder in reversed(path.parents[:-1]):
            if str(folder) in allowed:
                return self._root / folder
        unnamed = (
            f"{file} is in no folder that the project serves. To open its whole folder to the project's "
            f"members, name that as the input, or add --serve {file.parent}. Or use --upload"
        )
        if not check:
            warn(unnamed)
        elif not self._client.probe(url).is_success:
            raise SedtoolError(unnamed)
        return None

    def _registered(self) -> dict[PurePosixPath, int]:
        if self._storages is None:
            listed = self._client.get(_STORAGES, project=self._project_id) if self._project_id else []
            self._storages = {_server_path(storage["path"] or ""): storage["id"] for storage in listed}
        return self._storages

    def _register(self, folder: PurePosixPath) -> PurePosixPath:
        if folder not in (storages := self._registered()):
            self._storages = None  # unknown again if the request fails
            storage = {"project": self._project_id, "path": str(folder), "regex_filter": _NO_FILE}
            storage["title"] = "sedtool audio"
            made = 0 if self._dry_run else self._client.send("POST", _STORAGES, storage)["id"]
            self._storages = storages | {folder: made}
        return folder

    def _remedy(self, status: int, path: PurePosixPath) -> str:
        if status == 403:
            return f"Start the server with LOCAL_FILES_SERVING_ENABLED=true and {_ROOT} set"
        for root in (full := self._root / path).parents[1:]:
            if self._client.probe(LOCAL_FILES_PREFIX + quote(str(full.relative_to(root)))).is_success:
                return f"The server's {_ROOT} is {root}; detect and push with --audio-root {root}"
        return (
            f"Check that the file is there, and that --audio-root (now {self._settings.urls.document_root}) "
            f"is the server's {_ROOT}. If the server has that folder under another path, give --server-root; "
            "if it cannot see this disk, use --upload"
        )

    def _check_link(self, url: str) -> None:
        scheme, host = urlsplit(url)[:2]
        if kind := _STORAGE_TYPES.get(scheme):
            storages = self._client.get(f"storages/{kind}/", project=self._project_id)
            if not any(host in (storage.get("bucket"), storage.get("container")) for storage in storages):
                warn(
                    f"{scheme}://{host} will not play until the project has a source storage for it: add one "
                    "under Settings, Cloud Storage, and do not sync it"
                )
            return
        try:
            reply = self._client.probe(url)
            origin = reply.request.headers["origin"]
            if not reply.is_success:
                raise Refused(f"gives {reply.status_code}. Check --url-prefix and --audio-root")
            allowed = reply.headers.get("access-control-allow-origin") in ("*", origin)
            if not (allowed or self._client.serves(url)):
                raise Refused(f"needs its server to send Access-Control-Allow-Origin: {origin} (or *)")
        except Refused as error:
            cause = f"{without_secrets(url)} {error}"
            raise Refused(f"the audio would not play: {cause}. {_SKIP_REMEDY}") from None


def _server_path(path: str) -> PurePosixPath:
    """A server on Windows takes either separator, and gives paths back with its own."""
    return PurePosixPath(path.replace("\\", "/"))

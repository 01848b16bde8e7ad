"""Putting audio where browsers can load it: on the server, or for pieces, in the folder that was named."""

from collections.abc import Container
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from sedtool.audio.cutter import Cutter
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.text import encode
from sedtool.records import Recording, Span
from sedtool.store.outputs import Outputs
from sedtool.studio.client import Client
from sedtool.studio.identity import Wanted
from sedtool.studio.imports import run_import
from sedtool.studio.listing import Listing
from sedtool.studio.playable import converted, playable, playable_suffix, upload, write_playable
from sedtool.studio.serving import Serving
from sedtool.studio.settings import AudioSettings
from sedtool.studio.survey import file_sha256

_STEM_CHARACTERS = 40


@dataclass
class Uploads:
    client: Client
    project_id: int
    listing: Listing
    serving: Serving
    settings: AudioSettings
    cutter: Cutter
    failed: dict[object, str] = field(default_factory=dict)  # by place, the cause
    _links: dict[object, str] = field(default_factory=dict)  # by place, of the audio with no task yet
    _ids: dict[str, int] = field(default_factory=dict)  # of the uploads among those, by link
    _outputs: Outputs = field(default_factory=Outputs)

    def link(self, wanted: Wanted) -> str | None:
        """None if it failed. The file alone makes no task, which would lack its prediction."""
        if wanted.path and wanted.place not in self._links and wanted.place not in self.failed:
            try:
                if file_sha256(wanted.path) not in (wanted.task.sha256, None):
                    raise RecordingError("its file has changed since it was detected; detect it again")
                self._links[wanted.place] = self._store(wanted, wanted.path, wanted.task.span)
            except RecordingError as error:
                self.failed[wanted.place] = str(error)
        return self._links.get(wanted.place)

    def settle(self) -> None:
        """Each has its task now."""
        self._links.clear()
        self._ids.clear()

    def take_back(self, used_links: Container[str]) -> None:
        for url, upload_id in self._ids.items():
            with suppress(SedtoolError):
                if url not in used_links:
                    self.client.send("DELETE", f"import/file-upload/{upload_id}")

    def _store(self, wanted: Wanted, path: Path, span: Span | None) -> str:
        if span is None:
            return self._upload(path, playable(path))
        folder, urls = self.settings.piece_folder, self.settings.urls
        others = self.listing.index.pieces_of(wanted.task.sha256)[:1]
        if not folder and not all(task.upload_name for task in others):  # that audio was kept off the server
            raise RecordingError("its other pieces are in a folder; give that --piece-dir again")
        stream, stem = self.cutter.read(path, span), encode(path.stem).decode()[:_STEM_CHARACTERS]
        name = f"{stem}_{span[0]:08.2f}-{span[1]:08.2f}{playable_suffix(stream)}"
        if folder is None:
            return self._upload(path, converted(name, stream))
        name = f"{stem}_{str(wanted.task.sha256)[:12]}/{name}"
        with self._outputs.derived(folder, name, origin={}) as file:
            write_playable(file, stream)
        piece = folder / name
        url = urls(Recording(piece, name))
        self.serving.ensure(url, urls.folder_to_serve(piece, folder))
        return url

    def _upload(self, path: Path, audio: AbstractContextManager[tuple[str, IO[bytes]]]) -> str:
        self.serving.ensure(url := upload(path, audio, self._send))
        return url

    def _send(self, name: str, file: IO[bytes]) -> str:
        files = {"file": (name, file)}
        reply = run_import(self.client, self.project_id, None, files=files, commit_to_project="false")
        upload_id = reply["file_upload_ids"][0]
        stored: str = self.client.get(f"import/file-upload/{upload_id}")["file"]
        url = self.client.link(stored if "/data/upload/" in stored else f"/data/{stored.lstrip('/')}")
        self._ids[url] = upload_id
        return url

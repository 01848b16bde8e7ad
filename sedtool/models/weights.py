"""Finding a model's weights on this machine, and fetching them when they are not here."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from sedtool.errors import SedtoolError, cause_of
from sedtool.models.catalogue import Download, ModelSpec
from sedtool.store.identity import fingerprint
from sedtool.store.notes import cache_folder, remembered_sha256

_CONNECT_TIMEOUT_S = 4
_READ_TIMEOUT_S = 60
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Weights:
    """`path` is None while the file is still to be fetched. Its checksum is known all the same."""

    path: Path | None
    sha256: str


def identify(spec: ModelSpec, checkpoint: str | os.PathLike[str] | None = None) -> Weights:
    if checkpoint is not None:
        return _identify_checkpoint(spec, Path(checkpoint).expanduser())
    if isinstance(spec.weights, Path):
        return Weights(spec.weights, remembered_sha256(spec.weights))
    return Weights(_valid_copy(spec.weights), spec.weights.sha256)


def obtain(spec: ModelSpec, weights: Weights) -> Path:
    if weights.path is not None:
        return weights.path
    assert isinstance(spec.weights, Download)
    return fetch(spec.weights)


def fetch(download: Download) -> Path:
    import pooch
    from filelock import FileLock

    target = _cached_path(download)
    mirror = os.environ.get("SEDTOOL_MODEL_MIRROR")
    url = f"{mirror.rstrip('/')}/{quote(download.file_name)}" if mirror else download.url
    scratch = target.with_name(f".{target.name}.download")
    pooch.get_logger().setLevel("WARNING")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{scratch}.lock"), _DownloadBar(download) as bar:
            if copy := _valid_copy(download):  # another run fetched it while this one waited
                return copy
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed download left
            downloader = pooch.HTTPDownloader(
                bar, _CHUNK_BYTES, timeout=(_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S)
            )
            os.replace(
                pooch.retrieve(url, download.sha256, target.name, scratch, downloader=downloader), target
            )
            scratch.rmdir()
    except (OSError, ValueError) as error:
        raise SedtoolError(
            f"could not download {download.file_name}: {_download_fault(error)}.\n"
            f"Get it from {download.url}\n"
            f"and save it as {target}\n"
            "or pass it with --checkpoint FILE. --model starter is built in and needs no download"
        ) from None
    return target


def _download_fault(error: Exception) -> str:
    """Never the library's own words, which would repeat a password in the mirror's address."""
    from requests import HTTPError, RequestException

    if isinstance(error, HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, RequestException):
        return f"the connection failed ({type(error).__name__})"
    return cause_of(error) if isinstance(error, OSError) else "what arrived has the wrong SHA-256 checksum"


def _identify_checkpoint(spec: ModelSpec, path: Path) -> Weights:
    try:
        sha256 = remembered_sha256(path)
    except OSError as error:
        raise SedtoolError(f"cannot read the checkpoint {path}: {cause_of(error)}") from None
    if isinstance(download := spec.weights, Download):
        for checksum, name in download.lookalikes.items():
            if sha256 == checksum or path.name == name:
                raise SedtoolError(
                    f"{path} is {name}, which tags whole clips and cannot place events in time. "
                    f"Use {download.file_name}, from {download.url}"
                )
    return Weights(path, sha256)


def _cached_path(download: Download) -> Path:
    return cache_folder() / "models" / download.file_name


def _valid_copy(download: Download) -> Path | None:
    others = [Path(os.path.expanduser(download.other_copy))] if download.other_copy else []
    for path in (_cached_path(download), *others):
        if fingerprint(path) and remembered_sha256(path) == download.sha256:
            return path
    return None


class _DownloadBar:
    """A rich progress bar behind the methods that pooch calls."""

    def __init__(self, download: Download) -> None:
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        columns = (*Progress.get_default_columns(), DownloadColumn())
        self._progress = Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self._progress.add_task(download.file_name, total=download.size_bytes)

    def __enter__(self) -> "_DownloadBar":
        if sys.stderr.isatty():
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            self._progress.stop()

    def update(self, size: int) -> None:
        self._progress.advance(self._task, size)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.refresh()

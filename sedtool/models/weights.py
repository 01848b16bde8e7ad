"""Finding a model's weights on this machine, and fetching them when they are not here."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from sedtool.errors import SedtoolError, cause_of
from sedtool.models.spec import Download, ModelSpec
from sedtool.store.identity import fingerprint
from sedtool.store.notes import cache_folder, remembered_sha256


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
    from filelock import FileLock

    from sedtool.models.download import DownloadFailed, download_file

    target = _cached_path(download)
    mirror = os.environ.get("SEDTOOL_MODEL_MIRROR")
    url = f"{mirror.rstrip('/')}/{quote(download.file_name)}" if mirror else download.url
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock")):
            if copy := _valid_copy(download):  # another run fetched it while this one waited
                return copy
            download_file(url, download, target)
    except (DownloadFailed, OSError) as error:
        raise SedtoolError(
            f"could not download {download.file_name}: {cause_of(error)}.\n"
            f"Get it from {download.url}\n"
            f"and save it as {target}\n"
            "or pass it with --checkpoint FILE. --model starter is built in and needs no download"
        ) from None
    return target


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


def usual_places(weights: Download | Path) -> list[Path]:
    if isinstance(weights, Path):
        return [weights]
    return [_cached_path(weights), *(Path(os.path.expanduser(copy)) for copy in [weights.other_copy] if copy)]


def _valid_copy(download: Download) -> Path | None:
    for path in usual_places(download):
        if fingerprint(path) and remembered_sha256(path) == download.sha256:
            return path
    return None

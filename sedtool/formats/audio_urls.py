"""The address at which Label Studio finds a recording."""

import os
import posixpath
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.text import encode
from sedtool.records import Recording

LOCAL_FILES_PREFIX = "/data/local-files/?d="
_NOT_IN_URLS = re.compile(r"[\x00-\x1f]|%00")
_ROOT_VARIABLES = ("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", "LOCAL_FILES_DOCUMENT_ROOT")


@dataclass(frozen=True)
class AudioUrls:
    audio_root: Path | None = None
    url_prefix: str | None = None

    @cached_property
    def _given_root(self) -> Path | None:
        """Found as the server finds it."""
        given = self.audio_root or next(filter(None, map(os.environ.get, _ROOT_VARIABLES)), None)
        return Path(os.path.abspath(given)) if given else None

    @cached_property
    def document_root(self) -> Path:
        return self._given_root or Path(os.path.abspath(os.sep))

    def _root_of(self, file: Path) -> Path:
        """Windows has no one root, so by default each drive is its own."""
        return self._given_root or Path(file.anchor)

    def relative_path(self, recording: Recording) -> str:
        if self.url_prefix is not None and self.audio_root is None:
            return recording.name
        root = self._root_of(recording.path)
        if (path := str(recording.path)).startswith(prefix := os.path.join(root, "")):
            return path.removeprefix(prefix).replace(os.sep, "/")
        if (real := recording.path.resolve()).is_relative_to(root.resolve()):
            return real.relative_to(root.resolve()).as_posix()
        raise SedtoolError(
            f"{recording.path} is outside the audio root {root}, so Label Studio could not serve it. "
            "Set --audio-root to the server's LOCAL_FILES_DOCUMENT_ROOT, or use --url-prefix"
        )

    def __call__(self, recording: Recording) -> str:
        prefix = LOCAL_FILES_PREFIX if self.url_prefix is None else self.url_prefix
        separator = "" if prefix.endswith(("/", "=")) else "/"
        return prefix + separator + quote(os.fsencode(self.relative_path(recording)))

    def local_file(self, url: str) -> Path | None:
        """The file that a local-files link stands for on this machine."""
        path = local_path(url)
        return None if path is None or path.startswith("../") else self.document_root / path

    def folder_to_serve(self, file: Path, named: Path) -> str | None:
        """The part of a named folder that a storage can serve this file from, as a path below the root."""
        return _folder_to_serve(os.path.dirname(file), named, self._root_of(file))


@lru_cache(maxsize=64)
def _folder_to_serve(parent: str, named: Path, root: Path) -> str | None:
    for spell in (os.path.abspath, os.path.realpath):
        inner, outer, top = (Path(spell(path)) for path in (parent, named, root))
        if inner.is_relative_to(outer) and top in inner.parents:  # the root itself cannot be a storage
            return (
                outer.relative_to(top).as_posix() if top in outer.parents else inner.relative_to(top).parts[0]
            )
    return None


def local_path(url: str) -> str | None:
    """The path below the document root, for a local-files link with or without a host."""
    key = link_key(url)
    return key.removeprefix(LOCAL_FILES_PREFIX) if key.startswith(LOCAL_FILES_PREFIX) else None


@lru_cache(maxsize=1 << 14)  # each link is asked about many times in a row
def link_key(url: str) -> str:
    """The same for every spelling of one link."""
    _, found, quoted = url.replace("/local-files?d=", "/local-files/?d=").partition(LOCAL_FILES_PREFIX)
    plain = unquote(quoted if found else url, errors="surrogateescape")
    return found + posixpath.normpath(plain).lstrip("/") if found else plain


def quoted_once(url: str) -> str:
    """A local-files link as the server needs it, however it was written."""
    if (path := local_path(url)) is None:
        return url
    return url.partition("/data/local-files")[0] + LOCAL_FILES_PREFIX + quote(os.fsencode(path))


def check_url(url: str) -> None:
    """Raises RecordingError for one that nothing could serve."""
    if _NOT_IN_URLS.search(url):
        raise RecordingError(f"its URL {url!a} has characters that no link can hold")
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

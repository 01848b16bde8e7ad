"""The address at which Label Studio finds a recording."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from sedtool.errors import SedtoolError
from sedtool.records import Recording

LOCAL_FILES_PREFIX = "/data/local-files/?d="
_ROOT_VARIABLES = ("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", "LOCAL_FILES_DOCUMENT_ROOT")


@dataclass(frozen=True)
class AudioUrls:
    audio_root: Path | None = None
    url_prefix: str | None = None

    @property
    def document_root(self) -> Path:
        """Found as the server finds it."""
        from_environment = next(filter(None, map(os.environ.get, _ROOT_VARIABLES)), os.sep)
        return Path(os.path.abspath(self.audio_root or from_environment))

    def relative_path(self, recording: Recording) -> str:
        if self.url_prefix is not None and self.audio_root is None:
            return recording.name
        root = self.document_root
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

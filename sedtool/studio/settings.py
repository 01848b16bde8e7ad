"""What a push is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sedtool.formats.audio_urls import AudioUrls


@dataclass(frozen=True)
class AudioSettings:
    urls: AudioUrls
    server_root: str | None = None  # the document root, as the server sees it
    folders: Sequence[Path] = ()  # that may be served, beside those named as inputs
    upload: bool = False
    piece_folder: Path | None = None  # None: pieces are uploaded
    check: bool = True


@dataclass(frozen=True)
class PushSettings:
    project: str
    audio: AudioSettings
    tags: bool = False
    restore: bool = False
    dry_run: bool = False
    piece_s: float | None = None  # None: recordings that have no pieces yet stay whole
    skips_empty: bool = False
    order: str | None = None  # None: the project keeps its own
    own_labels: tuple[str, ...] = ()

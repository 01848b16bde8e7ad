"""The record of which files in a folder sedtool wrote, and from what. Each has a stamp under `.sedtool/`."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sedtool.store.atomic import replacing
from sedtool.store.identity import digest

STAMPS_FOLDER = ".sedtool"
_FORMAT = 2


@dataclass(frozen=True)
class Stamp:
    """`checksums` are those that the file may have if nobody changed it. Format 1 kept only a time."""

    checksums: tuple[str, ...] | None = ()
    origin: dict[str, Any] = field(default_factory=dict)
    written_ns: int = 0

    def vouches_for(self, path: Path, sha256: str) -> bool:
        if self.checksums is None:
            return path.stat().st_mtime_ns <= self.written_ns
        return sha256 in self.checksums


def read_stamp(folder: Path, name: str) -> Stamp:
    """A missing or damaged one vouches for nothing."""
    with suppress(OSError, ValueError, KeyError), open(_place(folder, name), "rb", buffering=0) as file:
        raw = file.read()
        if raw.startswith(b"{"):
            stored = json.loads(raw)
            return Stamp(tuple(stored["checksums"]), stored["origin"])
        _, recording = os.fsdecode(raw).split("\n", 1)
        return Stamp(None, {"recording": recording}, os.fstat(file.fileno()).st_mtime_ns)
    return Stamp()


def write_stamp(folder: Path, name: str, checksums: list[str], origin: dict[str, Any]) -> None:
    with replacing(Path(_place(folder, name)), durable=False) as file:
        file.write(json.dumps({"format": _FORMAT, "checksums": checksums, "origin": origin}).encode())


def _place(folder: Path, name: str) -> str:
    return os.path.join(folder, STAMPS_FOLDER, digest(name))

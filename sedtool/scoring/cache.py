"""Named arrays kept between runs, one file for each key. Any fault here costs only time.

An entry is a CRC-32 of the rest, a line of JSON, and the arrays.
"""

import json
import os
import re
import shutil
import threading
import time
import zlib
from collections import OrderedDict
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from typing import NamedTuple

from sedtool.errors import SedtoolError
from sedtool.records import Arrays, AudioFacts
from sedtool.store.atomic import remove_abandoned_drafts, replacing
from sedtool.store.notes import cache_folder
from sedtool.store.spool import pieces, read_rows

_DEFAULT_LIMIT_MB = 5000
_CRC_BYTES = 4
_ENTRY_NAME = re.compile("[0-9a-f]{32}")
_HEAD_START = b'{"audio": {"duration_s"'
_READ_BYTES = 1 << 20
_DISK_BLOCK_BYTES = 4096
_CLOCK_SLACK_S = 0.02  # files are stamped from a coarser clock than the one that we read
_DISK_RESERVE_BYTES = 200_000_000  # results matter more than the cache


class Entry(NamedTuple):
    used_at: float
    size_bytes: int


class ScoreCache:
    """It lists its folder once, when it first needs room, and then keeps count."""

    def __init__(self) -> None:
        self.folder = cache_folder() / "scores"
        self.limit_bytes = _limit_bytes()
        self._by_age: OrderedDict[str, Entry] | None = None
        self._used_bytes = 0
        self._lock = threading.Lock()

    def claim(self, key: str) -> bool:
        """Whether there is an entry, which then counts as just used."""
        path = os.path.join(self.folder, key)
        with suppress(OSError):
            os.utime(path)
        with self._lock:
            if self._by_age and (entry := self._by_age.pop(key, None)):
                self._by_age[key] = entry._replace(used_at=time.time())
        return os.path.exists(path)

    def get(self, key: str) -> tuple[AudioFacts, Arrays] | None:
        with suppress(OSError), (self.folder / key).open("rb") as file:
            stated, crc = file.read(_CRC_BYTES), zlib.crc32(key.encode())
            while chunk := file.read(_READ_BYTES):
                crc = zlib.crc32(chunk, crc)
            if stated == crc.to_bytes(_CRC_BYTES):
                self.claim(key)
                file.seek(_CRC_BYTES)
                head = json.loads(file.readline())
                audio = AudioFacts(**head["audio"] | {"warnings": tuple(head["audio"]["warnings"])})
                return audio, {
                    name: read_rows(file, kind, tuple(shape)) for name, kind, shape in head["arrays"]
                }
        return None

    def put(self, key: str, audio: AudioFacts, arrays: Arrays, run_started: float) -> None:
        """Evicts the longest unused, but nothing used since `run_started`.

        Otherwise a job larger than the cache would push out each entry just before its next use.
        """
        names = sorted(arrays, key=lambda name: -arrays[name].itemsize)  # keeps each array aligned
        layout = [(name, arrays[name].dtype.str, arrays[name].shape) for name in names]
        head = json.dumps({"audio": asdict(audio), "arrays": layout}).encode()
        head += b" " * (-(len(head) + 1) % arrays[names[0]].itemsize) + b"\n"
        size = _on_disk(len(head) + sum(array.nbytes for array in arrays.values()))
        with suppress(OSError):
            if self._reserve(key, size, run_started - _CLOCK_SLACK_S):
                with replacing(self.folder / key, durable=False) as file:
                    file.seek(_CRC_BYTES)
                    crc = zlib.crc32(key.encode())
                    for part in chain([head], *(pieces(arrays[name]) for name in names)):
                        file.write(raw := bytes(part))
                        crc = zlib.crc32(raw, crc)
                    file.seek(0)
                    file.write(crc.to_bytes(_CRC_BYTES))

    def entries(self) -> dict[str, Entry]:
        found = {}
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                with suppress(OSError):
                    if _ENTRY_NAME.fullmatch(entry.name):
                        status = entry.stat()
                        found[entry.name] = Entry(status.st_mtime, _on_disk(status.st_size))
        return found

    def clear(self) -> None:
        remove_abandoned_drafts(self.folder)
        for key in self.entries():
            self._delete(key)

    def _reserve(self, key: str, size: int, spared_since: float) -> bool:
        if size > self.limit_bytes:
            return False
        with self._lock:
            if self._by_age is None:
                self.folder.mkdir(parents=True, exist_ok=True)
                remove_abandoned_drafts(self.folder)
                self._by_age = OrderedDict(sorted(self.entries().items(), key=lambda item: item[1]))
                self._used_bytes = sum(entry.size_bytes for entry in self._by_age.values())
            self._used_bytes -= self._by_age.pop(key, Entry(0, 0)).size_bytes
            spare = shutil.disk_usage(self.folder).free - _DISK_RESERVE_BYTES
            most_bytes = min(self.limit_bytes, self._used_bytes + spare)
            while self._used_bytes + size > most_bytes:
                if not self._by_age or next(iter(self._by_age.values())).used_at >= spared_since:
                    return False
                oldest, entry = self._by_age.popitem(last=False)
                self._used_bytes -= entry.size_bytes
                self._delete(oldest)
            self._by_age[key] = Entry(time.time(), size)
            self._used_bytes += size
            return True

    def _delete(self, key: str) -> None:
        """The folder may be shared with people's own files, and a checksum is a common name for one."""
        path = self.folder / key
        with suppress(FileNotFoundError, IsADirectoryError):
            with path.open("rb") as file:
                is_entry = file.read(_CRC_BYTES + len(_HEAD_START))[_CRC_BYTES:] == _HEAD_START
            if is_entry:
                path.unlink()


def _on_disk(size: int) -> int:
    return size + -size % _DISK_BLOCK_BYTES


def _limit_bytes() -> int:
    text = os.environ.get("SEDTOOL_CACHE_MB") or str(_DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise SedtoolError(f"SEDTOOL_CACHE_MB is {text!r}; give a whole number of megabytes, such as 20000")
    return int(text) * 1_000_000

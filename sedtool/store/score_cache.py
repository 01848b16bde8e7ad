"""Scores kept between runs, one file for each recording and model. Any fault here costs only time.

An entry is a CRC-32 of the rest, a line of JSON, the scores, and the levels.
"""

import json
import os
import shutil
import time
import zlib
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np

from sedtool.errors import SedtoolError
from sedtool.records import AudioFacts, Scores
from sedtool.store.atomic import replacing
from sedtool.store.notes import cache_folder, notes_folder
from sedtool.store.spool import pieces, read_rows

_DEFAULT_LIMIT_MB = 5000
_CRC_BYTES = 4
_READ_BYTES = 1 << 20
_DISK_BLOCK_BYTES = 4096
_CLOCK_SLACK_S = 0.02  # files are stamped from a coarser clock than the one that we read
_DISK_RESERVE_BYTES = 200_000_000  # results matter more than the cache


class ScoreCache:
    def __init__(self) -> None:
        self.folder = cache_folder() / "scores"
        self.limit_bytes = _limit_bytes()
        self._started = time.time() - _CLOCK_SLACK_S
        self._room_bytes: int | None = None
        self._evictable: list[tuple[float, int, str]] = []

    def claim(self, key: str) -> bool:
        """Whether there is an entry, which this run then does not evict."""
        path = os.path.join(self.folder, key)
        with suppress(OSError):
            os.utime(path)
        return os.path.exists(path)

    def get(self, key: str, labels: tuple[str, ...]) -> tuple[AudioFacts, Scores] | None:
        with suppress(OSError), (self.folder / key).open("rb") as file:
            stated, crc = file.read(_CRC_BYTES), zlib.crc32(key.encode())
            while chunk := file.read(_READ_BYTES):
                crc = zlib.crc32(chunk, crc)
            if stated == crc.to_bytes(_CRC_BYTES):
                file.seek(_CRC_BYTES)
                head = json.loads(file.readline())
                audio = AudioFacts(**head["audio"] | {"warnings": tuple(head["audio"]["warnings"])})
                values = read_rows(file, np.float32, tuple(head["values"]))
                levels = read_rows(file, np.uint8, tuple(head["levels"]))
                return audio, Scores(values, labels, head["step_s"], audio.duration_s, levels)
        return None

    def put(self, key: str, audio: AudioFacts, scores: Scores) -> None:
        shapes = {"values": scores.values.shape, "levels": scores.levels.shape}
        head = json.dumps({"audio": asdict(audio), "step_s": scores.step_s, **shapes}).encode()
        head += b" " * (-(len(head) + 1) % scores.values.itemsize) + b"\n"  # aligns the scores
        with suppress(OSError):
            if self._make_room(_on_disk(len(head) + scores.values.nbytes + scores.levels.nbytes)):
                with replacing(self.folder / key, durable=False) as file:
                    file.seek(_CRC_BYTES)
                    crc = zlib.crc32(key.encode())
                    for part in chain([head], pieces(scores.values), pieces(scores.levels)):
                        file.write(raw := bytes(part))
                        crc = zlib.crc32(raw, crc)
                    file.seek(0)
                    file.write(crc.to_bytes(_CRC_BYTES))

    def entries(self) -> list[tuple[float, int, str]]:
        """Each file's last use, size and name. What a killed run left half written counts too."""
        found = []
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                with suppress(OSError):
                    status = entry.stat()
                    found.append((status.st_mtime, _on_disk(status.st_size), entry.name))
        return found

    def clear(self) -> None:
        for folder in (self.folder, notes_folder()):
            if folder.exists():
                shutil.rmtree(folder)

    def _make_room(self, size: int) -> bool:
        """Evicts the longest unused, but nothing that this run needs or wrote.

        Otherwise a job larger than the cache would push out each entry just before its next use.
        """
        if size > self.limit_bytes:
            return False
        if self._room_bytes is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            entries = self.entries()
            spare = shutil.disk_usage(self.folder).free - _DISK_RESERVE_BYTES
            self._room_bytes = min(self.limit_bytes - sum(size for _, size, _ in entries), spare)
            self._evictable = sorted((entry for entry in entries if entry[0] < self._started), reverse=True)
        while self._room_bytes < size and self._evictable:
            _, freed, name = self._evictable.pop()
            Path(self.folder, name).unlink(missing_ok=True)
            self._room_bytes += freed
        if self._room_bytes < size:
            return False
        self._room_bytes -= size
        return True


def _on_disk(size: int) -> int:
    return size + -size % _DISK_BLOCK_BYTES


def _limit_bytes() -> int:
    text = os.environ.get("SEDTOOL_CACHE_MB") or str(_DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise SedtoolError(f"SEDTOOL_CACHE_MB is {text!r}; give a whole number of megabytes, such as 20000")
    return int(text) * 1_000_000

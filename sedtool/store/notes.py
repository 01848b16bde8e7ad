"""The user's cache folder, and small facts kept in it that are slow to work out again.

Notes are lines in a fixed number of files. A file that grows too long loses its older half.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from sedtool.store.identity import digest, fingerprint, sha256_of

_NAME_DIGITS = 3
_FILE_NAME = re.compile(r"[0-9a-f]{3}\.sedtool")
_MOST_FILE_BYTES = 32_768  # 128 MB in all, and at least 500,000 checksums


def cache_folder() -> Path:
    return Path(os.environ.get("SEDTOOL_CACHE_DIR") or platformdirs.user_cache_dir("sedtool")).absolute()


def remembered(question: tuple[object, ...], work_out: Callable[[], str]) -> str:
    """An answer is one word. A damaged or unwritable note only means working it out again."""
    if (answer := recall(question)) is None:
        remember(question, answer := work_out())
    return answer


def recall(question: tuple[object, ...]) -> str | None:
    return _recall(digest(question))


def remember(question: tuple[object, ...], answer: str) -> None:
    _note(digest(question), answer)


def known_sha256(path: Path, state: str | None) -> str | None:
    """Without reading the file, whose fingerprint is `state`."""
    return state and _recall(_checksum_key(path, state))


def remembered_sha256(path: Path, state: str | None = None) -> str:
    """Reads the file only if it changed since last time. `state` is its fingerprint, if just taken."""
    state = state or fingerprint(path)
    if not (sha256 := known_sha256(path, state)):
        sha256 = sha256_of(path)
        if state and state == fingerprint(path):
            _note(_checksum_key(path, state), sha256)
    return sha256


def clear_notes() -> None:
    for path in cache_folder().glob("notes/*"):
        if _FILE_NAME.fullmatch(path.name):
            path.unlink()


def _checksum_key(path: Path, state: str) -> str:
    return digest("sha256", os.path.abspath(path), state)


def _file_for(key: str) -> str:
    return os.path.join(cache_folder(), "notes", f"{key[:_NAME_DIGITS]}.sedtool")


def _recall(key: str) -> str | None:
    with suppress(OSError, ValueError), open(_file_for(key), "rb", buffering=0) as file:
        line = file.read().rpartition(f"\n{key} ".encode())[2].partition(b"\n")[0]
        answer, check = line.decode().split(" ")
        if check == digest(key, answer):
            return answer
    return None


def _note(key: str, answer: str) -> None:
    with suppress(OSError):
        if not os.path.isdir(folder := os.path.dirname(path := _file_for(key))):
            os.makedirs(folder, exist_ok=True)
        with open(path, "a+b") as file:
            if file.tell() > _MOST_FILE_BYTES:
                file.seek(-_MOST_FILE_BYTES // 2, os.SEEK_END)
                newer = file.read()
                file.truncate(0)
                file.write(newer)
            file.write(f"\n{key} {answer} {digest(key, answer)}".encode())

"""Files that appear whole or not at all."""

import os
import platform
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from sedtool.errors import SedtoolError, cause_of
from sedtool.store.identity import digest

_MACHINE = digest(platform.node())[:6]
_DRAFT_NAME = re.compile(r"\.[0-9a-f]{16}\.part")
_ABANDONED_AFTER_S = 86_400  # for other machines' drafts, whose locks may not show here

_unfinished: set[Path] = set()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SedtoolError(f"cannot write {path}: {cause_of(error)}") from None


class Draft:
    """A hidden file beside `target`, which is deleted unless it is committed. Raises OSError.

    It is locked while it is open, which tells it from one that a killed run left.
    """

    def __init__(self, target: Path) -> None:
        self._target = target

    def __enter__(self) -> Self:
        while True:
            self.path = self._target.with_name(f".{_MACHINE}{os.urandom(5).hex()}.part")
            _unfinished.add(self.path)
            self.file: BinaryIO = self.path.open("x+b")
            with suppress(OSError):  # some drives have no locks
                _lock(self.file, wait=True)
            if self.path.exists():  # or else another run took it for abandoned just before the lock
                return self
            self.__exit__()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.file.close()
        if self.path in _unfinished:
            self.path.unlink(missing_ok=True)
            _unfinished.discard(self.path)

    def commit(self, *, durable: bool) -> None:
        self.file.flush()
        if durable:
            os.fsync(self.file.fileno())
        with suppress(OSError):  # there may be no earlier file, or no modes on this drive
            shutil.copymode(self._target, self.path)
        if sys.platform == "win32":  # it renames no open file
            self.file.close()
        self.path.replace(self._target)
        _unfinished.discard(self.path)
        self.file.close()


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """The file takes the place of `path` on success. Raises OSError."""
    with Draft(path) as draft:
        yield draft.file
        draft.commit(durable=durable)


def remove_abandoned_drafts(folder: Path) -> None:
    with suppress(OSError):
        for name in filter(_DRAFT_NAME.fullmatch, os.listdir(folder)):
            path = folder / name
            with suppress(OSError):
                if name[1:].startswith(_MACHINE) or time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                    _remove_unless_open(path)


def remove_own_drafts() -> None:
    """For a process that is about to exit without waiting for its threads."""
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()


def _remove_unless_open(path: Path) -> None:
    if sys.platform == "win32":  # it deletes no open file
        path.unlink()
    else:
        with path.open("r+b") as file:
            _lock(file, wait=False)
            path.unlink()


def _lock(file: BinaryIO, *, wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

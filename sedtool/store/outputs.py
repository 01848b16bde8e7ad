"""The one place that decides whether a path may be written.

An input of the run is never replaced. Another file is replaced only if the user named it, if sedtool wrote
it and nobody has changed it since, or with `overwrite`.
"""

import errno
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from sedtool.errors import RecordingError, SedtoolError, cause_of
from sedtool.store.atomic import Draft, remove_abandoned_drafts, replacing, write_errors
from sedtool.store.identity import sha256_of
from sedtool.store.stamps import STAMPS_FOLDER, Stamp, read_stamp, write_stamp

# These come from one file's name. Any other fault, such as a full disk, would hit every file.
_NAME_FAULTS = {errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ}


class Outputs:
    """One run's output files. It serves several threads."""

    def __init__(self, overwrite: bool = False) -> None:
        self.overwrite = overwrite
        self._inputs: list[Path | int] = []
        self._input_ids: set[tuple[int, int] | None] = set()
        self._prepared: set[Path] = set()
        self._lock = threading.RLock()
        self._folder_lock = cache(_folder_lock)

    def protect(self, inputs: Iterable[Path | int]) -> None:
        """Files that the run reads, by path or descriptor."""
        self._inputs += inputs

    def refuse_inputs(self, paths: Iterable[Path]) -> None:
        for path in filter(self._is_input, paths):
            raise SedtoolError(_input_fault(path))

    @contextmanager
    def named(self, path: Path) -> Iterator[BinaryIO]:
        """A file that the user named. It has no name while it is written, so even a kill leaves nothing."""
        self.refuse_inputs([path])
        with write_errors(path):
            descriptor = _descriptor_behind(path)
            if descriptor is not None or (path.exists() and not path.is_file()):
                with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                    yield stream
                return
            target = path.resolve()
            self._prepare(target.parent)
            with tempfile.TemporaryFile(dir=target.parent) as unnamed:
                yield unnamed
                unnamed.seek(0)
                with replacing(target) as file:
                    shutil.copyfileobj(unnamed, file)

    @contextmanager
    def derived(
        self,
        folder: Path,
        name: str,
        origin: dict[str, Any] | None = None,
        make_way: Callable[[Stamp, str], None] | None = None,
    ) -> Iterator[BinaryIO]:
        """A file whose name sedtool chose. Raises RecordingError if it may not be written.

        `origin` goes into its stamp. `make_way` is called first if a file is there, with that file's stamp
        and the new one's SHA-256. Files with no origin are soon made again, so the disk is not waited for.
        """
        path = folder / name
        with write_errors(path), _name_faults(path):
            self._prepare(folder / STAMPS_FOLDER)
            self._prepare(path.parent)
            with Draft(path) as draft:
                yield draft.file
                draft.file.flush()
                new = sha256_of(draft.path)
                with self._lock, self._folder_lock(folder):
                    if self._is_input(path):
                        raise RecordingError(_input_fault(path))
                    stamp = read_stamp(folder, name)
                    if make_way and path.is_file():
                        make_way(stamp, new)
                    old = self._replaceable_checksum(path, stamp, new)
                    is_first = not os.path.lexists(path)
                    # Wherever the run is killed, the file is known as ours, and an old one as out of date.
                    write_stamp(
                        folder, name, [old, new] if old else [new], {**(origin or {}), "finished": is_first}
                    )
                    draft.commit(durable=origin is not None)
                    if not is_first:
                        write_stamp(folder, name, [new], {**(origin or {}), "finished": True})

    def _replaceable_checksum(self, path: Path, stamp: Stamp, new: str) -> str | None:
        old = sha256_of(path) if path.is_file() else None
        if os.path.lexists(path) and not (
            self.overwrite or old == new or (old and stamp.vouches_for(path, old))
        ):
            why = "was changed since sedtool wrote it" if stamp != Stamp() else "is not known to be sedtool's"
            raise RecordingError(f"{path} {why}, and is left as it is; move it away, or give --overwrite")
        return old

    def _is_input(self, path: Path) -> bool:
        if not os.path.isfile(path):
            return False
        with self._lock:  # most runs replace nothing, so the inputs are looked up only now
            self._input_ids.update(map(_file_id, self._inputs))
            self._inputs.clear()
            return _file_id(path) in self._input_ids

    def _prepare(self, folder: Path) -> None:
        with self._lock:
            if folder not in self._prepared:
                folder.mkdir(parents=True, exist_ok=True)
                remove_abandoned_drafts(folder)
                self._prepared.add(folder)


def check_suffix(path: Path, suffixes: Iterable[str]) -> str:
    if path.suffix.lower() not in suffixes:
        raise SedtoolError(f"cannot write {path}: give a name that ends in {' or '.join(suffixes)}")
    return path.suffix.lower()


def _folder_lock(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # slow to import, and a run with nothing new never gets here

    return FileLock(folder / STAMPS_FOLDER / "lock")


def _input_fault(path: Path) -> str:
    return f"{path} is one of the inputs; write to a place outside them"


def _file_id(file: Path | int) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = os.stat(file)
        return status.st_dev, status.st_ino
    return None


def _descriptor_behind(path: Path) -> int | None:
    """As for /dev/stdout or /dev/fd/3. Replacing the file would erase what the shell is appending to."""
    descriptors = [1, 2, *([int(path.name)] if path.parent.name == "fd" and path.name.isdecimal() else [])]
    wanted = _file_id(path)
    return next((number for number in descriptors if wanted and _file_id(number) == wanted), None)


@contextmanager
def _name_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NAME_FAULTS:
            raise
        raise RecordingError(f"cannot write {path}: {cause_of(error)}") from None

"""Files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import SedtoolError, cause_of


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SedtoolError(f"cannot write {path}: {cause_of(error)}") from None


@contextmanager
def replacing(path: Path, *, durable: bool = True, partial: Path | None = None) -> Iterator[BinaryIO]:
    """Writes a hidden file beside `path`, which takes its place on success. Raises OSError.

    Under a lock, pass a fixed `partial`: the next run then reuses what a killed one left.
    """
    partial = partial or path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(OSError):  # there may be no earlier file, or no modes on this drive
            shutil.copymode(path, partial)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """A file that the user named. It has no name while it is written, so even a kill leaves nothing."""
    with write_errors(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as device:
                yield device
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=target.parent) as unnamed:
            yield unnamed
            unnamed.seek(0)
            with replacing(target) as file:
                shutil.copyfileobj(unnamed, file)

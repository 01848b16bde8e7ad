"""Arrays that grow with a recording, kept on disk once they are large so that memory stays flat."""

import io
import math
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sedtool.store.mapping import mapped_bytes, release_pages

_MEMORY_BYTES = 1 << 22


def read_rows(file: IO[bytes], dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """The array at the file's position, which moves past it. A large one is mapped rather than read."""
    start, size = file.tell(), math.prod(shape) * np.dtype(dtype).itemsize
    if size <= _MEMORY_BYTES or isinstance(file, io.BytesIO):
        return np.frombuffer(file.read(size), dtype).reshape(shape)
    mapped = mapped_bytes(file, start, size).view(dtype).reshape(shape)
    file.seek(start + size)
    return mapped


def pieces(rows: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A few rows at a time, holding no more of a mapped array than that."""
    count = max(1, _MEMORY_BYTES // max(1, rows[:1].nbytes))
    for start in range(0, len(rows), count):
        yield rows[start : start + count]
        release_pages(rows)


class Spool:
    def __init__(self) -> None:
        self._file: IO[bytes] = io.BytesIO()
        self._rows = 0

    def append(self, rows: NDArray[Any]) -> None:
        self._dtype, self._row_shape = rows.dtype, rows.shape[1:]
        self._rows += len(rows)
        self._file.write(rows.tobytes())
        self._file.flush()
        if isinstance(self._file, io.BytesIO) and self._file.tell() > _MEMORY_BYTES:
            with suppress(OSError):  # with no room on disk, memory still serves
                on_disk = tempfile.TemporaryFile()  # noqa: SIM115 (finish closes it)
                on_disk.write(self._file.getvalue())
                on_disk.flush()
                self._file = on_disk

    def finish(self) -> NDArray[Any]:
        with self._file as file:
            file.seek(0)
            return read_rows(file, self._dtype, (self._rows, *self._row_shape))

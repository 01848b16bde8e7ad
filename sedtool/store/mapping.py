"""Reading part of a file as an array, through memory that the system may take back."""

import ctypes
import mmap
import os
import sys
import weakref
from functools import cache
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray


class _Mapping:
    """Python's own mmap holds a descriptor for as long as it lives, so kept scores would use them all up."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self.address, self.size = (
            _libc().mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0),
            size,
        )
        if self.address == ctypes.c_void_p(-1).value:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, _libc().munmap, self.address, size).atexit = False
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (self.address, True),
        }


def mapped_bytes(file: IO[bytes], start: int, size: int) -> NDArray[np.uint8]:
    """Read-only, and still valid once the file is closed."""
    if sys.platform == "win32":  # it holds a handle, of which a process may have millions
        return np.asarray(np.memmap(file, np.uint8, "r", start, size))
    return np.asarray(_Mapping(file, start + size))[start:]


def release_pages(rows: NDArray[Any]) -> None:
    """Gives back what has been read of a mapped array, which would otherwise count as memory in use."""
    owner: object = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, _Mapping):
        _libc().madvise(owner.address, owner.size, mmap.MADV_DONTNEED)


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    span: list[Any] = [ctypes.c_void_p, ctypes.c_size_t]
    libc.mmap.argtypes, libc.mmap.restype = [*span, *[ctypes.c_int] * 3, ctypes.c_int64], ctypes.c_void_p
    libc.munmap.argtypes, libc.madvise.argtypes = span, [*span, ctypes.c_int]
    return libc

"""Telling whether a file, or a setting, is the same as before."""

import hashlib
import os
import stat
import zlib
from pathlib import Path

_SAMPLE_BYTES = 4096
_MOST_HEADER_BYTES, _MOST_TRAILER_BYTES = 16_384, 65_536
_BODY_PIECES, _BODY_PIECE_BYTES = 64, 65_536


def digest(*parts: object) -> str:
    """For values whose repr is the same in every run."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def share_from(*parts: object) -> float:
    """As if drawn from 0 to 1, but the same in every run."""
    return int(digest(*parts)[:12], 16) / 16**12


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str | None:
    """Changes when the file does, without reading all of it. None if it cannot be read.

    The change time catches edits that restore the modification time. The sampled bytes catch a recorder
    with no clock, whose next card has the same names, sizes and dates.
    """
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return None
        sample = hashlib.sha256(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        with open(path, "rb", buffering=0) as file:
            for position in (0, status.st_size // 2, status.st_size - _SAMPLE_BYTES):
                file.seek(max(0, position))
                sample.update(file.read(_SAMPLE_BYTES))
    except OSError:
        return None
    return sample.hexdigest()[:32]


def body_checksum(path: Path, size_bytes: int) -> int:
    """Of the part of a file's first `size_bytes` that stays the same while a recorder goes on writing it.

    The header and the end are left out, since they are written again. A large file is sampled evenly.
    """
    start = min(size_bytes // 4, _MOST_HEADER_BYTES)
    stop = size_bytes - min(size_bytes // 4, _MOST_TRAILER_BYTES)
    checksum = 0
    with path.open("rb", buffering=0) as file:
        for position in range(start, stop, max(_BODY_PIECE_BYTES, (stop - start) // _BODY_PIECES)):
            file.seek(position)
            checksum = zlib.crc32(file.read(min(_BODY_PIECE_BYTES, stop - position)), checksum)
    return checksum

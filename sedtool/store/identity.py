"""Telling whether a file, or a setting, is the same as before."""

import hashlib
import os
import stat
from pathlib import Path

_SAMPLE_BYTES = 4096


def digest(*parts: object) -> str:
    """For values whose repr is the same in every run."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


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

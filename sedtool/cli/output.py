"""Where results go, and checks that they replace nothing that is being read."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import SedtoolError
from sedtool.formats.text import encode
from sedtool.store.atomic import output_file


def file_or_stdout(output: Path | None) -> AbstractContextManager[BinaryIO]:
    return output_file(output) if output and str(output) != "-" else nullcontext(sys.stdout.buffer)


def print_result(text: str) -> None:
    sys.stdout.buffer.write(encode(text + "\n"))
    sys.stdout.buffer.flush()


def refuse_replacing(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    existing = _by_identity(filter(None, outputs))
    for identity in _by_identity(inputs) if existing else ():
        if identity in existing:
            raise SedtoolError(f"{existing[identity]} is one of the inputs; write to a place outside them")


def check_suffix(path: Path, suffixes: Iterable[str]) -> str:
    if path.suffix.lower() not in suffixes:
        raise SedtoolError(f"cannot write {path}: give a name that ends in {' or '.join(suffixes)}")
    return path.suffix.lower()


def _by_identity(paths: Iterable[Path]) -> Mapping[tuple[int, int], Path]:
    found = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found[status.st_dev, status.st_ino] = path
    return found

"""Where results go, and what a file's name asks for."""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import SedtoolError
from sedtool.formats.text import encode
from sedtool.store.outputs import Outputs

_ANY_FORMAT = (".bak", ".log", ".new", ".out", ".part", ".temp", ".tmp")


def file_or_stdout(outputs: Outputs, output: Path | None) -> AbstractContextManager[BinaryIO]:
    return outputs.named(output) if output and str(output) != "-" else nullcontext(sys.stdout.buffer)


def print_result(text: str) -> None:
    sys.stdout.buffer.write(encode(text + "\n"))
    sys.stdout.buffer.flush()


def format_of(output: Path | None, names_by_suffix: Mapping[str, str], default: str) -> str:
    """The format that the file's name asks for."""
    name = output.name.lower() if output else ""
    if fitting := [suffix for suffix in names_by_suffix if name.endswith(suffix)]:
        return names_by_suffix[max(fitting, key=len)]
    if (suffix := Path(name).suffix)[1:2].isalpha() and suffix not in _ANY_FORMAT:
        raise SedtoolError(
            f"cannot write a {suffix} file; give a name that ends in {' or '.join(names_by_suffix)}"
        )
    return default

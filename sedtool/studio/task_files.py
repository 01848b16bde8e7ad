"""Reading tasks from JSON files and pipes, each as soon as it has arrived."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sedtool.errors import RecordingError, SedtoolError, cause_of
from sedtool.formats.json_stream import read_objects
from sedtool.records import Failure, Recording
from sedtool.studio.tasks import Task, parse_task

_READ_BYTES = 1 << 16


def is_task_file(path: str) -> bool:
    return path == "-" or (path.lower().endswith((".json", ".jsonl")) and not os.path.isdir(path))


def read_tasks(paths: Iterable[str], on_failure: Callable[[Failure], None]) -> Iterator[Task]:
    """From arrays of tasks, single tasks, or any number of either in a row, as `cat` joins them."""
    for path in paths:
        name = "stdin" if path == "-" else path
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
                for number, given in enumerate(read_objects(_texts(file), name), 1):
                    place = f"{name}, task {number}"
                    recording = Recording(Path(place), place)
                    try:
                        yield parse_task(given, recording)
                    except RecordingError as error:
                        on_failure(Failure(recording, str(error)))
        except OSError as error:
            raise SedtoolError(f"cannot read {name}: {cause_of(error)}") from None
        except UnicodeError:
            raise SedtoolError(f"{name} is not UTF-8 text; save it as UTF-8") from None


def _texts(file: Any) -> Iterator[str]:
    return codecs.iterdecode(iter(lambda: file.read1(_READ_BYTES), b""), "utf-8-sig")

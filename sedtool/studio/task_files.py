"""Reading tasks from JSON files and pipes, each as soon as it has arrived."""

import codecs
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sedtool.errors import RecordingError, SedtoolError, cause_of
from sedtool.records import Failure, Recording
from sedtool.studio.tasks import Task, parse_task

_READ_BYTES = 1 << 20
_SPACE = re.compile(r"\s*")


def is_task_file(path: str) -> bool:
    return path == "-" or (path.lower().endswith((".json", ".jsonl")) and not os.path.isdir(path))


def read_tasks(paths: Iterable[str], on_failure: Callable[[Failure], None]) -> Iterator[Task]:
    """From arrays of tasks, single tasks, or any number of either in a row, as `cat` joins them."""
    for path in paths:
        name = "stdin" if path == "-" else path
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
                for number, given in enumerate(_values(_texts(file), name), 1):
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


def _finite(text: str) -> float | str:
    """NaN and infinity stay text, since the server refuses a whole batch for one of them."""
    return number if math.isfinite(number := float(text)) else text


def _values(texts: Iterator[str], name: str) -> Iterator[object]:
    decode = json.JSONDecoder(parse_float=_finite, parse_constant=str).raw_decode
    text, lines_before, in_array, has_begun = "", 0, False, False

    def fault(why: str, position: int) -> SedtoolError:
        line = lines_before + text.count("\n", 0, position) + 1
        return SedtoolError(f"{name}, line {line}: {why}. Give tasks as `sedtool detect` writes them")

    for more in texts:
        text, position = text + more, 0
        while (space := _SPACE.match(text, position)) and (position := space.end()) < len(text):
            has_begun, mark = True, text[position]
            if mark in (",]" if in_array else "["):
                in_array, position = mark != "]", position + 1
                continue
            if mark != "{":
                raise fault(
                    f"expected a task in JSON, and found {text[position : position + 20]!r}", position
                )
            try:
                value, position = decode(text, position)
            except json.JSONDecodeError as error:
                if text.find("\n", error.pos) < 0:  # no token spans lines, so only the last can be unfinished
                    break
                raise fault(f"this is not JSON ({error.msg})", error.pos) from None
            except (ValueError, RecursionError):
                raise fault("this task is too deep or has too long a number", position) from None
            yield value
        text, lines_before = text[position:], lines_before + text.count("\n", 0, position)
    if not has_begun:
        raise SedtoolError(f"{name} is empty; if it comes from `sedtool detect`, see why that stopped")
    if text or in_array:
        raise fault("the tasks are cut short, or are not JSON from here on", 0)

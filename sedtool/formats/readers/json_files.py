"""Reading annotations and results from JSON: Label Studio's tasks and exports, and our JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sedtool.annotations import Annotations
from sedtool.errors import SedtoolError
from sedtool.formats.readers.event_tables import checked_events
from sedtool.formats.readers.sheet import read_text
from sedtool.formats.readers.studio_export import Task, read_task


def read_json_annotations(path: Path, text: str, *, as_predictions: bool) -> list[Annotations]:
    records, found = _json_records(path, text), []
    with _json_faults(path):
        is_export = any("annotations" in record for record in records)
        for number, record in enumerate(records):
            if "events" in record:
                found.append(_jsonl_recording(record, f"{path}, record {number + 1}"))
                continue
            task = read_task(record, _task_place(path, record, number))
            if (regions := task.annotated if is_export else task.proposed) is not None:
                found.append(Annotations(task.name, tuple(e for region in regions for e in region.events)))
    return found


def read_tasks(path: Path) -> list[Task]:
    """The tasks of a Label Studio export. Any other file has none."""
    records = [] if path.is_dir() else _json_records(path, read_text(path))
    with _json_faults(path):
        return [
            read_task(task, _task_place(path, task, n)) for n, task in enumerate(records) if "data" in task
        ]


def _jsonl_recording(record: dict[str, Any], place: str) -> Annotations:
    spans = [
        (
            str(one["label"] or ""),
            float(one["onset_s"]),
            float(one["offset_s"]),
            float(one.get("confidence", 1)),
        )
        for one in record["events"]
    ]
    events = [event for span in spans for event in checked_events(place, *span)]
    return Annotations(str(record.get("path") or record["recording"]), tuple(events))


def _task_place(path: Path, task: dict[str, Any], number: int) -> str:
    return f"{path}, task {task.get('id', number + 1)}"


def is_json(text: str) -> bool:
    return "".join(text[:1000].split()).startswith(("{", "[{", "[]"))


def _json_records(path: Path, text: str) -> list[Any]:
    """One array, or several arrays or objects in a row."""
    records: list[Any] = []
    decoder, position = json.JSONDecoder(), 0
    while is_json(text) and position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise SedtoolError(f"{path} is not whole JSON ({error}); export or write it again") from None
        records += value if isinstance(value, list) else [value]
    return records


@contextmanager
def _json_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SedtoolError(
            f"{path} holds neither tasks nor detections ({cause}). From Label Studio, "
            "export JSON, not JSON-MIN"
        ) from None

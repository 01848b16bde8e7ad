"""Reading reference labels or predictions, in any format that we write, or from a Label Studio export."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.event_tables import checked_events, read_event_table
from sedtool.formats.recording_names import match_names
from sedtool.formats.sheet import read_text
from sedtool.formats.studio_export import Task, read_task
from sedtool.formats.table import FORMATS
from sedtool.formats.text import one_line
from sedtool.records import Event, Recording

# Each recording's events, under the name, path or URL that the file gives it.
References: TypeAlias = dict[str, tuple[Event, ...]]

_SUFFIXES = tuple(sorted((form.suffix for form in FORMATS.values()), key=len, reverse=True))
_NAMES_SHOWN = 5

_log = logging.getLogger("sedtool")


@dataclass(frozen=True)
class Matched:
    events: dict[Recording, tuple[Event, ...]]  # in the recordings' order
    unlabelled: list[Recording]
    unfound: list[str]

    def warnings(self) -> list[str]:
        sides = {
            "not in the reference": [recording.name for recording in self.unlabelled],
            "in the reference, but not among the recordings": self.unfound,
        }
        return [f"{len(names):,} left out as {why}: {some(names)}" for why, names in sides.items() if names]


def read_references(path: Path) -> References:
    """From a file, a folder of them, or - for standard input. An export gives its finished annotations."""
    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.name.lower().endswith(_SUFFIXES) and file.is_file())
        files = sorted(f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts))
    references: References = {}
    repeated = []
    for file in files:
        own_name = file.relative_to(path).as_posix() if file != path else file.name
        for name, events in _read_file(file, _without_suffix(own_name)):
            repeated += [name] if name in references else []
            references[name] = tuple(sorted(events, key=lambda e: (e.onset_s, e.offset_s, e.label)))
    if repeated:
        _log.warning("warning: %s lists some recordings twice, and the last counts: %s", path, some(repeated))
    if not references:
        raise SedtoolError(f"{path} names no recordings, or only tasks that are skipped or not yet annotated")
    return respell(references, ())


def read_tasks(path: Path) -> list[Task]:
    """The tasks of a Label Studio export. Any other file has none."""
    records = [] if path.is_dir() else _json_records(path, read_text(path))
    with _json_faults(path):
        return [
            read_task(task, _task_place(path, task, n)) for n, task in enumerate(records) if "data" in task
        ]


def match_recordings(references: References, recordings: Sequence[Recording]) -> Matched:
    """Raises if a name could mean two recordings, or if nothing matches."""
    names = match_names([str(recording.path) for recording in recordings], list(references))
    events = {r: references[names[str(r.path)]] for r in recordings if str(r.path) in names}
    used = set(names.values())
    return Matched(
        events, [r for r in recordings if r not in events], [n for n in references if n not in used]
    )


def respell(references: References, labels: Sequence[str]) -> References:
    """Labels that differ only in letter case or spacing become one, spelled as in `labels` if it is there."""
    spellings = {fold(label): label for label in labels}

    def spelled(event: Event) -> Event:
        label = spellings.setdefault(fold(event.label), event.label)
        return event if label == event.label else replace(event, label=label)

    return {name: tuple(map(spelled, events)) for name, events in references.items()}


def labels_of(references: Mapping[Any, Sequence[Event]]) -> list[str]:
    return sorted({event.label for events in references.values() for event in events})


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(repr(one_line(name)) for name in names[:_NAMES_SHOWN]) + more


def _without_suffix(name: str) -> str:
    name = next((name[: -len(suffix)] for suffix in _SUFFIXES if name.lower().endswith(suffix)), name)
    return name.partition(".Table.")[0]  # as Raven names its files


def _read_file(path: Path, own_name: str) -> list[tuple[str, list[Event]]]:
    text = read_text(path)
    if not text.strip():  # Audacity's way to say that there are no events
        return [(own_name, [])] if path.suffix.lower() == FORMATS["audacity"].suffix else []
    if not _is_json(text):
        return list(read_event_table(path, text, own_name).items())
    records, found = _json_records(path, text), []
    with _json_faults(path):
        is_export = any("annotations" in record for record in records)
        for number, record in enumerate(records):
            if "events" in record:
                found.append(_jsonl_recording(record, f"{path}, record {number + 1}"))
                continue
            task = read_task(record, _task_place(path, record, number))
            if (regions := task.annotated if is_export else task.proposed) is not None:
                found.append((task.name, [event for region in regions for event in region.events]))
    return found


def _jsonl_recording(record: dict[str, Any], place: str) -> tuple[str, list[Event]]:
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
    return str(record.get("path") or record["recording"]), events


def _task_place(path: Path, task: dict[str, Any], number: int) -> str:
    return f"{path}, task {task.get('id', number + 1)}"


def _is_json(text: str) -> bool:
    return "".join(text[:1000].split()).startswith(("{", "[{", "[]"))


def _json_records(path: Path, text: str) -> list[Any]:
    """One array, or several arrays or objects in a row."""
    records: list[Any] = []
    decoder, position = json.JSONDecoder(), 0
    while _is_json(text) and position < len(text):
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

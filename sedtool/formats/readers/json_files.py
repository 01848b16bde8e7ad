"""Reading annotations and results from JSON: Label Studio's tasks and exports, and our JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.json_stream import Json, read_objects
from sedtool.formats.label_studio.results import is_number
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.sheet import read_text
from sedtool.formats.readers.studio_export import annotations_of
from sedtool.records import Event

_PIECE_CHARACTERS = 1 << 16
_ODD_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # of a name that is not UTF-8, as read_objects gives it


def is_json(text: str) -> bool:
    return "".join(text[:1000].split()).startswith(("{", "[{", "[]"))


def read_json_annotations(path: Path, text: str, *, as_predictions: bool) -> list[Annotations]:
    records = list(_records(path, text))
    tasks = {place: record for place, record in records if isinstance(record, Task)}
    detections = [record for _, record in records if isinstance(record, Annotations)]
    return detections + annotations_of(tasks, str(path), as_predictions)


def read_tasks(path: Path) -> list[Task]:
    """The tasks of a Label Studio export. Any other file has none."""
    if path.is_dir() or not is_json(text := read_text(path)):
        return []
    return [record for _, record in _records(path, text) if isinstance(record, Task)]


def _records(path: Path, text: str) -> Iterator[tuple[str, Task | Annotations]]:
    """Each with its place in the file, which no other has."""
    pieces = (text[start : start + _PIECE_CHARACTERS] for start in range(0, len(text), _PIECE_CHARACTERS))
    for number, given in enumerate(read_objects(pieces, str(path)), 1):
        place = f"record {number}" + (f" with id {given['id']}" if "id" in given else "")
        try:
            yield place, _detection(given) if "events" in given else Task.from_json(given)
        except RecordingError as error:
            raise SedtoolError(f"{path}, {place}: {error}") from None


def _detection(given: Json) -> Annotations:
    try:
        events = tuple(map(_event, given["events"]))
        tags = tuple(map(str, given.get("tags", ())))
        checked_s = tuple(
            (float(start), float(end)) for start, end in given.get("checked_s", WHOLE_RECORDING)
        )
        name = _ODD_BYTE.sub(lambda odd: chr(int(odd[1], 16)), given.get("path") or given["recording"])
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise RecordingError(f"it is not a detection as `sedtool detect` writes it ({cause})") from None
    duration_s = given["duration_s"] if is_number(given.get("duration_s")) else None
    return Annotations(name, events, tags, checked_s, sha256=given.get("sha256"), duration_s=duration_s)


def _event(given: Json) -> Event:
    span = float(given["onset_s"]), float(given["offset_s"])
    if not (given["label"] and all(map(is_number, span))):
        raise ValueError(f"{given['label']!r} from {span[0]} to {span[1]} s needs a label and real times")
    return Event(str(given["label"]), *span, float(given.get("confidence", 1)))

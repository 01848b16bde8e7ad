"""Reading events from tables: our CSV, DCASE, Raven and Audacity."""

import math
import re
from pathlib import Path

from sedtool.errors import SedtoolError
from sedtool.formats.readers.sheet import Row, read_rows
from sedtool.messages import warn
from sedtool.records import Event

_TIME = "( ?time)?( (s|secs?|seconds))?"
_HEADINGS = {
    "recording": "recording|(audio )?file( ?name)?|audio",
    "path": "(begin |file ?)?path",
    "begin file": "begin file",
    "onset": f"(event )?(onset|start|begin){_TIME}",
    "offset": f"(event )?(offset|end|stop){_TIME}",
    "label": "(event ?)?labels?",
    "other label": "annotation|class|event|species",
    "confidence": "confidence",
    "file offset": "file offset s",
    "selection": "selection",
}
_NUMBER = re.compile(r"\d[\d.,]*")
_AUDACITY_FREQUENCIES = "\\"  # starts the extra line of a spectral selection


def read_event_table(path: Path, text: str, own_name: str) -> dict[str, list[Event]]:
    """By recording. A table with no column for that is about the recording called `own_name`."""
    rows = read_rows(path, text, _HEADINGS, lambda columns: {"onset", "offset"} <= columns, _unheaded)
    if rows is None:
        raise SedtoolError(
            f"{path} holds no events that can be read. Give a Label Studio JSON export, a file that "
            "`sedtool detect` wrote, or a table with the columns filename, onset, offset and event_label"
        )
    events: dict[str, list[Event]] = {}
    selections = set()
    for row in rows:
        # Raven lists a selection once for each view.
        if row["onset"] == _AUDACITY_FREQUENCIES or row["selection"] in selections:
            continue
        selections |= {row["selection"]} - {""}
        names = [row[column] for column in ("path", "begin file", "recording") if column in row.cells]
        if names and not any(names):
            raise row.fault("it names no recording; give one in every row")
        events.setdefault(next(filter(None, names), own_name), []).extend(_events(row))
    return events


def checked_events(place: str, label: str, onset_s: float, offset_s: float, confidence: float) -> list[Event]:
    """The event, or none for a mark with no length."""
    if not label:
        raise SedtoolError(f"{place}: an event has no label; give one, or delete the event")
    if not 0 <= onset_s <= offset_s < math.inf:
        raise SedtoolError(
            f"{place}: {label!r} runs from {onset_s} to {offset_s} s; give 0 <= onset < offset"
        )
    if not 0 <= confidence <= 1:
        raise SedtoolError(f"{place}: the confidence is {confidence}; give a score from 0 to 1")
    if onset_s == offset_s:
        warn(f"{place}: {label!r} has no length, and is left out")
        return []
    return [Event(label, onset_s, offset_s, confidence)]


def _unheaded(cells: list[str]) -> tuple[str, ...] | None:
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    if numbers[:3] == [False, True, True] or (cells[1:] == ["", "", ""] and re.search(r"\.\w+$", cells[0])):
        return "recording", "onset", "offset", "label"
    return ("onset", "offset", "label") if numbers[:2] == [True, True] else None


def _events(row: Row) -> list[Event]:
    label = row["label" if "label" in row.cells else "other label"]
    onset_s, offset_s, confidence = row.number("onset"), row.number("offset"), row.number("confidence")
    if not label and onset_s is None and offset_s is None:
        return []
    if not label or onset_s is None or offset_s is None:
        raise row.fault(
            "give an onset, an offset and a label, or none of them for a recording with no events"
        )
    if (within_s := row.number("file offset")) is not None:  # Raven's times run on across recordings
        onset_s, offset_s = within_s, round(within_s + offset_s - onset_s, 6)
    return checked_events(row.place, label, onset_s, offset_s, 1.0 if confidence is None else confidence)

"""Reading annotations from a table of events. See docs/references.md."""

import re
from collections import defaultdict
from pathlib import Path

from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.errors import SedtoolError
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.event_layout import Layout, event_table_kind, find_layout
from sedtool.formats.readers.raven import mark_sequences, one_view, refuse_unnamed_sequence
from sedtool.formats.readers.row_labels import RowLabels
from sedtool.formats.readers.sheet import read_table
from sedtool.formats.readers.table import MISSING, Row, Table
from sedtool.messages import warn
from sedtool.records import Event
from sedtool.wording import first_few

LATEST_S = 1e7  # far past any recording, and small enough to count its segments exactly


def read_event_table(
    path: Path, text: str, own_name: str, columns: Columns, default_label: str | None
) -> list[Annotations]:
    """A table that names no recording is about the one called `own_name`.

    With an empty `default_label`, events with no label are left out, even if that is all of them.
    """
    table = read_table(path, text, event_table_kind(columns))
    if not (table.rows or table.has_header):
        raise SedtoolError(
            f"{path} holds no events that can be read. Give a Label Studio JSON export, a file that "
            "`sedtool detect` wrote, or a table with the columns filename, onset, offset and event_label"
        )
    layout = find_layout(table, columns, default_label is not None)
    refuse_unnamed_sequence(table, layout)
    reader = _RowReader(table, layout, own_name, default_label or "")
    for row in one_view(table, layout):
        reader.add(row)
    return mark_sequences(table, layout, reader.finish(), reader.recording)


def checked_events(place: str, label: str, onset_s: float, offset_s: float, confidence: float) -> list[Event]:
    """The event, or none for a mark with no length."""
    if not 0 <= onset_s <= offset_s <= LATEST_S:
        raise SedtoolError(
            f"{place}: {label!r} runs from {onset_s} to {offset_s} s; "
            f"give 0 <= onset < offset <= {LATEST_S:,.0f}, in seconds from the recording's start"
        )
    if onset_s == offset_s:
        warn(f"{place}: {label!r} has no length, and is left out")
        return []
    return [Event(label, onset_s, offset_s, confidence)]


class _RowReader:
    def __init__(self, table: Table, layout: Layout, own_name: str, default_label: str) -> None:
        self._table, self._layout, self._roles = table, layout, layout.roles
        self._own_name, self._labels = own_name, RowLabels(table, layout, default_label)
        self._events: dict[str, list[Event]] = {}
        self._unsure: defaultdict[str, list[Event]] = defaultdict(list)
        self._tags: defaultdict[str, list[str]] = defaultdict(list)
        self._lines: defaultdict[str, list[int]] = defaultdict(list)  # by what is to be said about them
        self._folders = [self._roles[role] for role in ("root", "folder") if role in self._roles]

    def recording(self, row: Row) -> str:
        if "recording" not in self._roles:
            return self._own_name
        line, cells = row
        if not (name := cells[self._roles["recording"]]):
            raise self._table.fault(line, "it names no recording; give one in every row")
        if self._folders and not re.search(r"[/\\]", name):
            return "/".join([*filter(None, (cells[column] for column in self._folders)), name])
        return name

    def add(self, row: Row) -> None:
        line, cells = row
        if not any(map(cells.__getitem__, self._roles.values())):
            self._lines["it has no recording, time or label, and is left out"].append(line)
            return
        events = self._events.setdefault(name := self.recording(row), [])
        if (span := self._span(row)) is None:
            self._add_tags(name, row)
            return
        column = self._roles.get("confidence")
        score = None if column is None else self._table.score(row, column, "confidence")
        for label, is_sure in self._labels.of_event(row):
            if label:
                found = checked_events(self._table.place(line), label, *span, 1.0 if score is None else score)
                (events if is_sure else self._unsure[name]).extend(found)
            else:
                self._lines["it has no label, and is left out; --default-label NAME gives one"].append(line)

    def finish(self) -> list[Annotations]:
        if self._labels.automatic_lines:
            self._lines["it has no MANUAL ID, so the automatic one is read"] = self._labels.automatic_lines
        for text, lines in self._lines.items():
            warn(f"{self._table.path}, line {first_few(map(str, lines))}: {text}")
        checked_s = () if "onset" not in self._roles and any(self._tags.values()) else WHOLE_RECORDING
        return [
            Annotations(name, tuple(events), tuple(self._tags[name]), checked_s, tuple(self._unsure[name]))
            for name, events in (self._events or {self._own_name: []}).items()
        ]

    def _span(self, row: Row) -> tuple[float, float] | None:
        times = {
            r: self._table.seconds(row, self._roles[r], r, unit) for r, unit in self._layout.units.items()
        }
        known = {role: time_s for role, time_s in times.items() if time_s is not None}
        if not known:
            return None
        if len(known) < len(times):
            missing = next(role for role in times if role not in known)
            raise self._table.fault(row[0], f"it has no {missing}; give all its times, or none of them")
        onset_s = known["onset"]
        offset_s = known["offset"] if "offset" in known else round(onset_s + known["duration"], 9)
        if (within_s := known.get("file-offset", onset_s)) != onset_s:  # Raven's times run across recordings
            return within_s, round(within_s + offset_s - onset_s, 6)
        return onset_s, offset_s

    def _add_tags(self, name: str, row: Row) -> None:
        has_times = "onset" in self._roles
        if has_times and not self._layout.classes and self._layout.cell(row, "label") in MISSING:
            return  # a recording with no events
        self._tags[name] += (tags := self._labels.of_recording(row))
        if tags and has_times:
            self._lines["it has no times, so it counts only at the label level"].append(row[0])

"""Reading annotations from a table of events. See docs/references.md."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sedtool import audioset
from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.errors import SedtoolError
from sedtool.formats.readers.cells import rejoin_names
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.event_layout import FEW_SHOT_MARKS, Layout, event_table_kind, find_layout
from sedtool.formats.readers.raven import mark_sequences, one_view, refuse_unnamed_sequence
from sedtool.formats.readers.sheet import read_table
from sedtool.formats.readers.table import MISSING, Row, Table
from sedtool.formats.readers.units import words
from sedtool.messages import warn
from sedtool.records import Event
from sedtool.wording import first_few

LATEST_S = 1e7  # far past any recording, and small enough to count its segments exactly
_AUDIOSET_NAMES = {machine_id: name for name, machine_id in audioset.IDS.items()}
_IS_PRESENT = dict.fromkeys(("present", "1", "true", "yes"), True)
_IS_PRESENT |= dict.fromkeys(("not_present", "0", "false", "no"), False)
_UNNAMED_CLASS = "Q"  # in DCASE's few-shot validation sets


def read_event_table(
    path: Path, text: str, own_name: str, columns: Columns, default_label: str | None
) -> list[Annotations]:
    """A table that names no recording is about the one called `own_name`."""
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
    if not label:
        raise SedtoolError(f"{place}: an event has no label; give one, or delete the event")
    if not 0 <= onset_s <= offset_s <= LATEST_S:
        raise SedtoolError(
            f"{place}: {label!r} runs from {onset_s} to {offset_s} s; "
            f"give 0 <= onset < offset <= {LATEST_S:,.0f}, in seconds from the recording's start"
        )
    if not 0 <= confidence <= 1:
        raise SedtoolError(f"{place}: the confidence is {confidence}; give a score from 0 to 1")
    if onset_s == offset_s:
        warn(f"{place}: {label!r} has no length, and is left out")
        return []
    return [Event(label, onset_s, offset_s, confidence)]


class _RowReader:
    def __init__(self, table: Table, layout: Layout, own_name: str, default_label: str) -> None:
        self._table, self._layout, self._roles = table, layout, layout.roles
        self._own_name, self._default_label = own_name, default_label
        self._events: dict[str, list[Event]] = {}
        self._unsure: defaultdict[str, list[Event]] = defaultdict(list)
        self._tags: defaultdict[str, list[str]] = defaultdict(list)
        self._lines: defaultdict[str, list[int]] = defaultdict(list)  # by what is to be said about them
        self._folders = [self._roles[role] for role in ("root", "folder") if role in self._roles]
        headings = list(map(words, table.headings))
        self._is_birdnet = "species code" in headings
        self._has_both_names = ".birdnet." in table.path.name.lower() and not table.has_header
        # Kaleidoscope leaves MANUAL ID empty where nobody overruled its own.
        is_manual = "label" in self._roles and headings[self._roles["label"]] == "manual id"
        automatic = (c for c, h in enumerate(headings) if re.fullmatch("auto id|top1 ?match", h))
        self._automatic = next(automatic, None) if is_manual else None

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
        score = (
            self._table.score(row, self._roles["confidence"], "confidence")
            if "confidence" in self._roles
            else None
        )
        for label, is_sure in self._labels(row):
            if label:
                found = checked_events(self._table.place(line), label, *span, 1.0 if score is None else score)
                (events if is_sure else self._unsure[name]).extend(found)
            else:
                self._lines["it has no label, and is left out; --default-label NAME gives one"].append(line)

    def finish(self) -> list[Annotations]:
        for text, lines in self._lines.items():
            warn(f"{self._table.path}, line {first_few(map(str, lines))}: {text}")
        checked_s = WHOLE_RECORDING if "onset" in self._roles else ()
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
        for cell in (label for label, is_sure in self._labels(row) if is_sure and label not in MISSING):
            # DCASE's weak labels share a cell, with commas between them.
            labels = rejoin_names([part.strip() for part in cell.split(",")])
            self._tags[name] += [_AUDIOSET_NAMES.get(label, label) for label in labels if label]
            if has_times:
                self._lines["it has no times, so it counts only at the label level"].append(row[0])

    def _labels(self, row: Row) -> Iterator[tuple[str, bool]]:
        """Each with whether the annotator was sure of it."""
        line, cells = row
        for column in self._layout.classes:
            label, mark = self._table.headings[column], cells[column].upper()
            if mark and mark not in FEW_SHOT_MARKS:
                raise self._table.fault(line, f"{label!r} is {cells[column]!r}; give POS, NEG or UNK")
            if mark in ("POS", "UNK"):
                yield (label == _UNNAMED_CLASS and self._default_label) or label, mark == "POS"
        if self._layout.classes or not self._is_present(row):
            return
        label = self._layout.cell(row, "label")
        if not label and self._automatic is not None and (label := cells[self._automatic]):
            self._lines["it has no MANUAL ID, so the automatic one is read"].append(line)
        if self._has_both_names:
            label = re.split(", |_", label, maxsplit=1)[-1]
        if not (self._is_birdnet and label == "nocall"):
            yield _AUDIOSET_NAMES.get(label, label) or self._default_label, True

    def _is_present(self, row: Row) -> bool:
        if (cell := self._layout.cell(row, "present").lower() or "present") not in _IS_PRESENT:
            raise self._table.fault(row[0], f"'present' is {cell!r}; give PRESENT or NOT_PRESENT")
        return _IS_PRESENT[cell]

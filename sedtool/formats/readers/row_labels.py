"""The labels that a row of a table of events gives, in each tool's way."""

import re
from collections.abc import Iterator

from sedtool import audioset
from sedtool.formats.readers.cells import rejoin_names
from sedtool.formats.readers.event_layout import FEW_SHOT_MARKS, Layout
from sedtool.formats.readers.table import MISSING, Row, Table
from sedtool.formats.readers.units import words

_AUDIOSET_NAMES = {machine_id: name for name, machine_id in audioset.IDS.items()}
_IS_PRESENT = dict.fromkeys(("present", "1", "true", "yes"), True)
_IS_PRESENT |= dict.fromkeys(("not_present", "0", "false", "no"), False)
_UNNAMED_CLASS = "Q"  # in DCASE's few-shot validation sets


class RowLabels:
    def __init__(self, table: Table, layout: Layout, default_label: str) -> None:
        self._table, self._layout, self._default_label = table, layout, default_label
        self.automatic_lines: list[int] = []
        headings = list(map(words, table.headings))
        self._is_birdnet = "species code" in headings
        self._has_both_names = ".birdnet." in table.path.name.lower() and not table.has_header
        # Kaleidoscope leaves MANUAL ID empty where nobody overruled its own.
        is_manual = "label" in layout.roles and headings[layout.roles["label"]] == "manual id"
        automatic = (c for c, h in enumerate(headings) if re.fullmatch("auto id|top1 ?match", h))
        self._automatic = next(automatic, None) if is_manual else None

    def of_event(self, row: Row) -> Iterator[tuple[str, bool]]:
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
            self.automatic_lines.append(line)
        if self._has_both_names:
            label = re.split(", |_", label, maxsplit=1)[-1]
        if not (self._is_birdnet and label == "nocall"):
            yield _AUDIOSET_NAMES.get(label, label) or self._default_label, True

    def of_recording(self, row: Row) -> list[str]:
        """For a row with no times. DCASE's weak labels share a cell, with commas between them."""
        cells = [label for label, is_sure in self.of_event(row) if is_sure and label not in MISSING]
        labels = rejoin_names([part.strip() for cell in cells for part in cell.split(",")])
        return [_AUDIOSET_NAMES.get(label, label) for label in labels if label]

    def _is_present(self, row: Row) -> bool:
        if (cell := self._layout.cell(row, "present").lower() or "present") not in _IS_PRESENT:
            raise self._table.fault(row[0], f"'present' is {cell!r}; give PRESENT or NOT_PRESENT")
        return _IS_PRESENT[cell]

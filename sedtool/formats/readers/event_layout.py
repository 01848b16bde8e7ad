"""Understanding a table of events whole, or refusing it with its cause."""

import re
from dataclasses import dataclass

from sedtool.errors import SedtoolError
from sedtool.formats.readers.columns import EVENT_ROLES, Columns, spare_columns
from sedtool.formats.readers.event_headings import (
    TIME_ROLES,
    is_audio_name,
    is_irrelevant,
    repeats_one_of,
    role_of,
)
from sedtool.formats.readers.event_roles import assign_roles, event_refusal, time_units
from sedtool.formats.readers.sheet import TableKind
from sedtool.formats.readers.table import Row, Table, is_number
from sedtool.formats.readers.units import Unit, words

FEW_SHOT_MARKS = frozenset({"POS", "NEG", "UNK"})
_NAME_THEM = "Say which is which with --column ROLE=HEADING"


class BlankLabels(SedtoolError):
    """A table has a place for labels, but none of its events has one."""


@dataclass(frozen=True)
class Layout:
    roles: dict[str, int]
    units: dict[str, Unit]  # of the roles that are times
    classes: list[int]  # DCASE's few-shot layout has a column for each label

    def cell(self, row: Row, role: str) -> str:
        return row[1][self.roles[role]] if role in self.roles else ""


def event_table_kind(columns: Columns) -> TableKind:
    def count_roles(cells: list[str]) -> int:
        if is_data(cells):
            return 0
        chosen = {role for role, column in columns.find(cells, EVENT_ROLES).items() if column is not None}
        return len((chosen | {role_of(cell)[0] for cell in cells}) & set(EVENT_ROLES))

    def is_data(cells: list[str]) -> bool:
        has_no_events = cells[1:] == ["", "", ""] and bool(re.search(r"\.\w+$", cells[0]))
        return sum(map(is_number, cells)) > 1 or is_audio_name(cells[0]) or has_no_events

    def is_comment(cells: list[str]) -> bool:
        if cells[0] == "\\":  # the frequencies of the Audacity label above
            return True
        return cells[0].startswith("#") and not any(cells[1:]) and not is_audio_name(cells[0])

    return TableKind(count_roles, is_data, is_comment, may_be_spaced=True)


def find_layout(table: Table, columns: Columns, has_default_label: bool) -> Layout:
    chosen = columns.find(table.headings, EVENT_ROLES)
    try:
        layout = _layout(table, chosen, has_default_label)
    except SedtoolError as refused:
        try:  # the choices may be meant for another table, in which the same heading means something else
            layout, chosen = _layout(table, {}, has_default_label), {}
        except SedtoolError:
            raise refused from None
    columns.record_use(table.headings, chosen)
    roles, headings = layout.roles, table.headings
    left_out = [
        column
        for column in spare_columns(table, {*roles.values(), *layout.classes})
        if not (is_irrelevant(headings[column]) or _counts_rows(table, column))
    ]
    said = {words(headings[column]) for column in roles.values()}
    is_settled = all(repeats_one_of(headings[column], said) for column in left_out)
    columns.report_left_out(table, left_out, roles, is_settled=is_settled or bool(chosen))
    return layout


def _layout(table: Table, chosen: dict[str, int | None], has_default_label: bool) -> Layout:
    roles = assign_roles(table, chosen)
    if "label" in roles and _is_class(table, roles["label"]):  # a class may be called Call or Name
        del roles["label"]
    spare = spare_columns(table, roles.values())
    if "recording" not in roles | chosen:
        for column in (c for c in spare if any(map(is_audio_name, table.values(c)))):
            cause = f"{table.headings[column]!r} may name the recordings"
            raise event_refusal(
                table, cause, "Give --column recording=HEADING, or --column recording= for none"
            )
    if not ("onset" in roles and roles.keys() & {"offset", "duration"}):
        numbers = [c for c in spare if not _counts_rows(table, c) and any(map(_may_be_time, table.values(c)))]
        may_have_times = roles.keys() & TIME_ROLES or numbers
        if "recording" not in roles or (may_have_times and chosen.get("onset", 0) is not None):
            remedy = f"{_NAME_THEM}, or give --column onset= if its labels have no times"
            raise event_refusal(table, "it holds no events with a known onset and offset or duration", remedy)
        roles = {role: column for role, column in roles.items() if role not in TIME_ROLES}
    classes = [] if "label" in roles else [c for c in spare if FEW_SHOT_MARKS & _marks(table, c)]
    is_unlabelled = "label" not in roles or table.is_empty(roles["label"])
    has_events = "onset" in roles and not table.is_empty(roles["onset"])
    needs_label = has_events if "onset" in roles else bool(spare)
    if is_unlabelled and needs_label and not (classes or has_default_label):
        remedy = "Give the label of every event with --default-label NAME, or --column label=HEADING"
        refused = event_refusal(table, "no column is known to hold labels", remedy)
        raise BlankLabels(refused) if "label" in roles or not table.has_header else refused
    return Layout(roles, time_units(table, roles), classes)


def _marks(table: Table, column: int) -> set[str]:
    return set(map(str.upper, table.values(column)))


def _is_class(table: Table, column: int) -> bool:
    is_plainly_labels = role_of(table.headings[column]) == ("label", 0)
    return table.has_header and not is_plainly_labels and set() < _marks(table, column) <= FEW_SHOT_MARKS


def _may_be_time(cell: str) -> bool:
    return cell[0].isdigit() or is_number(cell)


def _counts_rows(table: Table, column: int) -> bool:
    """As the unnamed first column that pandas and R write."""
    return column == 0 and not table.headings[0] and all(map(str.isdecimal, table.values(0)))

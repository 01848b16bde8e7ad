"""Giving each column of a table of events its role, or refusing the table."""

from collections import defaultdict
from dataclasses import dataclass

from sedtool.errors import SedtoolError
from sedtool.formats.readers.columns import EVENT_ROLES, Columns, refusal, spare_columns
from sedtool.formats.readers.event_headings import (
    TIME_ROLES,
    is_audio_name,
    is_irrelevant,
    role_of,
    roles_by_position,
)
from sedtool.formats.readers.sheet import TableKind
from sedtool.formats.readers.table import Table, is_number
from sedtool.formats.readers.units import Unit, split_unit, words

FEW_SHOT_MARKS = frozenset({"POS", "NEG", "UNK"})
_NAME_THEM = "Say which is which with --column ROLE=HEADING"


@dataclass(frozen=True)
class Layout:
    roles: dict[str, int]
    units: dict[str, Unit]  # of the roles that are times
    classes: list[int]  # DCASE's few-shot layout has a column for each label


def event_table_kind(columns: Columns) -> TableKind:
    def count_roles(cells: list[str]) -> int:
        if is_data(cells):
            return 0
        chosen = {role for role, column in columns.find(cells, EVENT_ROLES).items() if column is not None}
        return len((chosen | {role_of(cell)[0] for cell in cells}) & set(EVENT_ROLES))

    def is_data(cells: list[str]) -> bool:
        return sum(map(is_number, cells)) > 1 or is_audio_name(cells[0])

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
        if not is_irrelevant(headings[column]) and not _counts_rows(table, column)
    ]
    # BirdNET names each species in two or three ways.
    is_birdnet = "label" in roles and words(headings[roles["label"]]) == "common name"
    is_settled = is_birdnet and all(
        words(headings[c]) in ("scientific name", "species code") for c in left_out
    )
    columns.report_left_out(table, left_out, roles, is_settled=is_settled or bool(chosen))
    return layout


def _layout(table: Table, chosen: dict[str, int | None], has_default_label: bool) -> Layout:
    roles = _roles(table, chosen)
    spare = spare_columns(table, roles.values())
    if "recording" not in roles | chosen:
        for column in (c for c in spare if any(map(is_audio_name, table.values(c)))):
            cause = f"{table.headings[column]!r} may name the recordings"
            raise _refusal(table, cause, "Give --column recording=HEADING, or --column recording= for none")
    if not ("onset" in roles and roles.keys() & {"offset", "duration"}):
        numbers = [c for c in spare if not _counts_rows(table, c) and any(map(_may_be_time, table.values(c)))]
        may_have_times = roles.keys() & TIME_ROLES or numbers
        if "recording" not in roles or (may_have_times and chosen.get("onset", 0) is not None):
            remedy = f"{_NAME_THEM}, or give --column onset= if its labels have no times"
            raise _refusal(table, "it holds no events with a known onset and offset or duration", remedy)
        roles = {role: column for role, column in roles.items() if role not in TIME_ROLES}
    classes = (
        [] if "label" in roles else [c for c in spare if FEW_SHOT_MARKS & {*map(str.upper, table.values(c))}]
    )
    is_unlabelled = "label" not in roles or table.is_empty(roles["label"])
    has_events = "onset" in roles and not table.is_empty(roles["onset"])
    if (
        is_unlabelled
        and not (classes or has_default_label)
        and (has_events or (spare and "onset" not in roles))
    ):
        remedy = "Give the label of every event with --default-label NAME, or --column label=HEADING"
        raise _refusal(table, "no column is known to hold labels", remedy)
    return Layout(roles, _units(table, roles), classes)


def _roles(table: Table, chosen: dict[str, int | None]) -> dict[str, int]:
    candidates = defaultdict(list)
    if table.has_header:
        for column, heading in enumerate(table.headings):
            candidates[role_of(heading)[0]].append(column)
        # Kaleidoscope's OFFSET is where an event starts, and its TIME is the time of day.
        has_onset = "onset" in chosen or any(words(table.headings[c]) != "time" for c in candidates["onset"])
        if not has_onset and candidates["duration"]:
            starts = [c for c in candidates["offset"] if split_unit(table.headings[c])[0] == "offset"]
            if starts := candidates["file-offset"] or starts:
                candidates["onset"] = starts
                candidates["offset"] = candidates["file-offset"] = []
    else:
        candidates |= {role: [column] for role, column in roles_by_position(table).items()}
    if chosen.get("duration") is not None:
        candidates.pop("offset", None)
    roles = {role: column for role, column in chosen.items() if column is not None}
    for role, found in candidates.items():
        free = sorted((_rank(table, role, c), c) for c in found if c not in chosen.values())
        if role and role not in chosen and free:
            if free[1:] and free[0][0] == free[1][0] and not table.is_empty(free[0][1]):
                one, other = (table.headings[column] for _, column in free[:2])
                remedy = f"Choose with --column {role}=HEADING, or rename one"
                raise _refusal(table, f"both {one!r} and {other!r} could be the {role}", remedy)
            roles[role] = free[0][1]
    if "offset" in roles and "duration" in roles:
        del roles["offset" if table.is_empty(roles["offset"]) else "duration"]
    return roles


def _rank(table: Table, role: str, column: int) -> tuple[bool, bool, int, bool]:
    """Of several columns that fit a role, the lowest is read."""
    unit = split_unit(table.headings[column], table.headings)[1] if role in TIME_ROLES else Unit()
    is_unfit = unit.seconds is None
    if role == "recording":
        is_unfit = not any(is_audio_name(cells[column]) for _, cells in table.rows[:10])
    return (
        table.is_empty(column),
        is_unfit,
        role_of(table.headings[column])[1],
        unit.is_clock or unit.seconds != 1,
    )


def _units(table: Table, roles: dict[str, int]) -> dict[str, Unit]:
    headings = {role: table.headings[roles[role]] for role in TIME_ROLES if role in roles}
    units = {role: split_unit(heading, table.headings)[1] for role, heading in headings.items()}
    remedy = "Give the times in s, ms, min or h:mm:ss, and name that unit in each heading"
    for role, unit in units.items():
        if unit.seconds is None:
            raise _refusal(table, f"the unit of {headings[role]!r} cannot be turned into seconds", remedy)
        other = {"onset": "offset", "offset": "onset"}.get(role, "")
        if unit.seconds != 1 and other in units and not units[other].name:
            raise _refusal(table, f"{headings[role]!r} has a unit, but {headings[other]!r} has none", remedy)
    return units


def _may_be_time(cell: str) -> bool:
    return cell[0].isdigit() or is_number(cell)


def _counts_rows(table: Table, column: int) -> bool:
    """As the unnamed first column that pandas and R write."""
    return column == 0 and not table.headings[0] and all(map(str.isdecimal, table.values(0)))


def _refusal(table: Table, cause: str, remedy: str) -> SedtoolError:
    return refusal(table, cause, remedy, EVENT_ROLES)

"""Choosing the column of a table of events that has each role, and the units of its times."""

from collections import defaultdict

from sedtool.errors import SedtoolError
from sedtool.formats.readers.columns import EVENT_ROLES, refusal
from sedtool.formats.readers.event_headings import TIME_ROLES, is_audio_name, role_of, roles_by_position
from sedtool.formats.readers.table import Table
from sedtool.formats.readers.units import Unit, split_unit


def assign_roles(table: Table, chosen: dict[str, int | None]) -> dict[str, int]:
    candidates = _by_heading(table, chosen) if table.has_header else roles_by_position(table)
    if chosen.get("duration") is not None:
        candidates.pop("offset", None)
    roles = {role: column for role, column in chosen.items() if column is not None}
    for role, found in candidates.items():
        free = sorted((_rank(table, role, c), c) for c in found if c not in chosen.values())
        if role and role not in chosen and free:
            if free[1:] and free[0][0] == free[1][0] and not table.is_empty(free[0][1]):
                one, other = (table.headings[column] for _, column in free[:2])
                remedy = f"Choose with --column {role}=HEADING, or rename one"
                raise event_refusal(table, f"both {one!r} and {other!r} could be the {role}", remedy)
            roles[role] = free[0][1]
    if "offset" in roles and "duration" in roles:
        del roles["offset" if table.is_empty(roles["offset"]) else "duration"]
    return roles


def _by_heading(table: Table, chosen: dict[str, int | None]) -> dict[str, list[int]]:
    candidates = defaultdict(list)
    names = [split_unit(heading)[0] for heading in table.headings]
    for column, heading in enumerate(table.headings):
        if names[column] != "time" or not {"date", "offset"} & set(names):  # or else it is the time of day
            candidates[role_of(heading)[0]].append(column)
    # With a duration and no onset, an offset is where the event starts, as in Kaleidoscope.
    if candidates["duration"] and not candidates["onset"] and "onset" not in chosen:
        offsets = [column for column in candidates.pop("offset", []) if names[column] == "offset"]
        candidates["onset"] = candidates.pop("file-offset", offsets)
    return candidates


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


def time_units(table: Table, roles: dict[str, int]) -> dict[str, Unit]:
    headings = {role: table.headings[roles[role]] for role in TIME_ROLES if role in roles}
    units = {role: split_unit(heading, table.headings)[1] for role, heading in headings.items()}
    remedy = "Give the times in s, ms, min or h:mm:ss, and name that unit in each heading"
    for role, unit in units.items():
        if unit.seconds is None:
            raise event_refusal(
                table, f"the unit of {headings[role]!r} cannot be turned into seconds", remedy
            )
        other = {"onset": "offset", "offset": "onset"}.get(role, "")
        if unit.seconds != 1 and other in units and not units[other].name:
            raise event_refusal(
                table, f"{headings[role]!r} has a unit, but {headings[other]!r} has none", remedy
            )
    return units


def event_refusal(table: Table, cause: str, remedy: str) -> SedtoolError:
    return refusal(table, cause, remedy, EVENT_ROLES)

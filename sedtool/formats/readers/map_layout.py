"""Understanding the columns of a label map whole, or refusing it with its cause."""

import re

from sedtool import audioset
from sedtool.events.names import fold
from sedtool.formats.readers.columns import MAP_ROLES, Columns, refusal, spare_columns
from sedtool.formats.readers.sheet import TableKind
from sedtool.formats.readers.table import Table, is_number
from sedtool.formats.readers.units import words

_MODEL, _PROJECT, _THRESHOLD = MAP_ROLES
_NOUN = "( ?(labels?|class(es)?|names?|라벨|레이블))?"
# A heading has the role of the first pattern that fits it, and an earlier pattern beats a later one.
_HEADINGS = (
    (_MODEL, f"(model|audio ?set|source|from|모델){_NOUN}"),
    (_PROJECT, f"(project|target|to|our|my|new|label studio|프로젝트){_NOUN}|labels?|라벨|레이블"),
    (_THRESHOLD, "(optional )?(thr[a-z]*|(min(imum)? )?(score|confidence)|cut ?off|임계 ?[값치])( .*)?"),
    (_MODEL, f"(original|old){_NOUN}"),
    (_PROJECT, f"(mapped|maps? to|mapped to|rename(d)?( to)?|output|custom){_NOUN}"),
    (_THRESHOLD, ".* threshold( .*)?"),
)
KNOWN_LABELS = frozenset(map(fold, audioset.LABELS + audioset.STRONG_LABELS))


def _role_of(heading: str) -> tuple[str, int]:
    fitting = (
        (role, rank) for rank, (role, form) in enumerate(_HEADINGS) if re.fullmatch(form, words(heading))
    )
    return next(fitting, ("", 0))


def map_table_kind(columns: Columns) -> TableKind:
    def count_roles(cells: list[str]) -> int:
        chosen = {role for role, column in columns.find(cells, MAP_ROLES).items() if column is not None}
        roles = chosen | {_role_of(cell)[0] for cell in cells} - {""}
        is_row = fold(cells[0]) in KNOWN_LABELS or any(map(is_number, cells))
        # The model label's heading is enough to know the header by.
        return 0 if is_row else len(roles) + (_MODEL in roles and len(cells) > 1)

    def is_data(cells: list[str]) -> bool:
        """A misspelt first row is data too, so that it is never skipped."""
        if fold(cells[0]) in KNOWN_LABELS:
            return True
        has_heading = count_roles(cells) or any(cell and not is_number(cell) for cell in cells[2:3])
        return any(cells[1:]) and not has_heading and not is_comment(cells)

    def is_comment(cells: list[str]) -> bool:
        return cells[0].startswith("#")

    return TableKind(count_roles, is_data, is_comment)


def map_roles(table: Table, columns: Columns) -> dict[str, int]:
    chosen = columns.find(table.headings, MAP_ROLES)
    columns.record_use(table.headings, chosen)
    roles = {role: column for role, column in chosen.items() if column is not None}
    guesses = list(map(_role_of, table.headings)) if table.has_header else [(role, 0) for role in MAP_ROLES]
    for role in (role for role in MAP_ROLES if role not in chosen):
        free = sorted(
            (rank, column)
            for column, (guess, rank) in enumerate(guesses[: len(table.headings)])
            if guess == role and column not in chosen.values()
        )
        if free[1:] and free[0][0] == free[1][0]:
            raise refusal(
                table, f"two columns could be the {role}", f"Choose with --column {role}=HEADING", MAP_ROLES
            )
        if free:
            roles[role] = free[0][1]
    if _MODEL not in roles:
        remedy = "Say which is which with --column ROLE=HEADING"
        raise refusal(table, "no column is known to hold the model's labels", remedy, MAP_ROLES)
    spare = spare_columns(table, roles.values())
    if not table.has_header and not chosen:
        _check_positions(table, spare)
    for column in spare:
        role = _likely_role(table.values(column))
        if role and role not in chosen and (role not in roles or table.is_empty(roles[role])):
            cause = f"{table.headings[column]!r} is not understood, and may be the {role}"
            remedy = f"Give --column {role}=HEADING, or --column {role}= if there is none"
            raise refusal(table, cause, remedy, MAP_ROLES)
    columns.report_left_out(table, spare, roles, is_settled=bool(chosen))
    return roles


def _likely_role(values: set[str]) -> str:
    """Whole numbers, such as counts, are neither labels nor thresholds."""
    if all(map(str.isdecimal, values)):
        return ""
    return _THRESHOLD if any(map(is_number, values)) else _PROJECT


def _check_positions(table: Table, spare: list[int]) -> None:
    """With no header, nothing else shows that a number was split at its decimal comma, or is out of place."""
    for line, cells in table.rows:
        if len(cells) < 2:
            raise table.fault(line, f"{cells[0]!r} has no project label; give one, or delete the row")
        if any(is_number(cells[column]) for column in spare):
            raise table.fault(
                line, "it has too many cells; put quotes around a name or number that has a comma"
            )
        if re.fullmatch(r"0?[.,]\d+|\d+ ?%", cells[1]):
            raise table.fault(
                line,
                f"the project label is {cells[1]}; give the file a header, such as model label,threshold",
            )

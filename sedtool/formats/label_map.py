"""Label maps: a table of model label, project label and optional threshold. See docs/label-maps.md."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from sedtool import audioset
from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.events.rule import MapRow
from sedtool.formats.readers.columns import MAP_ROLES, Columns, refusal, spare_columns
from sedtool.formats.readers.sheet import TableKind, read_table, read_text
from sedtool.formats.readers.table import Table, is_number
from sedtool.formats.readers.units import words
from sedtool.formats.text import delimited, encode, no_formula
from sedtool.messages import warn
from sedtool.wording import quoted_few

HEADER = ("model label", "project label", "threshold")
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
_KNOWN = frozenset(map(fold, audioset.LABELS))


def read_label_map(path: str | os.PathLike[str], columns: Columns | None = None) -> tuple[MapRow, ...]:
    """Each row knows its line. Its model label is checked when a model is chosen."""
    path, columns = Path(path), columns or Columns()
    table = read_table(path, read_text(path), _table_kind(columns))
    if not table.rows:
        raise SedtoolError(f"{path} maps no labels; give it the header {','.join(HEADER)} and a row for each")
    roles = _roles(table, columns)
    spellings: dict[str, str] = {}
    found: dict[tuple[str, str], MapRow] = {}
    for line, cells in table.rows:
        model, project = cells[roles[_MODEL]], cells[roles.get(_PROJECT, roles[_MODEL])]
        threshold = table.score((line, cells), roles[_THRESHOLD], _THRESHOLD) if _THRESHOLD in roles else None
        if not (model or project) and threshold is None:
            warn(f"{table.place(line)}: it has no labels, and is left out")
            continue
        if not (model and project):
            missing = "project label" if model else "model label"
            raise table.fault(
                line, f"{model or project or threshold!r} has no {missing}; give one, or delete the row"
            )
        project = spellings.setdefault(fold(project), " ".join(project.split()))
        place = table.place(line)
        if not (table.has_header or found or fold(model) in _KNOWN):
            hint = f"if {quoted_few(cells)} are headings, name them with --column ROLE=HEADING"
            place = f"{path} ({hint}), line {line}"
        earlier = found.setdefault((fold(model), project), MapRow(model, project, threshold, place))
        if earlier.threshold != threshold:
            raise table.fault(line, f"{model!r} has another threshold in {earlier.place}; keep one row")
    if not found:
        raise refusal(table, "it maps no labels", "Give it a row for each", MAP_ROLES)
    return tuple(found.values())


def write_label_map(file: BinaryIO, rows: Iterable[MapRow]) -> None:
    cells = [(no_formula(row.model_label), no_formula(row.project_label), row.threshold) for row in rows]
    text = delimited([HEADER, *cells])
    # Without the byte-order mark, Excel garbles anything but ASCII.
    file.write(encode(text if text.isascii() else "\ufeff" + text))


def _role_of(heading: str) -> tuple[str, int]:
    fitting = (
        (role, rank) for rank, (role, form) in enumerate(_HEADINGS) if re.fullmatch(form, words(heading))
    )
    return next(fitting, ("", 0))


def _table_kind(columns: Columns) -> TableKind:
    def count_roles(cells: list[str]) -> int:
        chosen = {role for role, column in columns.find(cells, MAP_ROLES).items() if column is not None}
        roles = chosen | {_role_of(cell)[0] for cell in cells} - {""}
        is_row = fold(cells[0]) in _KNOWN or any(map(is_number, cells))
        # The model label's heading is enough to know the header by.
        return 0 if is_row else len(roles) + (_MODEL in roles and len(cells) > 1)

    def is_data(cells: list[str]) -> bool:
        """A misspelt first row is data too, so that it is never skipped."""
        if fold(cells[0]) in _KNOWN:
            return True
        has_heading = count_roles(cells) or any(cell and not is_number(cell) for cell in cells[2:3])
        return any(cells[1:]) and not has_heading and not is_comment(cells)

    def is_comment(cells: list[str]) -> bool:
        return cells[0].startswith("#")

    return TableKind(count_roles, is_data, is_comment)


def _roles(table: Table, columns: Columns) -> dict[str, int]:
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
        role = _THRESHOLD if any(map(is_number, table.values(column))) else _PROJECT
        if (
            role not in chosen
            and (role not in roles or table.is_empty(roles[role]))
            and _may_be(role, table, column)
        ):
            remedy = f"Give --column {role}=HEADING, or --column {role}= if there is none"
            raise refusal(
                table,
                f"{table.headings[column]!r} is not understood, and may be the {role}",
                remedy,
                MAP_ROLES,
            )
    columns.report_left_out(table, spare, roles, is_settled=bool(chosen))
    return roles


def _may_be(role: str, table: Table, column: int) -> bool:
    """A column that only numbers the rows is no threshold."""
    numbers = [cells[column] for _, cells in table.rows]
    return role == _PROJECT or numbers not in (
        [str(n + first) for n in range(len(numbers))] for first in (0, 1)
    )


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

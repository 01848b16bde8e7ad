"""Finding the table in a file as people save it: any separator, a title, blank rows, a header or none."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from sedtool.errors import SedtoolError, cause_of
from sedtool.formats.readers.cells import split_rows
from sedtool.formats.readers.table import Row, Table, is_number
from sedtool.messages import warn
from sedtool.wording import first_few

_SEPARATORS = "\t;,|"
_TOP_ROWS, _TOP_CHARACTERS = 30, 200_000  # how far down the header may be
_SPREADSHEET_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class TableKind:
    """How to tell the rows of one kind of table apart, each from its cells."""

    count_roles: Callable[[list[str]], int]  # a row that names two or more is a header
    is_data: Callable[[list[str]], bool]
    is_comment: Callable[[list[str]], bool]
    may_be_spaced: bool = False  # whether spaces alone may separate the cells


def read_text(path: Path) -> str:
    """The path - stands for standard input."""
    try:
        raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        return raw.decode("utf-8-sig")
    except OSError as error:
        raise SedtoolError(f"cannot read {path}: {cause_of(error)}") from None
    except UnicodeDecodeError:
        kind = "a workbook or an archive" if raw.startswith(_SPREADSHEET_STARTS) else "not UTF-8 text"
        raise SedtoolError(f'{path} is {kind}; save it as "CSV UTF-8"') from None


def read_table(path: Path, text: str, kind: TableKind) -> Table:
    """Only titles and comments are skipped. Any other row above the data is the header, known or not."""
    tops = {
        separator: list(islice(split_rows(path, text[:_TOP_CHARACTERS], separator, strict=False), _TOP_ROWS))
        for separator in _SEPARATORS + " " * kind.may_be_spaced
    }
    separator = max(tops, key=lambda separator: _fit(tops[separator], separator, kind))
    header, first = _find_header(tops[separator], separator, kind)
    for line, cells in tops[separator][:first]:
        if cells == header or _filled(cells) < 2 or cells[0].startswith("#"):
            continue
        if kind.is_data(cells) and _width(cells) >= _width(header):
            raise SedtoolError(f"{path}, line {line}: this row is above the header; move it, or delete it")
        if kind.is_data(cells) or not header:
            warn(f"{path}, line {line}: taken for a title, and left out")
    rows = [
        (line, cells)
        for line, cells in islice(split_rows(path, text, separator, strict=True), first, None)
        if cells != header and not kind.is_comment(cells)  # joined files repeat the header
    ]
    if separator == " ":
        rows = [
            (line, cells if 0 < _width(cells) <= len(header) else _phrases(cells)) for line, cells in rows
        ]
    width = len(header) or max((_width(cells) for _, cells in rows), default=0)
    table = Table(path, header or [str(number + 1) for number in range(width)], bool(header), rows)
    _square(table, separator)
    return table


def _fit(top: list[Row], separator: str, kind: TableKind) -> tuple[bool, bool, int, int, bool]:
    """Spaces are the last resort, since titles and labels hold them too."""
    roles = max((kind.count_roles(cells) for _, cells in top), default=0)
    data = sum(kind.is_data(cells) for _, cells in top if len(cells) > 1)
    splits_all = all(len(cells) > 1 for _, cells in top[-2:])
    return roles > 1 or data > 0, separator != " ", roles if roles > 1 else 0, data, splits_all


def _find_header(top: list[Row], separator: str, kind: TableKind) -> tuple[list[str], int]:
    """The headings, if there are any, and the index of the first row of data."""
    rows = [cells for _, cells in top]
    if rows and kind.count_roles(best := max(rows, key=kind.count_roles)) > 1:
        return best, rows.index(best) + 1
    first = next((index for index, cells in enumerate(rows) if kind.is_data(cells)), len(rows))
    width = max(map(_width, rows[first:] or rows), default=0)
    most_title_cells = max(1, width - 1 if separator == " " else width // 2)
    for index, cells in enumerate(rows[:first]):
        spaced = re.findall(r"[^\s#]+", cells[0])
        if _filled(cells) == 1 and len(spaced) == width and kind.count_roles(spaced) > 1:
            return spaced, index + 1  # a header that was typed with spaces, over other separators
        may_be_title = _width(cells) <= most_title_cells and not any(map(is_number, cells[1:2]))
        if not (_filled(cells) == 1 or may_be_title or kind.is_comment(cells)):
            return cells, index + 1
    return [], first


def _square(table: Table, separator: str) -> None:
    """Gives each row a cell for each heading. Surplus cells can mean that the others have shifted."""
    width, long = len(table.headings), []
    for line, cells in table.rows:
        if len(cells) != width:
            long += [line] if any(cells[width:]) else []
            cells[:] = (cells + [""] * width)[:width]
    if long and (separator in ", " or len(long) == len(table.rows)):
        raise table.fault(
            long[0],
            f"it has too many cells for the headings {first_few(map(repr, table.headings), width)}; give "
            "each column a heading, and put quotes around a name or number that holds the separator",
        )
    if long:
        warn(f"{table.path}: left out the cells with no heading in line {first_few(map(str, long))}")


def _phrases(cells: list[str]) -> list[str]:
    """Words in a row are one cell, such as a label of two words."""
    runs = groupby(filter(None, cells), is_number)
    return [cell for are_numbers, run in runs for cell in (run if are_numbers else [" ".join(run)])]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _width(cells: list[str]) -> int:
    return max(index for index, cell in enumerate(cells, start=1) if cell)

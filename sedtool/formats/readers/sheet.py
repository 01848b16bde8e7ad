"""Tables as people save them: any separator, a title, blank rows, decimal commas, columns in any order."""

import csv
import io
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sedtool import audioset
from sedtool.errors import SedtoolError, cause_of
from sedtool.events.names import fold
from sedtool.formats.text import no_formula

_SEPARATORS = "\t;,|"
_TITLE_ROWS = 30  # how far down the header may be
_COMMA_NAMES = frozenset(fold(label) for label in audioset.LABELS if "," in label)
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_POINTED = re.compile(r"[\d,]*\.\d+")
_SPREADSHEET_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, for messages
    cells: Mapping[str, str]  # only the columns that the table has
    among_points: bool  # whether other numbers in the table have a decimal point

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, text: str) -> SedtoolError:
        return SedtoolError(f"{self.place}: {text}")

    def number(self, column: str) -> float | None:
        """None for an empty cell. Takes 1.5, 1,5, 1,234.5, 30%, 2.5 s and 1:02.5."""
        if not (text := re.sub(r"[\s'’]", "", self[column])):  # noqa: RUF001
            return None
        if self.among_points and _GROUPED.fullmatch(text):
            raise self.fault(f"the {column} {text} could be read in two ways; write it without a comma")
        if "," in text and "." in text:
            text = text.replace(min(",.", key=text.rindex), "")
        try:
            parts = map(float, reversed(re.sub("(?<=.)[%s]$", "", text).replace(",", ".").split(":", 2)))
            value = sum(part * 60.0**power for power, part in enumerate(parts))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f"the {column} is {self[column]!r}; give a number, such as 0.5")
        return round(value / 100, 12) if text.endswith("%") else value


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


def read_rows(
    path: Path,
    text: str,
    headings: Mapping[str, str],
    is_header: Callable[[set[str]], bool],
    unheaded: Callable[[list[str]], tuple[str, ...] | None],
) -> list[Row] | None:
    """The rows below the header, or None if the text is not such a table.

    `headings` gives a pattern for each column's heading, in lower case with spaces for punctuation.
    A table with no header starts at the first row for which `unheaded` can name the columns.
    """
    tops = {mark: list(islice(_records(path, text, mark), _TITLE_ROWS)) for mark in _SEPARATORS}
    headers = [
        (mark, index + 1, names)
        for mark, records in tops.items()
        for index, (_, cells) in enumerate(records)
        if is_header(set(names := [_column(cell, headings) for cell in cells]))
    ]
    fitting = {
        mark: [(mark, index, list(usual)) for index, row in enumerate(records) if (usual := unheaded(row[1]))]
        for mark, records in tops.items()
    }
    if not (starts := headers or max(fitting.values(), key=len)):
        return None
    mark, first, names = starts[0]
    records = list(_records(path, text, mark, strict=True))
    header = records[first - 1] if first else (0, [])
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise SedtoolError(f"{path}, line {header[0]}: two columns could be the {twice}; rename one")
    among_points = any(_POINTED.fullmatch(cell) for _, cells in records[first:] for cell in cells)
    rows = []
    for line, cells in records[first:]:
        named = {name: cell for name, cell in zip(names, cells + [""] * len(names), strict=False) if name}
        row = Row(f"{path}, line {line}", named, among_points)
        if any("\n" in cell and mark in cell for cell in named.values()):
            raise row.fault('a quote (") opens and is not closed')
        if mark == "," and any(cells[len(names) :]):
            raise row.fault("it has too many cells; put quotes around a name or number that has a comma")
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if any(named.values()) and not is_comment and cells != header[1]:  # joined files repeat the header
            rows.append(row)
    return rows


def _column(heading: str, headings: Mapping[str, str]) -> str:
    words = " ".join(re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", heading))))
    return next((column for column, pattern in headings.items() if re.fullmatch(pattern, words)), "")


def _records(path: Path, text: str, mark: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its first line."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [_plain(cell) for cell in raw]
            if any(cells):
                yield line, _rejoin(cells) if mark == "," else cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise SedtoolError(f"{path}, line {line}: {error}; look for a stray quote") from None


def _plain(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\ufeff\u200b\x1a")
    return cell[1:] if cell[1:] and no_formula(cell[1:]) == cell != cell[1:] else cell


def _rejoin(cells: list[str]) -> list[str]:
    """Mends AudioSet names, such as Baby cry, infant cry, that were typed without quotes."""
    for start in range(len(cells)):
        for stop in range(min(len(cells), start + 5), start + 1, -1):
            if fold(name := ", ".join(cells[start:stop])) in _COMMA_NAMES:
                return [*cells[:start], name, *_rejoin(cells[stop:])]
    return cells

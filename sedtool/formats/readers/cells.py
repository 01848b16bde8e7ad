"""Cutting text into rows of plain cells."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sedtool import audioset
from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.readers.table import Row
from sedtool.formats.text import no_formula

# Not a name that only lengthens one of the 527: the cells Stream and River are a label and its new name.
_LABELS = [*audioset.LABELS, *(n for n in audioset.STRONG_LABELS if n.rpartition(",")[0] not in audioset.IDS)]
_COMMA_NAMES = frozenset(fold(label) for label in _LABELS if "," in label)
_COMMA_NAME_STARTS = frozenset(name.partition(",")[0] for name in _COMMA_NAMES)
_MOST_NAME_PARTS = max(name.count(",") for name in _COMMA_NAMES) + 1
_BLANKS = " \t\n\ufeff\u200b\x1a\u3000\u2009\u202f"


def split_rows(path: Path, text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """Each row that is not blank. Unless `strict`, text that cannot be split just ends the rows."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, has_apostrophes = 1, "'" in text
    try:
        for raw in reader:
            cells = [cell.strip(_BLANKS) for cell in raw]
            if strict and reader.line_num > line and any("\n" in c and separator in c for c in raw):
                raise csv.Error('a quote (") opens and is not closed')
            if has_apostrophes:
                cells = list(map(_without_formula_guard, cells))
            if any(cells):
                yield line, rejoin_names(cells) if separator == "," else cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise SedtoolError(f"{path}, line {line}: {error}; look for a stray quote") from None


def rejoin_names(cells: list[str]) -> list[str]:
    """Mends AudioSet names, such as Baby cry, infant cry, that were split at their commas."""
    if _COMMA_NAME_STARTS.isdisjoint(map(str.lower, cells)):
        return cells
    joined, start = [], 0
    while start < len(cells):
        stops = range(min(len(cells), start + _MOST_NAME_PARTS), start + 1, -1)
        stop = next((s for s in stops if fold(", ".join(cells[start:s])) in _COMMA_NAMES), start + 1)
        joined.append(", ".join(cells[start:stop]))
        start = stop
    return joined


def _without_formula_guard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and no_formula(cell[1:]) == cell else cell

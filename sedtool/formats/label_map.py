"""Label maps: a table of model label, project label and optional threshold. See docs/label-maps.md."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from sedtool import audioset
from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.events.rule import MapRow
from sedtool.formats.readers.sheet import Row, read_rows, read_text
from sedtool.formats.text import delimited, encode, no_formula

HEADER = _MODEL, _PROJECT, _THRESHOLD = ("model label", "project label", "threshold")

_NOUN = "( ?(labels?|class(es)?|names?|라벨|레이블))?"
_HEADINGS = {
    _MODEL: f"(model|audio ?set|source|from|모델){_NOUN}",
    _PROJECT: f"(project|target|to|our|my|new|label studio|프로젝트){_NOUN}|labels?|라벨|레이블",
    _THRESHOLD: "(optional )?(thr[a-z]*|(min(imum)? )?(score|confidence)|cut ?off|임계 ?[값치])( .*)?",
}
_KNOWN = frozenset(map(fold, audioset.LABELS))


def read_label_map(path: str | os.PathLike[str]) -> tuple[MapRow, ...]:
    """Each row knows its line. Its model label is checked when a model is chosen."""
    path = Path(path)
    rows = read_rows(path, read_text(path), _HEADINGS, _is_header, _unheaded)
    if not rows:
        raise SedtoolError(f"{path} maps no labels; give it the header {','.join(HEADER)} and a row for each")
    spellings: dict[str, str] = {}
    found: dict[tuple[str, str], MapRow] = {}
    for row in rows:
        project = row[_PROJECT] if _PROJECT in row.cells else row[_MODEL]
        if not (row[_MODEL] and project):
            missing = _PROJECT if row[_MODEL] else _MODEL
            raise row.fault(
                f"{row[_MODEL] or project or row[_THRESHOLD]!r} has no {missing}; give one, or delete the row"
            )
        project = spellings.setdefault(fold(project), " ".join(project.split()))
        mapped = MapRow(row[_MODEL], project, _threshold(row), row.place)
        earlier = found.setdefault((fold(mapped.model_label), project), mapped)
        if earlier.threshold != mapped.threshold:
            raise row.fault(f"{mapped.model_label!r} has another threshold in {earlier.place}; keep one row")
    return tuple(found.values())


def write_label_map(file: BinaryIO, rows: Iterable[MapRow]) -> None:
    cells = [(no_formula(row.model_label), no_formula(row.project_label), row.threshold) for row in rows]
    text = delimited([HEADER, *cells])
    # Without the byte-order mark, Excel garbles anything but ASCII.
    file.write(encode(text if text.isascii() else "\ufeff" + text))


def _is_header(columns: set[str]) -> bool:
    return _MODEL in columns and len(columns) > 1


def _unheaded(cells: list[str]) -> tuple[str, ...] | None:
    """Only a lone cell that names no label is a title, so that a misspelt first row is never skipped."""
    is_title = cells[0].startswith("#") or not (any(cells[1:]) or fold(cells[0]) in _KNOWN)
    return None if is_title else HEADER


def _threshold(row: Row) -> float | None:
    threshold = row.number(_THRESHOLD)
    if threshold is not None and not 0 <= threshold <= 1:
        raise row.fault(f"the threshold is {row[_THRESHOLD]}; give a score from 0 to 1, or leave it empty")
    return threshold

"""Label maps: a table of model label, project label and optional threshold. See docs/label-maps.md."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.events.rule import MapRow
from sedtool.formats.readers.columns import MAP_ROLES, Columns, refusal
from sedtool.formats.readers.map_layout import KNOWN_LABELS, map_roles, map_table_kind
from sedtool.formats.readers.sheet import read_table, read_text
from sedtool.formats.text import delimited, encode, no_formula
from sedtool.messages import warn
from sedtool.wording import quoted_few

HEADER = ("model label", "project label", "threshold")
_MODEL, _PROJECT, _THRESHOLD = MAP_ROLES


def read_label_map(path: str | os.PathLike[str], columns: Columns | None = None) -> tuple[MapRow, ...]:
    """Each row knows its line. Its model label is checked when a model is chosen."""
    path, columns = Path(path), columns or Columns()
    table = read_table(path, read_text(path), map_table_kind(columns))
    if not table.rows:
        raise SedtoolError(f"{path} maps no labels; give it the header {','.join(HEADER)} and a row for each")
    roles = map_roles(table, columns)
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
        if not (table.has_header or found or fold(model) in KNOWN_LABELS):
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

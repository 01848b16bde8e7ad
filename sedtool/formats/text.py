"""Keeping names and labels plain text in whatever they are written into."""

import csv
import io
import json
import re
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def encode(text: str) -> bytes:
    """A file name that is not UTF-8 keeps its odd bytes, as escapes."""
    return text.encode(errors="backslashreplace")


def one_line(text: str) -> str:
    """With tabs, line ends and terminal codes written as escapes."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def no_formula(text: str) -> str:
    return (
        f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
    )


def tab_cell(text: str) -> str:
    return no_formula(one_line(text))


def seconds(value: float) -> str:
    return f"{value:.6f}"


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def delimited(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Rows that end in a line feed alone, with any cell quoted that needs it."""
    lines = []
    for row in rows:
        # The writer quotes a carriage return only if its own line end has one.
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    return "".join(lines)

"""A table's cells, and the numbers in them as people type them."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from sedtool.errors import SedtoolError
from sedtool.formats.readers.units import SECONDS_IN, Unit

Row: TypeAlias = tuple[int, list[str]]  # its line, and a cell for each heading

MISSING = frozenset({"", "NA", "N/A", "NaN", "nan"})  # as R and pandas write an empty number
_DIGITS = r"[-+]?(?:\d+(?:[ '’.,]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"  # noqa: RUF001
_NUMBER = re.compile(rf"(?P<digits>{_DIGITS}) ?(?P<unit>%|{'|'.join(SECONDS_IN)})?")
_CLOCK = re.compile(r"(?:\d+:[0-5]?\d|\d+):[0-5]?\d(?:[.,]\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell))


@dataclass(frozen=True)
class Table:
    """With no header, the headings are the columns' numbers, from 1."""

    path: Path
    headings: list[str]
    has_header: bool
    rows: list[Row]

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def fault(self, line: int, text: str) -> SedtoolError:
        return SedtoolError(f"{self.place(line)}: {text}")

    def values(self, column: int) -> set[str]:
        return {cells[column] for _, cells in self.rows} - MISSING

    def is_empty(self, column: int) -> bool:
        return all(cells[column] in MISSING for _, cells in self.rows)

    def seconds(self, row: Row, column: int, role: str, unit: Unit) -> float | None:
        """None for an empty cell. Takes 1.5, 1,5, 1,234.5, 250 ms and 1:02.5."""
        line, text = row[0], row[1][column]
        if text in MISSING:
            return None
        is_plain = text.replace(".", "", 1).isdecimal() and (text[-4:-3] != "." or self._has_decimal_points)
        if is_plain and unit.seconds == 1 and not unit.is_clock:
            return float(text)  # nearly every cell, so it is worth a short cut
        assert unit.seconds
        if _CLOCK.fullmatch(text):
            fields = map(float, reversed(text.replace(",", ".").split(":")))
            last_s = unit.seconds if unit.is_clock else 1
            return last_s * sum(field * 60**power for power, field in enumerate(fields))
        value, own_unit = self._number(line, text, role, is_often_large=unit.seconds < 1)
        if own_unit == "%" or (unit.is_clock and value and not own_unit):
            raise self.fault(line, f"the {role} is {text!r}; give a time, such as 1:02.5")
        return round(value * SECONDS_IN.get(own_unit, unit.seconds), 9)

    def score(self, row: Row, column: int, role: str) -> float | None:
        """None for an empty cell. Takes 0.3, 0,3 and 30%, and 30 under a heading that has a % sign."""
        line, text = row[0], row[1][column]
        if text in MISSING:
            return None
        value, unit = self._number(line, text, role)
        if unit == "%" or re.search("%|percent", self.headings[column].lower()):
            value = round(value / 100, 12)
        if unit not in ("", "%") or not 0 <= value <= 1:
            raise self.fault(line, f"the {role} is {text}; give a score from 0 to 1, or leave it empty")
        return value

    def _number(self, line: int, text: str, role: str, is_often_large: bool = False) -> tuple[float, str]:
        value = math.nan
        if found := _NUMBER.fullmatch(text):
            digits = re.sub("[ '’]", "", found["digits"])  # noqa: RUF001
            if (grouped := _GROUPED.fullmatch(digits)) and self._may_group(grouped[1], is_often_large):
                raise self.fault(
                    line, f"the {role} {text} could be read in two ways; write no thousands mark"
                )
            if "," in digits and "." in digits:
                digits = digits.replace(min(",.", key=digits.rindex), "")
            if digits.count(",") + digits.count(".") < 2:
                value = float(digits.replace(",", "."))
        if not found or not math.isfinite(value):
            raise self.fault(line, f"the {role} is {text!r}; give a number, such as 0.5")
        return value, found["unit"] or ""

    def _may_group(self, mark: str, is_often_large: bool) -> bool:
        """Whether the mark in 1,234 or 1.234 could stand for thousands, given the table's other numbers."""
        if mark == ".":
            return not self._has_decimal_points and (is_often_large or self._has_decimal_commas)
        return self._has_points or (is_often_large and not self._has_decimal_commas)

    @cached_property
    def _has_points(self) -> bool:
        return self._has_cell(r"[\d,]*\.\d+")

    @cached_property
    def _has_decimal_points(self) -> bool:
        return self._has_cell(rf"(?!{_GROUPED.pattern}$)[\d,]*\.\d+")

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return self._has_cell(rf"(?!{_GROUPED.pattern}$)[\d.]*,\d+")

    def _has_cell(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).fullmatch, (cell for _, cells in self.rows for cell in cells)))

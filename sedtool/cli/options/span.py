"""The options that choose a stretch of a recording."""

import math
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.errors import SedtoolError

_SHORTEST_S = 0.001
_LATEST_S = 1e9


def _span(
    start: Annotated[str, Option(metavar="TIME", help="In seconds, or as [h:]mm:ss.")] = "0",
    end: Annotated[str | None, Option(metavar="TIME", help="Default: the recording's end.")] = None,
) -> tuple[float, float]:
    start_s, end_s = _seconds("--start", start), math.inf if end is None else _seconds("--end", end)
    if end_s - start_s < _SHORTEST_S:
        raise SedtoolError(f"--start is {start} and --end is {end}; give a later --end")
    return start_s, end_s


def _seconds(option: str, text: str) -> float:
    try:
        parts = [float(part) for part in text.split(":")]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or not all(0 <= part < _LATEST_S for part in parts):
        raise SedtoolError(f"{option} is {text!r}; give seconds, such as 90, or a time, such as 1:30")
    return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))


SpanOptions = Annotated[tuple[float, float], Group(_span)]

"""Phrases that messages share."""

import re
from collections.abc import Iterable

_NAMES_SHOWN = 5
_LONGEST_NAME_PART = 30


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def first_few(phrases: Iterable[str], most: int = _NAMES_SHOWN) -> str:
    """Such as "a, b and 3 more"."""
    every = list(phrases)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def quoted_few(names: Iterable[str], most: int = _NAMES_SHOWN) -> str:
    return first_few(map(repr, names), most)


def duration_text(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.1f} s"


def clock_text(seconds: float) -> str:
    """Such as 01:02:03, which sorts as text."""
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds // 1 % 60:02.0f}"


def name_part(text: str) -> str:
    """Short, and with no comma, for a model version: the server lists those with commas between."""
    return "-".join(re.findall(r"\w+", text))[:_LONGEST_NAME_PART].lower()

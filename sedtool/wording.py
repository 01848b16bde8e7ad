"""Phrases that messages share."""

from collections.abc import Iterable

_NAMES_SHOWN = 5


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

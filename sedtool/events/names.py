"""Matching the label names that people type to a model's own."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from sedtool.errors import SedtoolError


def fold(name: str) -> str:
    """The same for names that differ only in letter case, spacing and the way that letters are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_label(name: str, labels: Sequence[str]) -> str:
    wanted = fold(name)
    for label in labels:
        if fold(label) == wanted:
            return label
    nearest = " or ".join(map(repr, nearest_labels(name, labels)))
    raise SedtoolError(f"there is no label {name!r}; the nearest is {nearest}. `sedtool labels` lists them")


def nearest_labels(name: str, labels: Sequence[str], count: int = 2) -> list[str]:
    """Most AudioSet names list synonyms, such as "Chicken, rooster", and each of them counts."""
    matcher = difflib.SequenceMatcher(b=fold(name))

    def likeness(text: str) -> float:
        matcher.set_seq1(fold(text))
        return matcher.ratio()

    def best_likeness(label: str) -> tuple[float, float]:
        return max(map(likeness, [label, *re.split(r"[,()]", label)])), likeness(label)

    return sorted(labels, key=best_likeness, reverse=True)[:count]

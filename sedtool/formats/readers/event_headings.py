"""The headings, and the layouts without headings, that annotation tools write."""

import os
import re
from functools import lru_cache

from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.formats.readers.table import Table, is_number
from sedtool.formats.readers.units import split_unit, words

TIME_ROLES = ("onset", "offset", "duration", "file-offset")
_TIME = "( ?times?)?"
# For each role, patterns for a heading's words, from the most to the least telling.
_PATTERNS = {
    "recording": (
        "(begin |file ?)?path",
        "begin file",
        "recording|(audio )?file( ?name)?|audio",
        "in file|sound files?|(notated|audio|wav) ?path|source file|fname",
        "(audio|wav|sound|recording) ?(file)? ?(name)?",
        "(segment|clip|file|recording|audio) id|clip( name)?|files",
    ),
    "root": ("indir",),
    "folder": ("folder|directory",),
    "onset": (
        f"(event )?(onset|start|begin){_TIME}",
        "onsets|starts|from|(t|time) (start|begin)|[tx] ?min",
        "time",
    ),
    "offset": (f"(event )?(offset|end|stop){_TIME}", "offsets|ends|to|finish|(t|time) (end|stop)|[tx] ?max"),
    "duration": ("(event )?duration|delta time", "length|dur"),
    "file-offset": ("file offset",),
    "label": (
        "(event ?)?labels?",
        "class|event|species",
        "annotation",
        "manual id",
        "common name",
        "scientific name",
        "(class|species|label|event|sound) (name|label)|(call|sound|event|song) ?type|category",
        "species code",
        "auto id|top1 ?match",
        "name|tags?|type|text|call",
    ),
    "confidence": ("confidence( percent)?",),
    "present": ("present",),
    "selection": ("selection",),
    "view": ("view",),
    "channel": ("channel",),
}
# Columns that tools add, and that hold no recording, time or label.
_IRRELEVANT = re.compile(
    r".*\b(freq|frequency|hz|db)\b.*|f ?(min|max)|selec|lat|lon|week|overlap|sensitivity|min conf"
    "|species list|model|annot path|sequence|annotator"
)
# Columns that only say again what another one does.
_REPEATS = {
    "scientific name": {"common name"},
    "species code": {"common name", "scientific name"},
    "begin file": {"begin path"},
    "delta time s": {"end time s"},
}
# By their columns' shapes: a for audio files' names, n for numbers, and t for other text.
_LAYOUTS: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("nn(n|t*)", ("onset", "offset", "label")),  # Audacity
    ("nntn", ("onset", "offset", "label", "confidence")),  # BirdNET, for Audacity
    ("ann|[at]nn(n|t+)", ("recording", "onset", "offset", "label")),  # DCASE
    ("[at]nntn", ("recording", "onset", "offset", "label", "confidence")),
    ("atnnt+", ("recording", "", "onset", "offset", "label")),  # DCASE 2016 and 2017, with the scene
    ("at?", ("recording", "label")),  # DCASE's weak labels
)
# Its regions have a value between two times, which alone are written to nine places.
_SONIC_VISUALISER = ("onset", "", "duration", "label")
_NANOSECONDS = re.compile(r"\d+\.\d{9}")
_FRACTION = re.compile(r"\d*[.,]\d+")
_SCORE = re.compile(r"[01]?[.,]\d+")


@lru_cache(maxsize=4096)
def role_of(heading: str) -> tuple[str, int]:
    """The role, which is empty for an unknown heading, and the rank of the pattern that gave it."""
    plain, without_unit = words(heading), split_unit(heading)[0]
    for role, patterns in _PATTERNS.items():
        names = {plain, without_unit} if role in TIME_ROLES else {plain}
        for rank, pattern in enumerate(patterns):
            if any(re.fullmatch(pattern, name) for name in names):
                return role, rank
    return "", 0


def is_irrelevant(heading: str) -> bool:
    return bool(_IRRELEVANT.fullmatch(words(heading)))


def repeats_one_of(heading: str, others: set[str]) -> bool:
    return not others.isdisjoint(_REPEATS.get(words(heading), ()))


def is_audio_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in AUDIO_SUFFIXES


def roles_by_position(table: Table) -> dict[str, list[int]]:
    """For a table with no header. Empty unless its columns have the shape of a known layout."""
    columns = [table.values(column) for column in range(len(table.headings))]
    shape = "".join(map(_shape, columns))
    roles = next((roles for pattern, roles in _LAYOUTS if re.fullmatch(pattern, shape)), ())
    if [_is_all(_NANOSECONDS, values) for values in columns[:3]] == [True, False, True]:
        roles = _SONIC_VISUALISER if re.fullmatch("nnn.?", shape) else ()
    found = {role: column for column, role in enumerate(roles[: len(columns)]) if role}
    if "confidence" in found and not _is_all(_SCORE, columns[found["confidence"]]):
        return {}
    if "label" in found and _is_all(_FRACTION, columns[found["label"]]):  # a label may be a whole number
        return {}
    return {role: [column] for role, column in found.items()}


def _shape(values: set[str]) -> str:
    """By the majority, so that one mistyped cell is reported with its line."""
    for letter, fits in (("n", is_number), ("a", is_audio_name)):
        if values and 2 * sum(map(fits, values)) >= len(values):
            return letter
    return "t"


def _is_all(pattern: re.Pattern[str], values: set[str]) -> bool:
    return bool(values) and all(map(pattern.fullmatch, values))

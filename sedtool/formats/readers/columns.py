"""Which column holds what: the user's choices, and what to say about columns that are not understood."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.readers.table import Table
from sedtool.formats.readers.units import words
from sedtool.messages import note, warn
from sedtool.wording import quoted_few

EVENT_ROLES = ("recording", "folder", "onset", "offset", "duration", "file-offset", "label", "confidence")
MAP_ROLES = ("model-label", "project-label", "threshold")
_SYNONYMS = {"file": "recording", "filename": "recording", "start": "onset", "end": "offset"}
_SYNONYMS |= {"model": "model-label", "project": "project-label"}
_REMARKS = re.compile("notes?|comments?|remarks?|description|memo|메모|비고")
_MOST_HEADINGS_SHOWN = 60


class Columns:
    """The choices of `--column ROLE=HEADING`. Each applies to every table that has that heading.

    An empty heading says that no column has that role.
    """

    def __init__(self, choices: Iterable[tuple[str, str]] = ()) -> None:
        self._choices = [(_role(role), heading.strip()) for role, heading in choices]
        self._unused = dict.fromkeys(choice for choice in self._choices if choice[1])
        self._headings_seen: dict[str, None] = {}
        self._reported: set[tuple[str, ...]] = set()

    def find(self, headings: Sequence[str], roles: Collection[str]) -> dict[str, int | None]:
        """The chosen column of each role, or None if it is to have none."""
        found: dict[str, int | None] = {role: None for role, h in self._choices if role in roles and not h}
        for role, wanted in self._choices:
            if role in roles and wanted:
                same = [c for c, heading in enumerate(headings) if heading == wanted] or [
                    c for c, heading in enumerate(headings) if _key(heading) == _key(wanted)
                ]
                found |= {role: same[0]} if len(same) == 1 else {}
        return found

    def record_use(self, headings: Sequence[str], chosen: Mapping[str, int | None]) -> None:
        self._headings_seen |= dict.fromkeys(filter(None, headings))
        for role, column in chosen.items():
            for choice in list(self._unused) if column is not None else ():
                if choice[0] == role and _key(choice[1]) == _key(headings[column or 0]):
                    del self._unused[choice]

    def refuse_unused(self, roles: Collection[str] = EVENT_ROLES + MAP_ROLES) -> None:
        """A misspelt heading must not pass for a choice that was followed."""
        for role, heading in self._unused:
            if role in roles:
                seen = quoted_few(self._headings_seen, _MOST_HEADINGS_SHOWN)
                kind = "label map" if role in MAP_ROLES else "table of events"
                raise SedtoolError(
                    f"--column {role}={heading} fits no {kind} that this command reads"
                    + (f"; the headings are {seen}" if seen else "")
                )

    def report_left_out(
        self, table: Table, left_out: Sequence[int], roles: Mapping[str, int], *, is_settled: bool
    ) -> None:
        """Once for all the tables of a folder that have the same columns."""
        names = tuple(table.headings[column] or f"column {column + 1}" for column in left_out)
        if names and names not in self._reported:
            self._reported.add(names)
            named = (role for role in EVENT_ROLES + MAP_ROLES if role in roles)
            read = ", ".join(f"{table.headings[roles[role]]!r} as the {role}" for role in named)
            text = f"{table.path}: read {read}, and left out {quoted_few(names, _MOST_HEADINGS_SHOWN)}"
            (note if is_settled else warn)(f"{text}; --column ROLE=HEADING chooses otherwise")


def spare_columns(table: Table, used: Collection[int | None]) -> list[int]:
    """Those that hold something other than remarks, but have no role."""
    return [
        column
        for column, heading in enumerate(table.headings)
        if column not in used and not _REMARKS.fullmatch(words(heading)) and not table.is_empty(column)
    ]


def refusal(table: Table, cause: str, remedy: str, roles: Sequence[str]) -> SedtoolError:
    if table.has_header:
        seen = f"Its headings are {quoted_few(table.headings, _MOST_HEADINGS_SHOWN)}"
    else:
        first = quoted_few(table.rows[0][1], _MOST_HEADINGS_SHOWN)
        seen = (
            f"It has no header, so its columns' headings are their numbers, from 1. Its first row is {first}"
        )
    return SedtoolError(f"{table.path}: {cause}. {seen}. {remedy} (the roles are {', '.join(roles)})")


def _role(typed: str) -> str:
    role = words(typed).replace(" ", "-")
    if (role := _SYNONYMS.get(role, role)) not in EVENT_ROLES + MAP_ROLES:
        raise SedtoolError(
            f"no column has the role {typed!r}; give one of {', '.join(EVENT_ROLES)}, "
            f"or for a label map {', '.join(MAP_ROLES)}"
        )
    return role


def _key(heading: str) -> str:
    return words(heading).replace(" ", "") or fold(heading)

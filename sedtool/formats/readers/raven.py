"""Raven's ways: a row for each view of a selection, and times that run on across a sequence of recordings."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from sedtool.annotations import OVERRUN_S, Annotations
from sedtool.errors import SedtoolError
from sedtool.formats.readers.event_layout import Layout
from sedtool.formats.readers.table import Row, Table
from sedtool.formats.readers.units import words
from sedtool.messages import note, warn

ADD_FILE_OFFSET = "add the measurement 'File Offset (s)' in Raven, and save the table again"
_ROUNDING_S = 0.05


def one_view(table: Table, layout: Layout) -> Iterator[Row]:
    """Leaves out a row that repeats a selection for another view or channel."""
    roles = layout.roles
    if "selection" not in roles:
        yield from table.rows
        return
    has_views = "view" in roles and not table.is_empty(roles["view"])
    selection = ["selection", "recording", "onset", "offset", "duration", *([] if has_views else ["label"])]
    # Joined tables can hold the same selection twice, and then it is twice in each view.
    in_view: Counter[tuple[str, ...]] = Counter()
    given: Counter[tuple[str, ...]] = Counter()
    for row in table.rows:
        key = tuple(layout.cell(row, role) for role in selection)
        in_view[seen := (*key, layout.cell(row, "view"), layout.cell(row, "channel"))] += 1
        if not given[key] or (has_views and in_view[seen] > given[key]) or not key[0]:
            given[key] += 1
            yield row


def refuse_unnamed_sequence(table: Table, layout: Layout) -> None:
    roles, units = layout.roles, layout.units
    if "file-offset" in roles and "recording" not in roles:
        times = (
            [table.seconds(row, roles[r], r, units[r]) or 0 for r in ("onset", "file-offset")]
            for row in table.rows
        )
        starts_s = [onset_s - within_s for onset_s, within_s in times]
        if starts_s and max(starts_s) - min(starts_s) > _ROUNDING_S:
            raise SedtoolError(
                f"{table.path} spans several recordings, but names none; add 'Begin File' in Raven"
            )


def mark_sequences(
    table: Table, layout: Layout, found: list[Annotations], recording_of: Callable[[Row], str]
) -> list[Annotations]:
    """Marks the recordings whose times may run on from one another, for `place_sequence`."""
    roles = layout.roles
    if "file-offset" in roles or not {"recording", "onset"} <= roles.keys():
        return found
    if not {"begin file", "begin path", "view"} & set(map(words, table.headings)):
        return found
    by_name = {one.recording: one for one in found}
    for number, names in enumerate(_joined_tables(table, layout, recording_of)):
        members = _in_order([by_name[name] for name in names])
        if any(max(e.onset_s for e in a.events) > _start_s(b) for a, b in pairwise(members)):
            warn(
                f"{table.path} has no 'File Offset (s)', so its times are taken to lie within each recording"
            )
        elif len(members) > 1 or (members and len(found) == 1 and _starts_earlier(table, members[0])):
            sequence = f"{table.path}, part {number + 1}" if number else str(table.path)
            by_name |= {one.recording: replace(one, sequence=sequence) for one in members}
    return list(by_name.values())


def place_sequence(
    members: Sequence[Annotations], names: Mapping[str, int], durations_s: Mapping[int, float]
) -> list[Annotations]:
    """Turns running times into times within each recording, if only one reading of them fits.

    `durations_s` has every recording at hand in path order, and `names` gives each member's key in it.
    A table does not name recordings with no selections, so those at hand may have been in the sequence too.
    """
    members, path = _in_order(members), members[0].sequence
    if not all(names.get(one.recording) in durations_s for one in members):
        raise SedtoolError(
            f"{path}: its times may run on from one recording to the next, and the recordings' durations are "
            f"not all known; {ADD_FILE_OFFSET}"
        )
    named, every = [names[one.recording] for one in members], list(durations_s)
    readings = set()
    for order in (named, every, every[every.index(named[0]) :]):
        starts_s = dict(zip(order, accumulate((durations_s[n] for n in order), initial=0.0), strict=False))
        readings.add(tuple(starts_s.get(name, math.inf) for name in named))

    def fits(starts_s: tuple[float, ...]) -> bool:
        return all(
            start_s - _ROUNDING_S <= event.onset_s < start_s + durations_s[name] + OVERRUN_S
            for one, name, start_s in zip(members, named, starts_s, strict=True)
            for event in one.events
        )

    fitting = list(filter(fits, readings)) or list(filter(fits, [(0.0,) * len(members)]))
    if len(fitting) != 1:
        raise SedtoolError(f"{path}: cannot tell where each recording starts in its times; {ADD_FILE_OFFSET}")
    if any(fitting[0]):
        note(
            f"{path}: its times run on across {len(members):,} recordings, and were placed by their durations"
        )
    return list(map(_from_start, members, fitting[0]))


def _from_start(one: Annotations, start_s: float) -> Annotations:
    placed = one.retimed(lambda time_s: max(0.0, round(time_s - start_s, 6)))
    return replace(placed, checked_s=one.checked_s, sequence=None)


def _joined_tables(table: Table, layout: Layout, recording_of: Callable[[Row], str]) -> list[list[str]]:
    """The recordings of each. A new table starts where a selection's number is used for another recording."""
    parts: list[dict[str, None]] = [{}]
    owners: dict[str, str] = {}
    for row in (row for row in table.rows if row[1][layout.roles["recording"]]):
        name = recording_of(row)
        if (
            "selection" in layout.roles
            and owners.setdefault(n := row[1][layout.roles["selection"]], name) != name
        ):
            parts.append({})
            owners = {n: name}
        parts[-1][name] = None
    return list(map(list, parts))


def _starts_earlier(table: Table, only: Annotations) -> bool:
    """Raven names a table after the first recording of its sequence, which may have no selections."""
    first, is_ravens_name, _ = table.path.name.partition(".Table.")
    return bool(is_ravens_name) and first.casefold() not in only.recording.casefold()


def _in_order(members: Sequence[Annotations]) -> list[Annotations]:
    return sorted((one for one in members if one.events), key=_start_s)


def _start_s(one: Annotations) -> float:
    return min(event.onset_s for event in one.events)

"""Putting the tasks that are pieces of one recording back on its own clock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sedtool.annotations import WHOLE_RECORDING, Annotations
from sedtool.events.intervals import union
from sedtool.formats.label_studio.results import BESIDE_CUT, CUT_REACH_S, Region
from sedtool.records import Event, Span

_DECIMALS = 6


class Piece(NamedTuple):
    span: Span
    regions: Sequence[Region]  # its times, and those of its annotations, start with the piece
    annotations: Annotations


def rejoined_regions(pieces: Iterable[Piece]) -> list[Region]:
    """Regions of one label that meet at a cut become one, unless they were proposed as two."""
    joined: list[Region] = []
    at_cut: list[int] = []
    last_end_s = None
    for (start_s, end_s), regions, _ in sorted(pieces, key=lambda piece: piece.span):
        before: list[int] = at_cut if start_s == last_end_s else []
        at_cut = []
        ids_before, last_end_s = {joined[number].id for number in before}, end_s
        for region in sorted(regions, key=lambda region: region.id not in ids_before):
            onset_s, offset_s = _within(region.onset_s, region.offset_s, (start_s, end_s))
            if onset_s >= offset_s:
                continue
            earlier = [number for number in before if _continues(joined[number], region)]
            if earlier:
                before.remove(place := min(earlier, key=lambda number: joined[number].id != region.id))
                joined[place] = joined[place]._replace(offset_s=offset_s, id=region.id)
            else:
                place = len(joined)
                joined.append(region._replace(onset_s=onset_s, offset_s=offset_s))
            at_cut += [place] * (end_s - offset_s <= CUT_REACH_S)
    return joined


def placed(whole: Annotations, pieces: Sequence[Piece]) -> Annotations:
    """`whole` with what the pieces say beside their regions. The rest of the recording was not checked."""

    def hidden() -> Iterator[Event]:
        for span, _, annotations in pieces:
            for event in annotations.hidden:
                onset_s, offset_s = _within(event.onset_s, event.offset_s, span)
                yield from [Event(event.label, onset_s, offset_s)] if onset_s < offset_s else ()

    checked_s = tuple(union(_within(*part, span) for span, _, one in pieces for part in one.checked_s))
    ticked = sorted((span, tag) for span, _, annotations in pieces for tag in annotations.tags)
    return replace(
        whole,
        tags=tuple(dict.fromkeys(tag for _, tag in ticked)),
        tag_spans=tuple(Event(tag, *span) for span, tag in ticked),
        checked_s=WHOLE_RECORDING if checked_s == ((0, whole.duration_s),) else checked_s,
        hidden=tuple(hidden()),
    )


def _within(onset_s: float, offset_s: float, span: Span) -> Span:
    start_s, end_s = span
    return round(start_s + max(0, onset_s), _DECIMALS), min(round(start_s + offset_s, _DECIMALS), end_s)


def _continues(earlier: Region, region: Region) -> bool:
    are_two = earlier.id != region.id and all(str(one.id).endswith(BESIDE_CUT) for one in (earlier, region))
    return region.onset_s <= CUT_REACH_S and earlier.labels == region.labels and not are_two

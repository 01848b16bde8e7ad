"""What a reference, or a table of results, says about one recording. Every reader gives this record."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

from sedtool.errors import SedtoolError
from sedtool.events.intervals import Timed, union
from sedtool.messages import warn
from sedtool.records import Event, Span

Checked = Literal["all", "between"]  # of an annotated recording, or only between its first and last events

WHOLE_RECORDING = ((0.0, math.inf),)
OVERRUN_S = 0.5  # decoders and editors disagree by less than this on where a recording ends
SEEN_BESIDE_S = 0.2  # whoever checks an event's edges sees this much beyond them
_SHORTEST_EVENT_S = 1e-6


@dataclass(frozen=True, slots=True)
class Annotations:
    recording: str  # the name, path or URL that the file gives it
    events: tuple[Event, ...] = ()
    tags: tuple[str, ...] = ()  # labels without times
    # Only within these spans does the lack of an event mean that there is none.
    checked_s: tuple[tuple[float, float], ...] = WHOLE_RECORDING
    unsure: tuple[Event, ...] = ()  # where the annotator could not tell whether the label is there
    # Where a task may have left out repeats of the label, which its annotator then never saw.
    hidden: tuple[Event, ...] = ()
    tag_spans: tuple[Event, ...] = ()  # for tags that were given to pieces of the recording: those pieces
    sha256: str | None = None
    duration_s: float | None = None
    # The Raven table whose times still run on from earlier recordings. Matching to recordings clears it.
    sequence: str | None = None

    @property
    def labels(self) -> set[str]:
        """Those that the recording is said to have, with times or without."""
        return {event.label for event in self.events}.union(self.tags)

    @property
    def checked_parts_s(self) -> tuple[Span, ...] | None:
        """None if all of the recording was checked."""
        return None if self.checked_s == WHOLE_RECORDING else self.checked_s

    def relabelled(self, new_label: Callable[[str], str | None]) -> Self:
        """Labels that become None are left out."""

        def changed(events: Iterable[Event]) -> tuple[Event, ...]:
            labelled = ((event, new_label(event.label)) for event in events)
            return tuple(e if label == e.label else replace(e, label=label) for e, label in labelled if label)

        tags = tuple(dict.fromkeys(filter(None, map(new_label, self.tags))))
        events, unsure, hidden, spans = map(changed, (self.events, self.unsure, self.hidden, self.tag_spans))
        return replace(self, events=events, tags=tags, unsure=unsure, hidden=hidden, tag_spans=spans)

    def checked_between(self) -> Self:
        """Where only a stretch was annotated. A recording with no events stays checked as it was."""
        if not (marked := (*self.events, *self.unsure)):
            return self
        first_s = min(event.onset_s for event in marked) - SEEN_BESIDE_S
        last_s = max(event.offset_s for event in marked) + SEEN_BESIDE_S
        spans_s = ((max(start, first_s), min(end, last_s)) for start, end in self.checked_s)
        return replace(self, checked_s=tuple((start, end) for start, end in spans_s if start < end))

    def retimed(self, new_time_s: Callable[[float], float]) -> Self:
        def moved(event: Event) -> Event:
            onset_s = new_time_s(event.onset_s)
            offset_s = max(new_time_s(event.offset_s), onset_s + _SHORTEST_EVENT_S)
            return replace(event, onset_s=onset_s, offset_s=offset_s)

        checked_s = tuple(
            (start and new_time_s(start), end if math.isinf(end) else new_time_s(end))
            for start, end in self.checked_s
        )
        events, unsure = tuple(map(moved, self.events)), tuple(map(moved, self.unsure))
        return replace(self, events=events, unsure=unsure, checked_s=checked_s)

    def clipped(self, duration_s: float) -> Self:
        """Cut to the recording's length. Raises if an event ends well past that."""

        def within(events: Iterable[Event]) -> Iterable[Event]:
            for event in events:
                if event.offset_s <= duration_s:
                    yield event
                    continue
                span = (
                    f"{self.recording}: {event.label!r} runs from {event.onset_s:g} to {event.offset_s:g} s"
                )
                if event.offset_s > duration_s + OVERRUN_S:
                    raise SedtoolError(
                        f"{span}, past the recording's end at {duration_s:g} s; check that the times are "
                        "seconds from its start, and that it is the recording that was labelled"
                    )
                if event.onset_s < duration_s:
                    yield replace(event, offset_s=duration_s)
                else:
                    warn(f"{span}, after the recording's end at {duration_s:g} s, and is left out")

        events, unsure = tuple(within(self.events)), tuple(within(self.unsure))
        return replace(self, events=events, unsure=unsure, duration_s=duration_s)


def labels_of(annotations: Iterable[Annotations]) -> list[str]:
    """Also those of which an annotator was unsure."""
    return sorted({label for one in annotations for label in (*one.labels, *(e.label for e in one.unsure))})


def around(events: Iterable[Timed]) -> tuple[Span, ...]:
    """What whoever checks only these has seen."""
    return tuple(
        union(
            (max(0.0, round(e.onset_s - SEEN_BESIDE_S, 6)), round(e.offset_s + SEEN_BESIDE_S, 6))
            for e in events
        )
    )

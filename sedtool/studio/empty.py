"""--skip-empty: which recordings and pieces with no events get no task."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sedtool.events.intervals import union
from sedtool.records import Span
from sedtool.store.identity import share_from
from sedtool.store.notes import recall, remember
from sedtool.studio.identity import Wanted

_ONE_IN = 20


def mark_empty(parts: Sequence[Wanted], piece_s: float | None) -> list[Wanted]:
    """Of one recording, or its pieces. What is left out is noted, so the next run needs no model."""

    def question(one: Wanted, span: Span | None) -> tuple[object, ...]:
        span = span and (float(span[0]), float(span[1]))
        return "empty", one.task.sha256, one.prediction and one.prediction.version, piece_s, span

    if not parts or parts[0].awaits_model:
        return [replace(one, is_left_out=bool(recall(question(one, one.task.span)))) for one in parts]
    marked = [replace(one, is_left_out=_is_empty(one) and not _is_drawn(one)) for one in parts]
    spans: list[Span | None] = [*union(one.task.span for one in marked if one.task.span and one.is_left_out)]
    for span in spans + [None] * all(one.is_left_out for one in marked) if parts[0].task.sha256 else ():
        if not recall(question(parts[0], span)):
            remember(question(parts[0], span), "yes")
    return marked


def _is_empty(one: Wanted) -> bool:
    return one.result is not None and not any(one.result)


def _is_drawn(one: Wanted) -> bool:
    """The draw is of moments in the recording. So it does not change with the model or the cuts."""
    audio, length_s = one.task.sha256 or one.task.url, one.task.piece_s
    if not (one.task.span and length_s):
        return share_from(audio, 0) * _ONE_IN < 1
    start, end = (time_s / length_s / _ONE_IN for time_s in one.task.span)
    return any(start <= n + share_from(audio, n) < end for n in range(int(start), math.ceil(end)))

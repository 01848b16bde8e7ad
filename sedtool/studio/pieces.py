"""Turning the task for a long recording into tasks for its pieces. Those already pushed stay as cut."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sedtool.errors import RecordingError
from sedtool.events.intervals import difference, overlapping, union
from sedtool.events.selection import top_in_spans
from sedtool.formats.label_studio.results import BESIDE_CUT, CUT_REACH_S, Region, Result
from sedtool.formats.label_studio.tasks import FOLDER, PIECE_S, PUSH_KEY, REPEATS, SPAN, Task, without
from sedtool.formats.writers.label_studio import region_of
from sedtool.records import Span
from sedtool.studio.cuts import Cuts, is_long
from sedtool.studio.identity import TaskIndex, Wanted
from sedtool.studio.matching import unchanged_task
from sedtool.studio.plan import Change

_DECIMALS = 6


@dataclass
class Divider:
    piece_s: float | None
    _owners: dict[str, object] = field(default_factory=dict)  # equal recordings share one set of pieces

    def replaceable(self, whole: Wanted, index: TaskIndex) -> list[Task]:
        """Its long, whole tasks that pieces may take the place of, unless someone has worked on them."""
        length_s = self.piece_s
        return [
            task
            for task in (_whole_tasks(whole, index) if length_s else ())
            if task.id > 0 and PUSH_KEY in task.meta and not task.is_labeled
            if length_s and is_long(task.duration_s or 0, length_s)
        ]

    def divide(self, whole: Wanted, index: TaskIndex) -> list[Wanted]:
        """Until a model has run, each stretch that has no pieces yet is one. Raises RecordingError."""
        sha256, length_s, duration_s = whole.task.sha256, self.piece_s, whole.task.duration_s
        if whole.task.span or not ((stored := index.pieces_of(sha256)) or length_s):
            return [whole]
        if stored:
            spans = sorted({task.span for task in stored if task.span})
            length_s = stored[0].piece_s or length_s or spans[0][1] - spans[0][0]
            duration_s = stored[0].duration_s or duration_s or spans[-1][1]
        else:
            spans, tasks = [], _whole_tasks(whole, index)
            free = [task for task in self.replaceable(whole, index) if not task.is_worked_on]
            if not (whole.awaits_model or tasks or (sha256 and duration_s)):
                raise RecordingError(
                    '--piece needs "sha256" and "duration_s" in its meta; push the recording'
                )
            duration_s = duration_s or (free[0].duration_s if free else None)
            if not (length_s and duration_s and is_long(duration_s, length_s)) or len(free) < len(tasks):
                return [whole]
        if self._owners.setdefault(str(sha256), whole.place) != whole.place:
            return []
        gaps = difference([(0, duration_s)], union(spans))
        spans = sorted(spans + (gaps if whole.awaits_model else _cut(whole, gaps, length_s)))
        meta = without(whole.task.meta, FOLDER) | {"duration_s": duration_s, PIECE_S: length_s}
        return list(_pieces(replace(whole, task=replace(whole.task, url="", meta=meta), upload=True), spans))


def plan_replacements(index: TaskIndex, sent: Iterable[Task]) -> Iterator[Change]:
    """Whole tasks that push made, and whose recordings have since got pieces."""
    newest = {task.sha256: task.id for task in index.tasks.values() if task.is_piece}
    divided = {task.sha256 for task in sent if task.is_piece}
    for task in index.tasks.values():
        is_free = PUSH_KEY in task.meta and not (task.span or task.is_labeled or task.is_worked_on)
        if is_free and (newest.get(task.sha256, 0) > task.id or task.sha256 in divided):
            yield Change("remove", task)


def _whole_tasks(whole: Wanted, index: TaskIndex) -> list[Task]:
    return index.with_content(whole.task.content) or list(filter(None, [unchanged_task(whole, index)]))


def _cut(whole: Wanted, gaps: list[Span], length_s: float) -> list[Span]:
    if gaps and not (whole.path and whole.path.is_file()):
        raise RecordingError(f"cannot find {whole.path or 'its audio'} here to cut it; check --audio-root")
    if not (whole.path and any(is_long(end_s - start_s, length_s) for start_s, end_s in gaps)):
        return gaps
    events = whole.repeats.bouts if whole.repeats else (whole.result or Result()).regions
    cuts = Cuts.of(whole.path, ((event.onset_s, event.offset_s) for event in events))
    return [piece for gap in gaps for piece in cuts.pieces(gap, length_s)]


def _pieces(whole: Wanted, spans: Sequence[Span]) -> Iterator[Wanted]:
    regions: Iterable[Region] = whole.result.regions if whole.result else ()
    repeats: Sequence[int | None] = [whole.task.meta.get(REPEATS)] * len(spans)
    if whole.repeats:  # or a piece would look empty, where its neighbour has the minute's top event
        top, repeats = top_in_spans(whole.repeats, spans)
        regions = [region_of(event, str(whole.task.sha256)) for event in top]
    elif repeats[0]:
        raise RecordingError("pieces need the repeats that it leaves out; detect with --keep all")
    for span, within, count in zip(spans, overlapping(regions, spans), repeats, strict=True):
        task = replace(whole.task, meta=whole.task.meta | {SPAN: list(span), REPEATS: count})
        piece = replace(whole, task=task, repeats=None)
        if whole.result is not None and whole.prediction:
            parts = tuple(_part(region, span) for region in within)
            labels, score = Result(parts).labels, max((part.score or 0.0 for part in parts), default=0.0)
            result = Result(parts, tuple(tag for tag in whole.result.tags if tag in labels))
            piece = replace(piece, result=result, prediction=replace(whole.prediction, score=score))
        yield piece


def _part(region: Region, span: Span) -> Region:
    """Both parts of a divided region keep its id."""
    start_s, end_s = span
    room_s = min(region.onset_s - start_s, end_s - region.offset_s)
    return region._replace(
        id=f"{region.id}{BESIDE_CUT}" if 0 <= room_s <= CUT_REACH_S else region.id,
        onset_s=round(max(region.onset_s, start_s) - start_s, _DECIMALS),
        offset_s=round(min(region.offset_s, end_s) - start_s, _DECIMALS),
    )

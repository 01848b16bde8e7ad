"""What Label Studio's tasks and exports say about each recording."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sedtool.annotations import WHOLE_RECORDING, Annotations, around
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.label_studio.results import Region, Result
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.recording_names import path_in_url
from sedtool.formats.readers.studio_pieces import Piece, placed, rejoined_regions
from sedtool.formats.readers.studio_review import (
    Review,
    hidden_repeats,
    holds_hits,
    known_predictions,
    labels_drawn,
    read_review,
)
from sedtool.messages import warn
from sedtool.records import Event
from sedtool.wording import first_few, plural

PROJECT_REMEDY = "--project, or an export snapshot with whole predictions, has all that the server holds"

_STALE = "left out, since their audio was replaced after they were annotated"
_UNPREDICTED = f"left out, since the file holds no prediction for them. {PROJECT_REMEDY}"
_UNSEEN = f"scored by another prediction than the annotator saw, which the file lacks. {PROJECT_REMEDY}"
_UNNAMED = "with regions that have no label or no length, which are left out"


def recording_name(task: Task) -> str:
    if task.upload_name or task.span:
        return str(task.meta.get("recording") or task.upload_name or path_in_url(task.url))
    return path_in_url(task.url)  # also drops a signed URL's key, which must not show in reports


def annotations_of(
    tasks: Mapping[str, Task],
    source: str,
    as_predictions: bool,
    name_of: Callable[[Task], str] = recording_name,
) -> list[Annotations]:
    """`tasks` are by their place in the file. Tasks from `detect` have only their predictions to give."""
    by_predictions = as_predictions or all(task.annotations is None for task in tasks.values())
    found, doubts, pieces = [], defaultdict(list), defaultdict(list)
    for place, task in tasks.items():
        try:
            review = None if by_predictions else read_review(task)
            result, doubt = _predicted(task) if by_predictions else _annotated(task, review)
            if result:
                annotations = task_annotations(task, result, name_of(task))
                annotations = (
                    replace(annotations, hidden=hidden_repeats(task, review)) if review else annotations
                )
                if holds_hits(task, review):
                    proposed = review.proposed.regions if review and review.proposed else ()
                    if not (checked_s := around([*proposed, *result.regions])):
                        continue
                    annotations = replace(annotations, checked_s=checked_s)
                if task.span:
                    pieces[task.sha256 or task.name].append(Piece(task.span, result.regions, annotations))
                else:
                    found.append(annotations)
        except RecordingError as error:
            raise SedtoolError(f"{source}, {place}: {error}") from None
        if doubt:
            doubts[doubt].append(place)
        if result and not all(map(_is_event, result.regions)):
            doubts[_UNNAMED].append(place)
    if not (found or pieces) and _UNPREDICTED in doubts:
        raise SedtoolError(f"{source} holds no predictions. {PROJECT_REMEDY}")
    for doubt, places in doubts.items():
        warn(f"{source}: {plural(len(places), 'task')} ({first_few(places)}) {doubt}")
    divided = [
        placed(replace(some[-1].annotations, events=_events(rejoined_regions(some))), some)
        for some in pieces.values()
    ]
    if any(one.tags for one in found) and not any(one.events for one in found + divided):
        # The project has only Choices, so a task with nothing ticked says no more about times than the rest.
        found = [replace(one, checked_s=()) for one in found]
    return found + divided


def task_annotations(task: Task, result: Result, name: str = "") -> Annotations:
    """With the task's own times, also if it is a piece. Raises RecordingError."""
    # Ticks alone do not say when.
    checked_s = () if result.tags and not result.regions else WHOLE_RECORDING
    events = _events(result.regions)
    return Annotations(name, events, result.tags, checked_s, sha256=task.sha256, duration_s=task.duration_s)


def _is_event(region: Region) -> bool:
    return bool(region.labels) and max(0, region.onset_s) < region.offset_s


def _predicted(task: Task) -> tuple[Result | None, str | None]:
    """The prediction that the annotator saw, or else the newest, and any doubt to warn of."""
    if task.is_stale:
        return None, _STALE
    if (review := read_review(task)) and review.proposed:
        return review.proposed, None
    if not (predictions := known_predictions(task)):
        return None, _UNPREDICTED
    return predictions[-1].read(), _UNSEEN if review and review.lacks_prediction else None


def _annotated(task: Task, review: Review | None) -> tuple[Result | None, str | None]:
    if not review:
        return None, None
    if task.is_stale:
        return None, _STALE
    result, proposed = review.annotated, review.proposed or Result()
    # --tags ticks each label that it draws. Deleting those regions rejects the label, and leaves the tick.
    rejected = (labels_drawn(proposed.regions) - labels_drawn(result.regions)).intersection(proposed.tags)
    return result._replace(tags=tuple(tag for tag in result.tags if tag not in rejected)), None


def _events(regions: Iterable[Region]) -> tuple[Event, ...]:
    events = []
    for region in regions:
        if region.offset_s < region.onset_s:
            raise RecordingError(
                f"a region runs from {region.onset_s} to {region.offset_s} s; give onset < offset"
            )
        if _is_event(region):
            score = 1.0 if region.score is None else min(1.0, max(0.0, region.score))
            span = max(0.0, float(region.onset_s)), float(region.offset_s)
            events += [Event(label, *span, score) for label in region.labels]
    return tuple(events)

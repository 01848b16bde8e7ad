"""What Label Studio's tasks and exports say about each recording."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from sedtool.annotations import SEEN_BESIDE_S, WHOLE_RECORDING, Annotations, around
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.label_studio.results import SEARCH_VERSIONS, Annotation, Prediction, Region, Result
from sedtool.formats.label_studio.tasks import HITS_ONLY, REPEATS, Task
from sedtool.formats.readers.recording_names import path_in_url
from sedtool.formats.readers.studio_pieces import Piece, placed, rejoined_regions
from sedtool.messages import warn
from sedtool.records import Event
from sedtool.wording import first_few, plural

PROJECT_REMEDY = "--project, or an export snapshot with whole predictions, has all that the server holds"

_STALE = "left out, since their audio was replaced after they were annotated"
_UNPREDICTED = f"left out, since the file holds no prediction for them. {PROJECT_REMEDY}"
_UNSEEN = f"scored by another prediction than the annotator saw, which the file lacks. {PROJECT_REMEDY}"
_UNNAMED = "with regions that have no label or no length, which are left out"


@dataclass(frozen=True)
class Review:
    """An annotation, and the prediction that it began from, if it had one and the export holds it."""

    annotation: Annotation
    seen: Prediction | None
    proposed: Result | None
    lacks_prediction: bool

    @property
    def annotated(self) -> Result:
        return self.annotation.result


def read_review(task: Task) -> Review | None:
    """None if nobody finished the task. The annotation marked as ground truth counts, or else the latest."""
    finished = [annotation for annotation in task.annotations or () if not annotation.is_skip]
    if not finished:
        return None
    annotation = max(reversed(finished), key=lambda one: (one.is_ground_truth, one.updated_at))
    seen = _seen_prediction(task, annotation)
    had_one = annotation.parent_id is not None or any(r.was_proposed for r in annotation.result.regions)
    return Review(annotation, seen, seen.read() if seen else None, had_one and seen is None)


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
                annotations = replace(annotations, hidden=_hidden(task, review)) if review else annotations
                if _holds_hits(task, review):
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


def _known_predictions(task: Task) -> list[Prediction]:
    embedded = [annotation.embedded for annotation in task.annotations or () if annotation.embedded]
    return sorted([*embedded, *task.predictions], key=lambda prediction: prediction.id or 0)


def _seen_prediction(task: Task, annotation: Annotation) -> Prediction | None:
    if annotation.parent_id is not None:
        return next((p for p in _known_predictions(task) if p.id == annotation.parent_id), None)
    # Its parent was deleted, or lost with a draft. The regions' ids then tell which one that was.
    kept = {region.id for region in annotation.result.regions if region.was_proposed}
    for prediction in filter(None, [annotation.embedded, *(task.predictions[::-1] if kept else ())]):
        ids = {region.id for region in prediction.read().regions}
        if None in ids or kept <= ids:
            return prediction
    return None


def _predicted(task: Task) -> tuple[Result | None, str | None]:
    """The prediction that the annotator saw, or else the newest, and any doubt to warn of."""
    if task.is_stale:
        return None, _STALE
    if (review := read_review(task)) and review.proposed:
        return review.proposed, None
    if not (predictions := _known_predictions(task)):
        return None, _UNPREDICTED
    return predictions[-1].read(), _UNSEEN if review and review.lacks_prediction else None


def _annotated(task: Task, review: Review | None) -> tuple[Result | None, str | None]:
    if not review:
        return None, None
    if task.is_stale:
        return None, _STALE
    result, proposed = review.annotated, review.proposed or Result()
    # --tags ticks each label that it draws. Deleting those regions rejects the label, and leaves the tick.
    rejected = (_drawn(proposed.regions) - _drawn(result.regions)).intersection(proposed.tags)
    return result._replace(tags=tuple(tag for tag in result.tags if tag not in rejected)), None


def _holds_hits(task: Task, review: Review | None) -> bool:
    seen = review.seen if review else None
    return bool(
        task.meta.get(HITS_ONLY) or (seen and (seen.copied_from or seen.version).startswith(SEARCH_VERSIONS))
    )


def _hidden(task: Task, review: Review) -> tuple[Event, ...]:
    """If the task showed only top events, the rest of the recording for each of their labels."""
    if not (review.proposed or review.lacks_prediction):
        return ()
    regions = review.annotated.regions
    proposed = review.proposed.regions if review.proposed else [r for r in regions if r.was_proposed]
    if (repeats := task.meta.get(REPEATS)) is None:  # 0.1.0 did not count them, and showed one of each label
        repeats = "sha256" in task.meta and len(proposed) <= len(_drawn(proposed))
    ids = {region.id for region in proposed}
    is_own_work = regions and not any(region.was_proposed or region.id in ids for region in regions)
    if not repeats or (is_own_work and review.annotation.parent_id is None):
        return ()
    hidden = []
    # The repeats of a region that was given another label may have that one too.
    shown = [*proposed, *(region for region in regions if region.was_proposed)]
    # Whoever marked a repeat that was not shown has gone through the recording for its label.
    more = [one for one in regions if not any(_overlap(one, other) for other in shown)]
    for label in sorted(_drawn(shown) - _drawn(more)):
        end_s = 0.0
        for onset_s, offset_s in sorted(
            (r.onset_s, r.offset_s) for r in (*proposed, *regions) if label in r.labels
        ):
            if onset_s - SEEN_BESIDE_S > end_s:
                hidden.append(Event(label, end_s, onset_s - SEEN_BESIDE_S))
            end_s = max(end_s, offset_s + SEEN_BESIDE_S)
        hidden.append(Event(label, end_s, math.inf))
    return tuple(hidden)


def _overlap(one: Region, other: Region) -> bool:
    return one.labels == other.labels and one.onset_s < other.offset_s and other.onset_s < one.offset_s


def _drawn(regions: Iterable[Region]) -> set[str]:
    return {label for region in regions for label in region.labels}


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

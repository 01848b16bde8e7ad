"""An annotator's work on one task: which prediction it began from, and what that did not show."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from sedtool.annotations import SEEN_BESIDE_S
from sedtool.formats.label_studio.results import SEARCH_VERSIONS, Annotation, Prediction, Region, Result
from sedtool.formats.label_studio.tasks import HITS_ONLY, REPEATS, Task
from sedtool.records import Event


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


def known_predictions(task: Task) -> list[Prediction]:
    embedded = [annotation.embedded for annotation in task.annotations or () if annotation.embedded]
    return sorted([*embedded, *task.predictions], key=lambda prediction: prediction.id or 0)


def _seen_prediction(task: Task, annotation: Annotation) -> Prediction | None:
    if annotation.parent_id is not None:
        return next((p for p in known_predictions(task) if p.id == annotation.parent_id), None)
    # Its parent was deleted, or lost with a draft. The regions' ids then tell which one that was.
    kept = {region.id for region in annotation.result.regions if region.was_proposed}
    for prediction in filter(None, [annotation.embedded, *(task.predictions[::-1] if kept else ())]):
        ids = {region.id for region in prediction.read().regions}
        if None in ids or kept <= ids:
            return prediction
    return None


def holds_hits(task: Task, review: Review | None) -> bool:
    seen = review.seen if review else None
    return bool(
        task.meta.get(HITS_ONLY) or (seen and (seen.copied_from or seen.version).startswith(SEARCH_VERSIONS))
    )


def hidden_repeats(task: Task, review: Review) -> tuple[Event, ...]:
    """If the task showed only top events, the rest of the recording for each of their labels."""
    if not (review.proposed or review.lacks_prediction):
        return ()
    regions = review.annotated.regions
    proposed = review.proposed.regions if review.proposed else [r for r in regions if r.was_proposed]
    if (repeats := task.meta.get(REPEATS)) is None:  # 0.1.0 did not count them, and showed one of each label
        repeats = "sha256" in task.meta and len(proposed) <= len(labels_drawn(proposed))
    ids = {region.id for region in proposed}
    is_own_work = regions and not any(region.was_proposed or region.id in ids for region in regions)
    if not repeats or (is_own_work and review.annotation.parent_id is None):
        return ()
    hidden = []
    # The repeats of a region that was given another label may have that one too.
    shown = [*proposed, *(region for region in regions if region.was_proposed)]
    # Whoever marked a repeat that was not shown has gone through the recording for its label.
    more = [one for one in regions if not any(_overlap(one, other) for other in shown)]
    for label in sorted(labels_drawn(shown) - labels_drawn(more)):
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


def labels_drawn(regions: Iterable[Region]) -> set[str]:
    return {label for region in regions for label in region.labels}

"""What annotators did with the regions that were proposed to them."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.label_studio.results import Region
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.recording_names import path_in_url
from sedtool.formats.readers.studio_export import PROJECT_REMEDY
from sedtool.formats.readers.studio_review import Review, read_review
from sedtool.messages import warn
from sedtool.quality.annotators import AnnotatorAgreement

ACTIONS = ("kept", "moved", "relabelled", "deleted", "added")
_UNMOVED_S = 0.001
_LACKING = "annotated from a prediction that the export lacks"
_NO_LABEL = "(no label)"
_NO_VERSION = "(no prediction)"


@dataclass
class Effort:
    """The work on the tasks that began from one model version."""

    first_at: str
    tasks: int = 0
    actions: Counter[str] = field(default_factory=Counter)
    spent_s: float = 0  # on the tasks whose time and length are known
    audio_s: float = 0

    @property
    def minutes_per_audio_minute(self) -> float | None:
        return round(self.spent_s / self.audio_s, 3) if self.audio_s else None


@dataclass
class Corrections:
    """A region counts once, under the label that was proposed. One that is relabelled is not also moved."""

    agreement: AnnotatorAgreement
    tasks: Counter[str] = field(default_factory=Counter)
    by_label: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    by_version: dict[str, Effort] = field(default_factory=dict)
    relabellings: Counter[tuple[str, str]] = field(default_factory=Counter)
    shifts_s: list[tuple[float, float]] = field(default_factory=list)  # of moved regions' onsets and offsets

    def add(self, task: Task) -> None:
        try:
            review = read_review(task)
            self.agreement.add(task)
        except RecordingError as error:
            raise SedtoolError(f"the task for {path_in_url(task.url)}: {error}") from None
        if review is None:
            self.tasks["skipped" if task.annotations else "not annotated"] += 1
        elif review.lacks_prediction:
            if not self.tasks[_LACKING]:
                warn(f"tasks that were {_LACKING} are left out. {PROJECT_REMEDY}")
            self.tasks[_LACKING] += 1
        elif review.proposed is None:
            self.tasks["annotated without a prediction"] += 1
            self._effort(task, review).actions["added"] += len(review.annotated.regions)
        else:
            self.tasks["reviewed"] += 1
            actions = self._effort(task, review).actions
            for label, action in self._compare(review.proposed.regions, review.annotated.regions):
                self.by_label[label][action] += 1
                actions[action] += 1

    def _effort(self, task: Task, review: Review) -> Effort:
        """That of the task's version, with the task counted."""
        annotation, seen = review.annotation, review.seen
        version = (seen.copied_from or seen.version) if seen else _NO_VERSION
        effort = self.by_version.setdefault(version, Effort(annotation.updated_at))
        effort.first_at = min(effort.first_at, annotation.updated_at)
        effort.tasks += 1
        if annotation.lead_time_s and (audio_s := task.audio_s):
            effort.spent_s += annotation.lead_time_s
            effort.audio_s += audio_s
        return effort

    @property
    def overall(self) -> Counter[str]:
        return sum(self.by_label.values(), Counter())

    def shift_summary_s(self) -> dict[str, dict[str, float]]:
        """For onsets and offsets, the median and the largest distance moved."""
        return {
            edge: {"median": round(statistics.median(shifts), 6), "largest": round(max(shifts), 6)}
            for edge, shifts in zip(("onset", "offset"), zip(*self.shifts_s, strict=True), strict=False)
        }

    def _compare(self, proposed: Sequence[Region], annotated: Sequence[Region]) -> Iterator[tuple[str, str]]:
        """Labels and actions. By id, never by `origin`, which changes when a region is merely selected."""
        has_ids = all(region.id is not None for region in proposed)
        left = defaultdict(list)
        for region in annotated:
            left[region.id if has_ids else _times(region)].append(region)
        for region in proposed:
            same = left[region.id if has_ids else _times(region)]
            same.sort(key=lambda other: _labels(other) == _labels(region))
            yield _labels(region), self._action(region, same.pop()) if same else "deleted"
        for regions in left.values():
            for region in regions:
                yield _labels(region), "added"

    def _action(self, before: Region, after: Region) -> str:
        if _labels(before) != _labels(after):
            self.relabellings[_labels(before), _labels(after)] += 1
            return "relabelled"
        shifts_s = abs(after.onset_s - before.onset_s), abs(after.offset_s - before.offset_s)
        if max(shifts_s) <= _UNMOVED_S:
            return "kept"
        self.shifts_s.append(shifts_s)
        return "moved"


def _labels(region: Region) -> str:
    return " + ".join(sorted(region.labels)) or _NO_LABEL


def _times(region: Region) -> str:
    return f"{region.onset_s:.3f}-{region.offset_s:.3f}"

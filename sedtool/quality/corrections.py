"""What annotators did with the regions that were proposed to them."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.label_studio.results import Region
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.recording_names import path_in_url
from sedtool.formats.readers.studio_export import SNAPSHOT_REMEDY, read_review
from sedtool.messages import warn

ACTIONS = ("kept", "moved", "relabelled", "deleted", "added")
_UNMOVED_S = 0.001
_LACKING = "annotated from a prediction that the export lacks"
_NO_LABEL = "(no label)"


@dataclass
class Corrections:
    """A region counts once, under the label that was proposed. One that is relabelled is not also moved."""

    tasks: Counter[str] = field(default_factory=Counter)
    by_label: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    relabellings: Counter[tuple[str, str]] = field(default_factory=Counter)
    shifts_s: list[tuple[float, float]] = field(default_factory=list)  # of moved regions' onsets and offsets

    def add(self, task: Task) -> None:
        try:
            review = read_review(task)
        except RecordingError as error:
            raise SedtoolError(f"the prediction for {path_in_url(task.url)}: {error}") from None
        if review is None:
            self.tasks["skipped" if task.annotations else "not annotated"] += 1
        elif review.lacks_prediction:
            if not self.tasks[_LACKING]:
                warn(f"tasks that were {_LACKING} are left out. {SNAPSHOT_REMEDY}")
            self.tasks[_LACKING] += 1
        elif review.proposed is None:
            self.tasks["annotated without a prediction"] += 1
        else:
            self.tasks["reviewed"] += 1
            self._compare(review.proposed.regions, review.annotated.regions)

    @property
    def overall(self) -> Counter[str]:
        return sum(self.by_label.values(), Counter())

    def shift_summary_s(self) -> dict[str, dict[str, float]]:
        """For onsets and offsets, the median and the largest distance moved."""
        return {
            edge: {"median": round(statistics.median(shifts), 6), "largest": round(max(shifts), 6)}
            for edge, shifts in zip(("onset", "offset"), zip(*self.shifts_s, strict=True), strict=False)
        }

    def _compare(self, proposed: Sequence[Region], annotated: Sequence[Region]) -> None:
        """By id, and never by `origin`, which changes when a region is merely selected."""
        has_ids = all(region.id is not None for region in proposed)
        left = defaultdict(list)
        for region in annotated:
            left[region.id if has_ids else _times(region)].append(region)
        for region in proposed:
            same = left[region.id if has_ids else _times(region)]
            same.sort(key=lambda other: _labels(other) == _labels(region))
            self.by_label[_labels(region)][self._action(region, same.pop()) if same else "deleted"] += 1
        for regions in left.values():
            for region in regions:
                self.by_label[_labels(region)]["added"] += 1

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

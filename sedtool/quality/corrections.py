"""What annotators did with the regions that were proposed to them."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sedtool.formats.readers.studio_export import Region, Task

ACTIONS = ("kept", "moved", "relabelled", "deleted", "added")
_UNMOVED_S = 0.001


@dataclass
class Corrections:
    """A region counts once, under the label that was proposed. One that is relabelled is not also moved."""

    tasks: Counter[str] = field(default_factory=Counter)
    by_label: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    relabellings: Counter[tuple[str, str]] = field(default_factory=Counter)
    shifts_s: list[tuple[float, float]] = field(default_factory=list)  # of moved regions' onsets and offsets

    def add(self, task: Task) -> None:
        if task.annotated is None:
            self.tasks["skipped" if task.skipped else "not annotated"] += 1
        elif task.proposed is None:
            self.tasks["annotated without a prediction"] += 1
        else:
            self.tasks["reviewed"] += 1
            self._compare(task.proposed, task.annotated)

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
        old, new = before.events[0], after.events[0]
        shifts_s = abs(new.onset_s - old.onset_s), abs(new.offset_s - old.offset_s)
        if max(shifts_s) <= _UNMOVED_S:
            return "kept"
        self.shifts_s.append(shifts_s)
        return "moved"


def _labels(region: Region) -> str:
    return " + ".join(sorted(event.label for event in region.events))


def _times(region: Region) -> str:
    return f"{region.events[0].onset_s:.3f}-{region.events[0].offset_s:.3f}"

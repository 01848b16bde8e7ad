"""Choosing each label's threshold from reference labels, and estimating the gain on recordings held out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.annotations import Annotations
from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule, MapRow
from sedtool.models.spec import EventDefaults
from sedtool.quality.levels import IOU
from sedtool.quality.metrics import Tally
from sedtool.records import Scores

FEWEST_RECORDINGS = 5  # with a label, for it to get a threshold of its own
FOLDS = 5

# Evenly spaced in log odds, and short enough to read in a spreadsheet.
CANDIDATES = [float(f"{score:.2g}") for score in 1 / (1 + np.exp(-np.linspace(-6, 3, 28)))]
_PLACES = np.arange(len(CANDIDATES))
_BLUR_PLACES = 2.0
# Penalties on the squared distance, in candidates, from the threshold that is best for all labels together
# and from the one in use. The second only settles near ties, as when no threshold gives a false alarm.
_PULL_TO_SHARED = 0.002
_PULL_TO_USUAL = 0.0001

_Counts: TypeAlias = NDArray[np.float64]  # the last axis holds hits, predicted and reference


@dataclass(frozen=True)
class TunedLabel:
    label: str
    recordings: int
    threshold: float
    is_own: bool  # or else the shared one
    f1_before: float
    f1_after: float


@dataclass(frozen=True)
class Tuned:
    """Each F1 after is cross-validated: no recording is scored with thresholds that it helped to choose."""

    labels: list[TunedLabel]
    rows: list[MapRow]
    f1_before: float
    f1_after: float


class Tuner:
    """Keeps only counts for each fold, label and candidate threshold, so memory does not grow."""

    def __init__(
        self,
        rule: EventRule,
        model_labels: tuple[str, ...],
        defaults: EventDefaults,
        level: str,
        iou: float = IOU,
    ) -> None:
        self._level, self._iou = level, iou
        # Edges cannot change which labels a recording has, unless short events are dropped.
        finder = partial(EventFinder, exact_times=level != "label" or rule.min_duration_s > 0)
        rule = replace(rule, collapse=False, max_labels=None)
        before = finder(rule, model_labels, defaults)
        self._labels = before.labels
        self._rows = [MapRow(model_labels[source.column], source.label) for source in before.sources]
        bare = replace(rule, labels=(), exclude=(), label_map=tuple(self._rows))
        self._finders = [
            *(finder(replace(bare, threshold=x), model_labels, defaults) for x in CANDIDATES),
            before,
        ]
        self._counts: _Counts = np.zeros((FOLDS, len(self._labels), len(self._finders), 3))
        self._examples: _Counts = np.zeros((FOLDS, len(self._labels)))
        self._numbers = {label: number for number, label in enumerate(self._labels)}
        self._added = 0
        usual = np.median([source.threshold for source in before.sources])
        self._usual = int(np.abs(np.subtract(CANDIDATES, usual)).argmin())

    def add(self, scores: Scores, reference: Annotations) -> None:
        fold, self._added = self._added % FOLDS, self._added + 1
        shown = reference.labels if self._level == "label" else {event.label for event in reference.events}
        self._examples[fold, [self._numbers[label] for label in shown]] += 1
        for place, find_events in enumerate(self._finders):
            (tally := Tally(iou=self._iou, levels=[self._level])).add(reference, find_events(scores))
            for label, levels in tally.by_label.items():
                counts = levels[self._level]
                self._counts[fold, self._numbers[label], place] += (
                    counts.hits,
                    counts.predicted,
                    counts.reference,
                )

    def result(self) -> Tuned:
        counts, before = self._counts[:, :, :-1], self._counts[:, :, -1].sum(axis=0)
        total, examples, numbers = (
            counts.sum(axis=0),
            self._examples.sum(axis=0),
            np.arange(len(self._labels)),
        )
        after = np.sum(
            [
                fold[numbers, _choose(total - fold, examples - held_out, self._usual)]
                for fold, held_out in zip(counts, self._examples, strict=True)
            ],
            axis=0,
        )
        thresholds = dict(
            zip(
                self._labels,
                (CANDIDATES[p] for p in _choose(total, examples, self._usual)),
                strict=True,
            )
        )
        labels = [
            TunedLabel(label, int(count), thresholds[label], count >= FEWEST_RECORDINGS, f1_before, f1_after)
            for label, count, f1_before, f1_after in zip(
                self._labels, examples.tolist(), f1_of(before).tolist(), f1_of(after).tolist(), strict=True
            )
        ]
        rows = [replace(row, threshold=thresholds[row.project_label]) for row in self._rows]
        return Tuned(labels, rows, float(f1_of(before.sum(axis=0))), float(f1_of(after.sum(axis=0))))


def _choose(counts: _Counts, examples: _Counts, usual: int) -> NDArray[np.intp]:
    """From labels x candidates, each label's candidate, for the best F1 over all labels together."""
    counts = blurred(counts)
    overall = f1_of(counts.sum(axis=0))
    shared = int((overall - _PULL_TO_USUAL * (_PLACES - usual) ** 2).argmax())
    # What a label adds to the overall F1: each hit counts twice, and each prediction costs that F1.
    gains = 2 * counts[..., 0] - overall[shared] * counts[..., 1]
    gains = gains / counts[..., 2].clip(1) - _PULL_TO_SHARED * (_PLACES - shared) ** 2
    return np.where(examples >= FEWEST_RECORDINGS, gains.argmax(axis=1), shared)


def blurred(counts: _Counts) -> _Counts:
    """Over nearby candidates, which favours the middle of a good range over a chance peak."""
    blur = np.exp(-0.5 * ((_PLACES[:, None] - _PLACES) / _BLUR_PLACES) ** 2)
    return np.asarray(blur / blur.sum(axis=1, keepdims=True) @ counts)


def f1_of(counts: _Counts) -> _Counts:
    return np.asarray(2 * counts[..., 0] / (counts[..., 1] + counts[..., 2]).clip(1e-9))

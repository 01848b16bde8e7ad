"""`train`, for the command line and for Python. A run with nothing new does not import torch."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from sedtool.errors import SedtoolError
from sedtool.learning.lessons import Teaching, gather_lessons, untrained_labels
from sedtool.learning.summary import needing_examples, overall
from sedtool.messages import warn
from sedtool.models.card import SUFFIX, Card, Figures, TrainedLabel, read_card
from sedtool.models.catalogue import MODELS
from sedtool.models.settings import ModelSettings
from sedtool.models.weights import identify, obtain, usual_places
from sedtool.records import Failure, Recording
from sedtool.store.identity import digest
from sedtool.store.outputs import Outputs, check_suffix
from sedtool.versions import SCORES_REVISION, TRAINING_REVISION
from sedtool.wording import quoted_few

_HEAD_BYTES = 4096  # of a report, which names its model's inputs there


@dataclass(frozen=True)
class Training:
    path: Path
    labels: tuple[TrainedLabel, ...]
    is_new: bool  # or else the file was up to date, and was kept

    @property
    def overall(self) -> Figures | None:
        return overall(self.labels)

    @property
    def needing_examples(self) -> list[str]:
        return needing_examples(self.labels)


def train(
    recordings: Sequence[Recording],
    teaching: Teaching,
    model: ModelSettings,
    output: Path,
    report: Path | None,
    outputs: Outputs,
    on_failure: Callable[[Failure], object],
) -> Training:
    if card := model.spec.card:
        raise SedtoolError(
            f"{model.model} is itself trained; give --model {card.base} and all the annotations, old and new"
        )
    check_suffix(output, (SUFFIX,))
    if report:
        check_suffix(report, (".html", ".htm"))
    weights = identify(model.spec, model.checkpoint)
    outputs.protect([*usual_places(model.spec.weights), *filter(None, [weights.path])])
    outputs.protect(recording.path for recording in recordings)
    lessons = gather_lessons(recordings, teaching, outputs, on_failure)
    outputs.refuse_inputs(filter(None, [output, report]))
    labels = untrained_labels(lessons, model.spec, teaching.label_map)
    _warn_of_lone_examples(labels)
    options = model.spec.name, weights.sha256, model.channel, teaching.seed, teaching.augment
    starts = [(label.name, label.starts_from, label.rule.threshold) for label in labels]
    inputs = digest(TRAINING_REVISION, SCORES_REVISION, options, starts, [one.identity for one in lessons])
    kept = _card_for(inputs, output)
    if kept and (not report or _reports_on(inputs, report)):
        return Training(output, kept.labels, is_new=False)
    with ExitStack() as files:  # opened first, so that a place that cannot be written costs no training
        page = files.enter_context(outputs.named(report)) if report else None
        file = None if kept else files.enter_context(outputs.named(output))
        path = obtain(model.spec, weights)
        from sedtool.learning.steps import run_steps

        card = run_steps(lessons, labels, model, path, teaching, inputs, file, page, on_failure)
    return Training(output, (kept or card).labels, is_new=not kept)


def _warn_of_lone_examples(labels: Sequence[TrainedLabel]) -> None:
    if lone := [label.name for label in labels if label.examples == 1]:
        warn(f"only one example of {quoted_few(lone)}; add ten or more of each, from several recordings")
    if confined := [label.name for label in labels if label.recordings == 1 < label.examples]:
        warn(f"only one recording has {quoted_few(confined)}; add examples from three or more others")


def _card_for(inputs: str, path: Path) -> Card | None:
    with suppress(SedtoolError):
        if path.is_file() and (card := read_card(path, MODELS)).inputs == inputs:
            return card
    return None


def _reports_on(inputs: str, report: Path) -> bool:
    if not report.is_file():
        return False
    with report.open("rb") as file:
        return inputs.encode() in file.read(_HEAD_BYTES)

"""What there is to learn: which recordings were annotated, with which labels. No audio is decoded here."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from sedtool.annotations import Annotations, Checked
from sedtool.audio.find import find_recordings
from sedtool.errors import SedtoolError
from sedtool.events.names import fold, nearest_labels
from sedtool.events.rule import EventRule, MapRow
from sedtool.events.vocabulary import choose_sources
from sedtool.failures import attempt
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.matching import match_recordings
from sedtool.formats.readers.references import by_recording, read_references, respell, table_files
from sedtool.learning.augment import Augment
from sedtool.learning.clips import holds_clips, labelled_by_folder
from sedtool.messages import note, warn
from sedtool.models.card import TrainedLabel
from sedtool.models.spec import LearnedRule, ModelSpec
from sedtool.records import Failure, Recording
from sedtool.store.identity import digest
from sedtool.store.notes import remembered_sha256
from sedtool.store.outputs import Outputs
from sedtool.wording import plural, quoted_few

if TYPE_CHECKING:
    from sedtool.studio.remote import RemoteProject

MOST_LABELS = 100
ADD_ABSENCE = "add annotated recordings without them, or clips in a folder named background"


@dataclass(frozen=True)
class Teaching:
    """Where the annotations are, and which of their labels to learn."""

    references: tuple[Path, ...] = ()  # none: the recordings are clips, in a folder for each label
    columns: Columns = field(default_factory=Columns)
    default_label: str | None = None
    labels: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    label_map: tuple[MapRow, ...] = ()  # which of the base's labels each starts from
    checked: Checked = "all"
    seed: int = 0
    project: "RemoteProject | None" = None  # whose annotations count beside the references
    augment: Augment = "none"

    def __post_init__(self) -> None:
        for name, choices in (("checked", get_args(Checked)), ("augment", get_args(Augment))):
            if getattr(self, name) not in choices:
                raise SedtoolError(f"{name} is {getattr(self, name)!r}; choose from {', '.join(choices)}")
        if self.seed < 0:
            raise SedtoolError(f"seed is {self.seed}; give 0 or more")


class Lesson(NamedTuple):
    recording: Recording
    sha256: str
    truth: Annotations

    @property
    def identity(self) -> str:
        """The same for the same audio and labels, whatever they are called and in whichever order."""
        truth = self.truth
        kinds = truth.events, truth.unsure, truth.hidden, *filter(None, [truth.tag_spans])
        spans = [sorted((e.label, float(e.onset_s), float(e.offset_s)) for e in events) for events in kinds]
        return digest(self.sha256, spans, sorted(truth.tags), truth.checked_s)


def gather_lessons(
    recordings: Sequence[Recording],
    teaching: Teaching,
    outputs: Outputs,
    on_failure: Callable[[Failure], object],
) -> list[Lesson]:
    """In an order that renaming does not change."""
    annotated = _annotated(recordings, teaching, outputs, on_failure)
    truths = respell(annotated.values(), ())
    truths = [truth.checked_between() for truth in truths] if teaching.checked == "between" else truths
    kept = _chosen_labels(sorted({label for truth in truths for label in truth.labels}), teaching)
    lessons = []
    for recording, truth in zip(annotated, truths, strict=True):
        if isinstance(sha256 := attempt(recording, partial(remembered_sha256, recording.path)), Failure):
            on_failure(sha256)
        else:
            lessons.append(Lesson(recording, sha256, truth.relabelled(kept.get)))
    if lessons and all(len(one.truth.tags) == len(kept) and not one.truth.events for one in lessons):
        raise SedtoolError(
            f"there is nothing to learn: every recording has {quoted_few(sorted(kept))}; "
            f"give --reference, or {ADD_ABSENCE}"
        )
    return sorted(lessons, key=lambda lesson: lesson.identity)


def untrained_labels(
    lessons: Sequence[Lesson], base: ModelSpec, label_map: tuple[MapRow, ...]
) -> list[TrainedLabel]:
    """Each with the base's labels for it: those that the map gives it, or else the one of the same name."""
    examples = Counter(event.label for lesson in lessons for event in lesson.truth.events)
    timed, recordings = set(examples), Counter[str]()
    for lesson in lessons:
        recordings.update(lesson.truth.labels)
        examples.update(lesson.truth.labels - {event.label for event in lesson.truth.events})
    mapped = choose_sources(EventRule(label_map=label_map), base.labels, base.events)
    named = choose_sources(EventRule(), base.labels, base.events)
    labels = []
    for name in sorted(recordings):
        sources = [s for s in mapped if fold(s.label) == fold(name)] or [
            s for s in named if fold(s.label) == fold(name)
        ]
        starts_from = tuple(sorted({base.labels[source.column] for source in sources}))
        threshold = min((source.threshold for source in sources), default=base.events.threshold)
        rule = LearnedRule(threshold, base_labels=starts_from)
        labels.append(TrainedLabel(name, starts_from, rule, examples[name], recordings[name], name in timed))
    return labels


def _annotated(
    recordings: Sequence[Recording],
    teaching: Teaching,
    outputs: Outputs,
    on_failure: Callable[[Failure], object],
) -> dict[Recording, Annotations]:
    if not (teaching.references or teaching.project):
        note("there is no --reference, so each folder's name is the label of its clips")
        return labelled_by_folder(recordings)
    clips: dict[Recording, Annotations] = {}
    found = teaching.project.annotations() if teaching.project else []
    for path in teaching.references:
        if holds_clips(path):
            some, failures = find_recordings([path])
            for failure in failures:
                on_failure(failure)
            outputs.protect(clip.path for clip in some)
            clips |= labelled_by_folder(some)
        else:
            outputs.protect([path, *table_files(path)])
            found += read_references(path, teaching.columns, teaching.default_label)
    teaching.columns.refuse_unused()
    clip_paths = {clip.path for clip in clips}
    recordings = [recording for recording in recordings if recording.path not in clip_paths]
    references = by_recording(found, "--reference")
    matched = match_recordings(references, recordings, expects_all=False) if references else {}
    if unmatched := [recording.name for recording in recordings if recording not in matched]:
        (note if teaching.project else warn)(  # a project has open tasks every night
            f"left out {plural(len(unmatched), 'recording')} with no annotation: {quoted_few(unmatched)}. "
            "To learn from one, annotate it; if it holds no event, submit it empty or list it with no label"
        )
    if missing := len(references) - len(matched):
        names = {truth.recording for truth in matched.values()}
        few = quoted_few(one.recording for one in references if one.recording not in names)
        warn(f"no audio for {plural(missing, 'annotated recording')}: {few}. Add their folder to the paths")
    return matched | clips


def _chosen_labels(found: list[str], teaching: Teaching) -> dict[str, str]:
    if not found:
        raise SedtoolError("there is nothing to learn: none of these recordings is annotated with a label")
    spellings = {fold(label): label for label in found}
    for typed in (*teaching.labels, *teaching.exclude):
        if fold(typed) not in spellings:
            nearest = " or ".join(map(repr, nearest_labels(typed, found)))
            raise SedtoolError(f"the annotations have no label {typed!r}; the nearest is {nearest}")
    kept = set(map(fold, teaching.labels or found)) - set(map(fold, teaching.exclude))
    if not kept:
        raise SedtoolError("there is nothing to learn: --label and --exclude leave none of the labels")
    if len(kept) > MOST_LABELS:
        raise SedtoolError(
            f"the annotations have {len(kept):,} labels, and a model learns {MOST_LABELS} at most; choose "
            "with --label or --exclude, or check that the label column is the right one"
        )
    return {spellings[name]: spellings[name] for name in kept}

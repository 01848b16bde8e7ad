"""From what is wanted and what the project holds to the changes that are needed. All of it is pure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from sedtool.formats.audio_urls import link_key
from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import Prediction
from sedtool.formats.label_studio.tasks import (
    COLUMNS,
    FOLDER,
    HITS_ONLY,
    LEFT_OUT,
    OUTDATED,
    PUSH_KEY,
    REPEATS,
    SOURCE,
    STALE,
    Task,
    without,
)
from sedtool.formats.text import encode
from sedtool.records import Failure
from sedtool.studio.identity import TaskIndex, Wanted, has_other_audio, place_of
from sedtool.studio.layout import Layout
from sedtool.studio.matching import Evidence, displaced_tasks, has_same_name, link_conflict, match_tasks
from sedtool.studio.triage import with_columns
from sedtool.wording import clock_text

_OWN_KEYS = (COLUMNS, PUSH_KEY, SOURCE, OUTDATED, LEFT_OUT, STALE)
_HIDING_KEYS = (REPEATS, HITS_ONLY)  # what the prediction does not show
_PLACE_KEYS = ("recording", FOLDER, SOURCE)


class Change(NamedTuple):
    action: Literal["add", "update", "relink", "stale", "copy", "remove", "withdraw"]
    task: Task  # with the link and meta that it is to have. An empty link is that of an upload yet to be made
    wanted: Wanted | None = None
    prediction: Prediction | None = None  # to copy or withdraw

    @property
    def name(self) -> str:
        task = (self.wanted or self).task
        return f"{task.name} at {clock_text(task.span[0])}" if task.span else task.name

    @property
    def awaits_model(self) -> bool:
        return self.action in ("add", "update") and bool(self.wanted and self.wanted.awaits_model)


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    matches: list[tuple[Wanted, Task]] = field(default_factory=list)
    linked: list[Wanted] = field(default_factory=list)  # whose links must play
    skipped: dict[object, str] = field(default_factory=dict)  # why, by the place of each that needs no change
    failures: list[Failure] = field(default_factory=list)


def plan_tasks(wanted: Sequence[Wanted], index: TaskIndex, evidence: Evidence, layout: Layout) -> Plan:
    plan, usable = Plan(), []
    for one in wanted:
        if conflict := link_conflict(one, index, evidence):
            plan.failures.append(Failure(one.recording, conflict))
        else:
            usable.append(one)
    found = match_tasks(usable, index, evidence)
    matched = {task.id for task in found if task}
    for one, task in zip(usable, found, strict=True):
        is_left_out = one.is_left_out and not task
        changes = [
            Change("stale", replace(old, meta=old.meta | {STALE: True}), one)
            for old in displaced_tasks(one, index)
            if not (old.is_stale or old.id in matched) and evidence.taken.get(old.id, one.place) == one.place
        ]
        changes += () if is_left_out else _changes(one, task, layout)
        plan.changes += changes
        plan.matches += [(one, task)] if task else []
        if task and task.id < 0:
            plan.skipped[one.place] = "deleted in Label Studio (--restore sends them again)"
        elif is_left_out:
            plan.skipped[one.place] = "left out with no events"
        elif not changes:
            plan.skipped[one.place] = "finished" if task and task.is_labeled else "up to date"
        if not (one.upload or is_left_out or (task and (task.id < 0 or task.upload_name))):
            plan.linked.append(one)
    return plan


def has_own(task: Task, version: str) -> bool:
    """Whether the prediction that annotators get for this version is that version's, on this audio."""
    prediction = task.newest(version)
    return bool(prediction and is_recent(prediction, task) and not prediction.copied_from)


def is_recent(prediction: Prediction, task: Task) -> bool:
    return prediction.id is None or bool(prediction.id > task.meta.get(OUTDATED, 0))


def is_outdated(task: Task, wanted: Wanted, layout: Layout) -> bool:
    return has_other_audio(task, wanted.task) or any(map(layout.takes, task.meta.get(LEFT_OUT, ())))


def hides_otherwise(task: Task, wanted: Wanted) -> bool:
    """Than its meta says. Work began from the earlier prediction, and a first 0 is not worth a request."""
    is_open = wanted.result is not None and not task.is_worked_on
    return is_open and any((task.meta.get(k) or 0) != (wanted.task.meta.get(k) or 0) for k in _HIDING_KEYS)


def _changes(wanted: Wanted, task: Task | None, layout: Layout) -> Iterator[Change]:
    url = "" if wanted.upload else wanted.task.url
    if task is None:
        meta = _meta(wanted, layout) | {PUSH_KEY: wanted.push_key}
        yield Change(
            "add", with_columns(Task(url, meta, other_data=wanted.task.other_data), wanted, layout), wanted
        )
        return
    if task.id < 0:
        return
    if _is_elsewhere(task, wanted):
        place = {name: value for name, value in _meta(wanted, layout).items() if name in _PLACE_KEYS}
        place |= {PUSH_KEY: wanted.push_key} if PUSH_KEY in task.meta else {}
        meta = without(task.meta, STALE, FOLDER, SOURCE) | place
        task = replace(task, url=task.url if task.upload_name or task.is_piece else url, meta=meta)
        task = with_columns(task, wanted, layout, with_findings=False) if COLUMNS in meta else task
        yield Change("relink", task, wanted)
    if task.is_labeled:
        return
    outdated = is_outdated(task, wanted, layout)
    if wanted.prediction and (outdated or not has_own(task, wanted.prediction.version)):
        still_out = [label for label in task.meta.get(LEFT_OUT, ()) if not layout.takes(label)]
        # Its place stays as noted, or naming another folder would cost a request for each task.
        kept = _PLACE_KEYS if task.sha256 and not has_other_audio(task, wanted.task) else ()
        meta = without(task.meta, LEFT_OUT, STALE) | without(
            _meta(wanted, layout, still_out), *_HIDING_KEYS, *kept
        )
        if hides_otherwise(task, wanted):
            meta |= {
                key: wanted.task.meta.get(key)
                for key in _HIDING_KEYS
                if key in task.meta or key in wanted.task.meta
            }
        if outdated:
            meta[OUTDATED] = max((prediction.id or 0 for prediction in task.predictions), default=0)
        yield Change("update", with_columns(replace(task, meta=meta), wanted, layout), wanted)


def _is_elsewhere(task: Task, wanted: Wanted) -> bool:
    """Whether the task's recording has moved, or has come back."""
    if task.is_piece:
        return not has_same_name(task, wanted)
    if link_key(task.url) == link_key(wanted.task.url):
        return task.is_stale and not has_other_audio(task, wanted.task)
    if not task.upload_name:
        return True
    return bool(task.sha256) and not has_same_name(task, wanted) and place_of(task) != wanted.push_key


def _meta(wanted: Wanted, layout: Layout, still_out: Iterable[str] = ()) -> Json:
    meta = without(wanted.task.meta, *_OWN_KEYS)
    if wanted.upload:  # no folder is served, and by default this is its whole path
        meta.pop(FOLDER, None)
    if isinstance(name := meta.get("recording"), str):
        meta["recording"] = encode(name).decode()
    if wanted.source:
        meta[SOURCE] = wanted.source
    left_out = {*still_out, *layout.left_out(wanted.result)}
    return meta | ({LEFT_OUT: sorted(left_out)} if left_out else {})

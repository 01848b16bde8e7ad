"""One run's dealings with one project: opening it, then planning and applying each batch of tasks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

from sedtool.audio.cutter import Cutter
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.audio_urls import check_url
from sedtool.formats.label_studio.tasks import FOLDER
from sedtool.records import Failure
from sedtool.studio.apply import Applier
from sedtool.studio.batches import BATCH_TASKS
from sedtool.studio.client import Client
from sedtool.studio.empty import mark_empty
from sedtool.studio.identity import TaskIndex, Wanted
from sedtool.studio.layout import Layout
from sedtool.studio.listing import Listing, chunks
from sedtool.studio.matching import Evidence, displaced_tasks
from sedtool.studio.memory import Memory
from sedtool.studio.pieces import Divider
from sedtool.studio.plan import Change, Plan, hides_otherwise, is_outdated, plan_tasks
from sedtool.studio.serving import Serving
from sedtool.studio.settings import PushSettings
from sedtool.studio.setup import Setup
from sedtool.studio.survey import Surveyor
from sedtool.studio.triage import by_uncertainty
from sedtool.studio.uploads import Uploads

_BATCH_UPLOADS = 20  # what a kill can leave on the server with no task


@dataclass
class Session:
    client: Client
    settings: PushSettings
    on_failure: Callable[[Failure], None]
    on_skipped: Callable[[str, int], None]  # why, and how many
    resources: ExitStack

    def __post_init__(self) -> None:
        self.setup, self.is_open = Setup(self.client, self.settings), False
        self.wanted: dict[object, Wanted] = {}  # by place
        self.done: list[Change] = []  # in a dry run, what would be
        self.evidence = Evidence()
        self.shown_version: str | None = None  # once this run changes it
        self._divider, self._skipped = Divider(self.settings.piece_s), set[object]()

    @property
    def layout(self) -> Layout:
        return self.setup.layout

    def open(self, labels: Sequence[str]) -> None:
        """`labels` are for a new project's config, and may grow from call to call."""
        if self.is_open:
            self.setup.extend(labels)
            return
        self.setup.open(labels, self.resources)
        client, settings, project = self.client, self.settings, self.setup.project
        self.listing = Listing(client, project.id, self.layout.data_key)
        self._memory = Memory(project, self.listing.tasks)
        self._surveyor = Surveyor(client, settings.audio.urls, self._memory.paths)
        self.listing.note_deleted([] if settings.restore else self._memory.deleted)
        self._serving = Serving(client, project.id, settings.audio, settings.dry_run)
        cutter = self.resources.enter_context(closing(Cutter()))
        self._uploads = Uploads(client, project.id, self.listing, self._serving, settings.audio, cutter)
        self._applier = Applier(client, project.id, self.listing, self._uploads)
        self.is_open = True
        if not settings.dry_run:
            self.resources.push(self._close)

    def admit(self, wanted: Iterable[Wanted]) -> list[Wanted]:
        """Without repeats, and without those whose audio nothing could serve."""
        admitted = []
        for one in wanted:
            try:
                if not one.upload:
                    check_url(one.task.url)
                elif not (one.path and one.path.is_file()):
                    raise RecordingError(
                        f"--upload cannot find {one.path or one.task.url} here; check --audio-root"
                    )
                if (earlier := self.wanted.setdefault(one.place, one)) is one:
                    admitted.append(one)
                elif replace(one, recording=earlier.recording) != earlier:
                    raise RecordingError(
                        f"its URL is that of {earlier.recording.path}, which differs; push one"
                    )
            except RecordingError as error:
                self.on_failure(Failure(one.recording, str(error)))
        return admitted

    def send(self, wholes: Sequence[Wanted]) -> list[Wanted]:
        """Returns those that need a model first, to be sent again with its result."""
        wanted = self._tasks_for(wholes)
        plan, index, dry_run = self._plan(wanted), self.listing.index, self.settings.dry_run
        self.wanted |= {one.place: one for one in wanted}
        self.evidence.taken |= {task.id: one.place for one, task in plan.matches}
        for failure in plan.failures:
            self.on_failure(failure)
        skipped = Counter(why for place, why in plan.skipped.items() if place not in self._skipped)
        for why, count in skipped.items():
            self.on_skipped(why, count)
        self._skipped.update(plan.skipped)
        for one in plan.linked:
            if not (one.awaits_model and self.settings.piece_s):  # if it is cut, it needs no link
                self._serving.ensure(one.task.url, one.task.meta.get(FOLDER))
        due = [(c, c.wanted) for c in plan.changes if c.wanted and (dry_run or not c.awaits_model)]
        for some in chunks(due, _BATCH_UPLOADS if any(not c.task.url for c, _ in due) else BATCH_TASKS):
            if not dry_run:
                self._applier.apply(partial(self._still_due, some, index), self.layout)
            for change, one in some:
                if cause := self._uploads.failed.get(one.place):
                    self.on_failure(Failure(one.recording, cause))
                else:
                    self.done.append(change)
        return [c.wanted for c in plan.changes if c.wanted and c.awaits_model and not dry_run]

    def _tasks_for(self, wholes: Sequence[Wanted]) -> list[Wanted]:
        index, wanted = self.listing.index, []
        self.listing.details(task for one in wholes for task in self._divider.replaceable(one, index))
        for whole in wholes:
            try:
                parts = self._divider.divide(whole, index)
            except RecordingError as error:
                self.on_failure(Failure(whole.recording, str(error)))
                continue
            if not parts:
                self.on_skipped("equal to another, whose pieces they share", 1)
            if self.setup.is_by_uncertainty:
                parts = [by_uncertainty(one, self.layout) for one in parts]
            wanted += mark_empty(parts, self.settings.piece_s) if self.settings.skips_empty else parts
        return wanted

    def _plan(self, wanted: Sequence[Wanted]) -> Plan:
        index, evidence, layout = self.listing.index, self.evidence, self.layout
        self._surveyor.survey(wanted, index, evidence)
        plan = plan_tasks(wanted, index, evidence, layout)
        # Details are slow to list, so they are fetched only for the tasks on which the plan turns.
        unclear = [
            task
            for one, task in plan.matches
            if not task.is_labeled
            and (task.needs_details or is_outdated(task, one, layout) or hides_otherwise(task, one))
        ]
        displaced = [task for c in plan.changes if c.wanted for task in displaced_tasks(c.wanted, index)]
        if self.listing.details(unclear + displaced):
            plan = plan_tasks(wanted, index, evidence, layout)
        return plan

    def carry_out(self, plan: Callable[[], Iterable[Change]]) -> None:
        if (changes := list(plan())) and not self.settings.dry_run:
            self._applier.apply(plan, self.layout)
            self.listing.refresh()
        self.done += changes

    def _close(self, _kind: object, fault: BaseException | None, _trace: object) -> None:
        if fault and not isinstance(fault, SedtoolError):  # after Ctrl-C, a batch may still be on its way
            return
        self._memory.save(self.listing.tasks, self.wanted.values())
        self.setup.close(bool(self.listing.tasks))

    def _still_due(self, due: Sequence[tuple[Change, Wanted]], planned_on: TaskIndex) -> list[Change]:
        """A plan holds until the project is listed again."""
        if self.listing.index is planned_on:
            return [change for change, _ in due]
        plan = self._plan(list({one.place: one for _, one in due}.values()))
        return [change for change in plan.changes if not change.awaits_model]

"""One run's dealings with one project: opening it, then planning and applying each batch of tasks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.audio_urls import check_url
from sedtool.formats.label_studio.tasks import FOLDER
from sedtool.messages import note
from sedtool.records import Failure
from sedtool.studio.apply import Applier
from sedtool.studio.batches import BATCH_TASKS
from sedtool.studio.client import Client
from sedtool.studio.config import labeling_config
from sedtool.studio.identity import TaskIndex, Wanted
from sedtool.studio.layout import Layout
from sedtool.studio.listing import Listing, chunks
from sedtool.studio.matching import Evidence, displaced_tasks
from sedtool.studio.memory import Memory
from sedtool.studio.plan import Change, Plan, has_new_count, is_outdated, plan_tasks
from sedtool.studio.project import Project, create_project, find_project, read_project, take_turn
from sedtool.studio.serving import AudioSettings, Serving
from sedtool.studio.survey import Surveyor

_BATCH_UPLOADS = 20  # what a kill can leave on the server with no task


@dataclass(frozen=True)
class PushSettings:
    project: str
    audio: AudioSettings
    tags: bool = False
    restore: bool = False
    dry_run: bool = False


@dataclass
class Session:
    client: Client
    settings: PushSettings
    on_failure: Callable[[Failure], None]
    on_skipped: Callable[[str, int], None]  # why, and how many
    resources: ExitStack

    def __post_init__(self) -> None:
        self.project_id = find_project(self.client, self.settings.project)
        self.is_open, self.is_new = False, self.project_id is None
        self.wanted: dict[object, Wanted] = {}  # by place
        self.done: list[Change] = []  # in a dry run, what would be
        self.evidence = Evidence()
        self.project: Project
        self.layout: Layout
        self.shown_version: str | None = None  # once this run changes it

    def open(self, labels: Sequence[str]) -> None:
        """`labels` are for a new project's config, which grows with each call until someone edits it."""
        client, settings = self.client, self.settings
        if self.is_open and (not self.is_new or all(map(self.layout.takes, labels))):
            return
        config = labeling_config(labels, settings.tags) if self.is_new else ""
        if not settings.dry_run and not self.project_id:
            with take_turn(client, settings.project):
                self.project_id = create_project(client, settings.project, config)
        if not settings.dry_run and not self.is_open:
            self.resources.enter_context(take_turn(client, self.project_id))
        project = read_project(client, self.project_id) if self.project_id else Project(0, config)
        self.is_new &= not project.id or project.config == (self.project.config if self.is_open else config)
        if self.is_new and project.id and self.is_open:
            client.patch(f"projects/{project.id}/", {"label_config": config})
        self.project = replace(project, config=config) if self.is_new else project
        self.layout = Layout(self.project.config, settings.tags)
        if not self.is_open:
            self.listing = Listing(client, project.id, self.layout.data_key)
            self._memory = Memory(project, self.listing.tasks)
            self._surveyor = Surveyor(client, settings.audio.urls, self._memory.paths)
            self.listing.note_deleted([] if settings.restore else self._memory.deleted)
            self._serving = Serving(client, project.id, settings.audio, settings.dry_run)
            self._applier = Applier(client, project.id, self.listing, self._serving.ensure)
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

    def send(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """Returns those that need a model first, to be sent again with its result."""
        plan, index, dry_run = self._plan(wanted), self.listing.index, self.settings.dry_run
        self.wanted |= {one.place: one for one in wanted}
        self.evidence.taken |= {task.id: one.place for one, task in plan.matches}
        for failure in plan.failures:
            self.on_failure(failure)
        for why, count in Counter(plan.skipped).items():
            self.on_skipped(why, count)
        for one in plan.linked:
            self._serving.ensure(one.task.url, one.task.meta.get(FOLDER))
        due = [(c, c.wanted) for c in plan.changes if c.wanted and (dry_run or not c.awaits_model)]
        for some in chunks(due, _BATCH_UPLOADS if self.settings.audio.upload else BATCH_TASKS):
            if not dry_run:
                self._applier.apply(partial(self._still_due, some, index), self.layout)
            for change, one in some:
                if cause := self._applier.failed_uploads.get(one.place):
                    self.on_failure(Failure(one.recording, cause))
                else:
                    self.done.append(change)
        return [c.wanted for c in plan.changes if c.wanted and c.awaits_model and not dry_run]

    def _plan(self, wanted: Sequence[Wanted]) -> Plan:
        index, evidence, layout = self.listing.index, self.evidence, self.layout
        self._surveyor.survey(wanted, index, evidence)
        plan = plan_tasks(wanted, index, evidence, layout)
        # Details are slow to list, so they are fetched only for the tasks on which the plan turns.
        unclear = [
            task
            for one, task in plan.matches
            if task.needs_details or is_outdated(task, one, layout) or has_new_count(task, one)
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
        if self.is_new and self.listing.tasks:
            note(f"created project {self.project_id}, {self.settings.project!r}")
        elif self.is_new:
            with suppress(SedtoolError):  # the fault that left it empty is the one to report
                if not self.client.send("GET", "tasks/", project=self.project_id, page_size=1)["total"]:
                    self.client.send("DELETE", f"projects/{self.project_id}")

    def _still_due(self, due: Sequence[tuple[Change, Wanted]], planned_on: TaskIndex) -> list[Change]:
        """A plan holds until the project is listed again."""
        if self.listing.index is planned_on:
            return [change for change, _ in due]
        plan = self._plan(list({one.place: one for _, one in due}.values()))
        return [change for change in plan.changes if not change.awaits_model]

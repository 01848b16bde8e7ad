"""The project that a push goes to: creating it, its labeling config, and the order of its tasks."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from sedtool.errors import SedtoolError
from sedtool.messages import note
from sedtool.studio.client import Client
from sedtool.studio.config import labeling_config, with_labels
from sedtool.studio.layout import Layout
from sedtool.studio.project import SAMPLING, Project, create_project, find_project, read_project, take_turn
from sedtool.studio.settings import PushSettings
from sedtool.studio.table_view import create_table_view


class Setup:
    """A new project's config follows the run's labels, until the run ends or someone edits it."""

    def __init__(self, client: Client, settings: PushSettings) -> None:
        self._client, self._settings = client, settings
        self.project_id = find_project(client, settings.project)
        self._is_new = self.project_id is None
        self._labels: Sequence[str] = ()
        self.project: Project
        self.layout: Layout
        self.added_labels: list[str] = []  # to a project that was there
        self.new_order: str | None = None

    def open(self, labels: Sequence[str], resources: ExitStack) -> None:
        """`labels` are for a new project."""
        client, settings, self._labels = self._client, self._settings, labels
        config = labeling_config(labels, settings.tags, settings.own_labels) if self._is_new else ""
        if not settings.dry_run:
            if not self.project_id:
                with take_turn(client, settings.project):
                    self.project_id = create_project(client, settings.project, config)
            resources.enter_context(take_turn(client, self.project_id))
        self._take(read_project(client, self.project_id) if self.project_id else Project(0, config))
        self._is_new &= self.project.config == config
        self.added_labels = [label for label in settings.own_labels if not self.layout.takes(label)]
        if self.added_labels:
            self._configure(with_labels(self.project.config, self.layout.labels_control, self.added_labels))

    def extend(self, labels: Sequence[str]) -> None:
        if not all(map(self.layout.takes, labels)):
            self._labels = labels
            self._renew(())

    @property
    def is_by_uncertainty(self) -> bool:
        """Once this run is done."""
        return SAMPLING.get(self._settings.order or "", self.project.sampling) == SAMPLING["uncertain"]

    def finish(self, found_labels: Iterable[str]) -> None:
        self._renew(found_labels)
        if self._is_new and self.project_id:
            with suppress(SedtoolError):  # the server then makes its own
                create_table_view(self._client, self.project_id)
        if (order := self._settings.order) and SAMPLING[order] != self.project.sampling:
            self._change({"sampling": SAMPLING[order]})
            self.new_order = order

    def close(self, has_tasks: bool) -> None:
        """A project that this run made, and could put nothing in, is taken back."""
        if self._is_new and has_tasks:
            note(f"created project {self.project_id}, {self._settings.project!r}")
        elif self._is_new:
            with suppress(SedtoolError):  # the fault that left it empty is the one to report
                if not self._client.send("GET", "tasks/", project=self.project_id, page_size=1)["total"]:
                    self._client.send("DELETE", f"projects/{self.project_id}")

    def _renew(self, first: Iterable[str]) -> None:
        if self._is_new and self.project_id:
            now = read_project(self._client, self.project_id)
            self._is_new = now.config == self.project.config
            self._take(now)
        if self._is_new:
            self._configure(
                labeling_config(self._labels, self._settings.tags, [*self._settings.own_labels, *first])
            )

    def _configure(self, config: str) -> None:
        if config != self.project.config:
            self._change({"label_config": config})
            self._take(replace(self.project, config=config))

    def _change(self, fields: object) -> None:
        if not self._settings.dry_run:
            self._client.patch(f"projects/{self.project_id}/", fields)

    def _take(self, project: Project) -> None:
        self.project, self.layout = project, Layout(project.config, self._settings.tags)

"""One push to one project, from opening it to what annotators see."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from sedtool.errors import RecordingError
from sedtool.messages import note, warn
from sedtool.records import Failure
from sedtool.studio.config import labeling_config
from sedtool.studio.delivery import Delivery, Lack, lacking
from sedtool.studio.layout import Layout
from sedtool.studio.ledger import Ledger
from sedtool.studio.playable import plays
from sedtool.studio.project import create_project, find_project, read_project, turn
from sedtool.studio.reporter import Reporter
from sedtool.studio.server import Server
from sedtool.studio.serving import AudioSettings, Serving, check_url
from sedtool.studio.stream import show_in_stream
from sedtool.studio.tasks import Task, address_key, local_path
from sedtool.studio.twins import remove_twin_predictions, remove_twin_tasks
from sedtool.studio.writes import Writer
from sedtool.wording import first_few, quoted_few

_MOST_READABLE_REGIONS = 500


@dataclass(frozen=True)
class PushSettings:
    project: str
    audio: AudioSettings
    tags: bool = False
    dry_run: bool = False


class Push:
    """Call `open`, then `select` and `send` for any number of batches, then `finish`."""

    def __init__(
        self, server: Server, settings: PushSettings, report: Reporter, resources: ExitStack
    ) -> None:
        self._server, self.settings, self._report, self._resources = server, settings, report, resources
        self.project_id = find_project(server, settings.project)
        self.is_open = self.is_new = False
        self.shown_version = ""
        self.planned: list[tuple[str, str]] = []  # in a dry run: the change, and the recording's name
        self.up_to_date = 0
        self._delivery: Delivery | None = None
        self._seen: dict[str, Task] = {}
        self._left_out: Counter[str] = Counter()
        self._unplayable: list[str] = []
        self._crowded: list[str] = []

    @property
    def done(self) -> Counter[str]:
        return self._delivery.done if self._delivery else Counter(change for change, _ in self.planned)

    def open(self, labels: Sequence[str]) -> None:
        """`labels` are for the config of a new project."""
        server, settings = self._server, self.settings
        self.is_new = self.project_id is None
        self._config = labeling_config(labels, settings.tags) if self.is_new else ""
        if self.is_new and not settings.dry_run:
            with turn(server, settings.project):
                self.project_id = create_project(server, settings.project, self._config)
            note(f"created project {self.project_id}, {settings.project!r}")
        if self.project_id and not settings.dry_run:
            self._resources.enter_context(turn(server, self.project_id))
        project = read_project(server, self.project_id) if self.project_id else None
        if project:
            self.is_new &= project.config.strip() == self._config
            self._config, self.shown_version = project.config, project.shown_version
        self.layout = Layout(self._config, settings.tags)
        self.ledger = Ledger(server, self.project_id, self.layout.data_key)
        if project and not settings.dry_run:
            self._writer = Writer(server, project, self.ledger, self.layout.data_key)
            self._serving = Serving(server, project.id, settings.audio, self._report)
            self._delivery = Delivery(self._writer, self._serving, settings.audio.upload, self._report)
        self.is_open = True

    def widen(self, labels: Sequence[str]) -> None:
        """Only the config of a project that this run created, whose labels show as its tasks arrive."""
        assert self.is_new
        config = labeling_config(labels, self.settings.tags)
        if (
            self._delivery
            and read_project(self._server, self._writer.project.id).config.strip() == self._config
        ):
            self._server.patch(f"{self._writer.project.path}/", {"label_config": config})
        elif self._delivery:  # someone has edited it, so it is theirs now
            return
        self._config, self.layout = config, Layout(config, self.settings.tags)

    def select(self, tasks: Iterable[Task]) -> list[Lack]:
        """Those that the project lacks. It sees to it that the audio of all of them is served."""
        usable = []
        for task in tasks:
            try:
                usable += [task] if self._admit(task) else []
            except RecordingError as error:
                self._report.fail(Failure(task.recording, str(error)))
        lacks = lacking(usable, self.ledger, self.layout)
        self.up_to_date += len(usable) - len(lacks)
        return lacks

    def send(self, lacks: Sequence[Lack]) -> None:
        for task, held in lacks:
            name = str(task.meta.get("recording") or task.url)
            self._left_out.update(self.layout.left_out(task))
            self._crowded += [name] if len(task.regions) > _MOST_READABLE_REGIONS else []
            # Ready tasks go by their suffix, since opening each file would take longer than sending it.
            at_hand = task.path if task.path == task.recording.path else None
            suffixed = local_path(task.url) or task.url.partition("?")[0]
            if not self.settings.audio.upload and not plays(suffixed, at_hand):
                self._unplayable.append(name)
            if not self._delivery:
                self.planned.append(("update" if held else "add", name))
        if self._delivery:
            self._delivery.send(lacks, self.layout)

    def finish(self) -> None:
        self.warn_of_problems()
        if self._delivery:
            self._writer.surely(self._repair)
            found = [(self.ledger.find(task), task.version) for task in self._seen.values()]
            self.ledger.study(held for held, _ in found if held and held.needs_study)
            wanted = {
                held.id: version for held, version in found if held and version and held.has_own(version)
            }
            if wanted:
                show_in_stream(self._writer, self.layout, wanted, self._report)
                self.ledger.refresh()
                remove_twin_predictions(self._writer, set(wanted.values()))

    def _admit(self, task: Task) -> bool:
        """False for a repeat of an earlier task."""
        audio = self.settings.audio
        key = str(task.path) if audio.upload else address_key(task.url)
        if earlier := self._seen.get(key):
            if replace(task, recording=earlier.recording) != earlier:
                raise RecordingError(f"its URL is that of {earlier.recording.path}, which differs; push one")
            return False
        if audio.upload and not (task.path and task.path.is_file()):
            raise RecordingError(f"--upload cannot find {task.path or task.url} here; check --audio-root")
        if not audio.upload and not ((held := self.ledger.find(task)) and held.is_upload):
            check_url(task.url)
            if self._delivery:
                self._serving.ensure(task.url)
        self._seen[key] = task
        return True

    def _repair(self) -> None:
        if remaining := remove_twin_tasks(self._writer):
            warn(
                f"{remaining:,} of the project's tasks repeat another's audio, as after a second import or a "
                "storage sync; the oldest of each gets the predictions"
            )

    def warn_of_problems(self) -> None:
        """Of what was noticed while sending, once."""
        if self._left_out:
            counted = first_few((f"{label!r} ({n:,})" for label, n in self._left_out.most_common()), 20)
            warn(
                f"left out labels that the project lacks, with their numbers of recordings: {counted}. "
                "Add them to its config, or map them with --labels FILE"
            )
        if self._unplayable:
            warn(f"browsers cannot play {quoted_few(self._unplayable)}; --upload converts such files")
        if self._crowded:
            warn(
                f"over {_MOST_READABLE_REGIONS} regions are hard to read in {quoted_few(self._crowded)}; "
                "try --merge-gap or --min-duration"
            )
        self._left_out, self._unplayable, self._crowded = Counter(), [], []

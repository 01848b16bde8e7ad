"""sedtool push"""

import gc
import sys
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from sedtool.cli.options.cluster import ClusterOption, open_pipeline
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions, Inputs
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.server import ServerOptions
from sedtool.cli.options.url import TagsOption, UrlOptions
from sedtool.cli.output import print_result
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule
from sedtool.formats.text import one_line
from sedtool.messages import note, warn
from sedtool.models.settings import ModelSettings
from sedtool.wording import plural

if TYPE_CHECKING:
    from sedtool.studio.push import Outcome

_OBJECTS_PER_COLLECTION = 50_000
_SENT = {"add": "{}", "update": "a new prediction for {}", "relink": "a new link for {}"}


def push(
    inputs: InputOptions,
    *,
    project: Annotated[str, Option(metavar="ID|TITLE", help="A title that is new creates the project.")],
    server: ServerOptions,
    model: ModelOptions,
    rule: EventOptions,
    tags: TagsOption = False,
    urls: UrlOptions,
    server_root: Annotated[
        str | None, Option(metavar="DIR", help="The audio root's path on the server, as inside a container.")
    ] = None,
    serve: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Also let the server open this folder, if tasks link into it."),
    ] = None,
    upload: Annotated[bool, Option("--upload", help="Copy the audio to the server.")] = False,
    no_audio_check: Annotated[
        bool, Option("--no-audio-check", help="Send tasks even if their audio does not load from here.")
    ] = False,
    restore: Annotated[bool, Option("--restore", help="Also send tasks that someone deleted.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be done, and change nothing.")
    ] = False,
    cluster: ClusterOption = None,
    report: ReportOptions,
) -> None:
    """Send pre-labelled tasks to Label Studio, each exactly once.

    PATH is recordings, in which it detects what the project lacks, or else tasks in .json files or on
    stdin (-). The token comes from LABEL_STUDIO_API_KEY.

    \b
    Example:
      sedtool push recordings/ --project "Street sounds"
      sedtool detect recordings/ | sedtool push - --project 7
    """
    from sedtool.studio import push as job
    from sedtool.studio.client import Client
    from sedtool.studio.config import config_labels
    from sedtool.studio.serving import AudioSettings
    from sedtool.studio.session import PushSettings
    from sedtool.studio.sources import Recordings, TaskFiles

    if upload and urls.url_prefix is not None:
        raise SedtoolError("give either --upload or --url-prefix")
    audio = AudioSettings(urls, server_root, serve or (), upload, not no_audio_check)
    settings = PushSettings(project.strip(), audio, tags, restore, dry_run)
    with ExitStack() as resources:
        source: Recordings | TaskFiles = TaskFiles(inputs.paths)
        if not _are_tasks(inputs):
            pipeline = resources.enter_context(
                open_pipeline(model, rule.for_tasks(model.spec.events), cluster)
            )
            detect = partial(report.detections, pipeline.run)
            source = Recordings(inputs.recordings(report), pipeline, config_labels(rule, model.spec), detect)
        elif inputs.shard != Inputs.shard:
            raise SedtoolError("these tasks are made already; give --shard to detect")
        elif rule != EventRule() or urls.url_prefix is not None:
            raise SedtoolError("these tasks are made already; give event options and --url-prefix to detect")
        elif model != ModelSettings() or cluster:
            warn("these tasks are made already, so the model options change nothing")
        if isinstance(source, TaskFiles):  # its many records hold no cycles, and no decoder runs that does
            resources.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_PER_COLLECTION)
        client = resources.enter_context(closing(Client(server.url, server.token, server.timeout_s)))
        outcome = job.push(source, client, settings, report.fail, report.count)
    summary = _summary(outcome, server.url, settings.project, dry_run)
    if outcome.error:
        print(f"error: {outcome.error}", file=sys.stderr)
        note(summary)
        raise Exit(1)
    if dry_run:
        for change in outcome.changes:
            print_result(f"{change.action}\t{one_line(change.name)}")
        # Sending a prediction implies that annotators get its version.
        if outcome.shown_version and not any(
            change.action in ("add", "update") for change in outcome.changes
        ):
            print_result(f"show\t{one_line(outcome.shown_version)}")
    report.done = len(outcome.changes)
    report.finish(summary)


def _are_tasks(inputs: Inputs) -> bool:
    from sedtool.studio.task_files import is_task_file

    kinds = {*map(is_task_file, inputs.paths), *([False] if inputs.files_from else [])}
    if len(kinds) > 1:
        raise SedtoolError("give either recordings or tasks, and push the others in a run of their own")
    return True in kinds


def _summary(outcome: "Outcome", url: str, title: str, dry_run: bool) -> str:
    counts = Counter[str](change.action for change in outcome.changes)
    place = f"{url}/projects/{outcome.project_id}" if outcome.project_id else f"a new project, {title!r}"
    if parts := [text.format(plural(counts[kind], "task")) for kind, text in _SENT.items() if counts[kind]]:
        return f"{'would send' if dry_run else 'sent'} {' and '.join(parts)} to {place}"
    if counts or outcome.shown_version:
        return f"{'would change' if dry_run else 'changed'} {place}, with nothing to send"
    return "nothing new"

"""sedtool push"""

import os
import sys
from contextlib import ExitStack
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
    from sedtool.studio.push import Push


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
    upload: Annotated[bool, Option("--upload", help="Copy the audio to the server.")] = False,
    no_audio_check: Annotated[
        bool, Option("--no-audio-check", help="Send tasks even if their audio does not load from here.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be sent, and change nothing.")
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
    from sedtool.studio.push import Push, PushSettings
    from sedtool.studio.server import Server
    from sedtool.studio.serving import AudioSettings
    from sedtool.studio.sources import push_recordings, push_tasks, select_recordings
    from sedtool.studio.task_files import read_tasks

    if upload and urls.url_prefix is not None:
        raise SedtoolError("give either --upload or --url-prefix")
    folders = [Path(os.path.abspath(path)) for path in inputs.paths if os.path.isdir(path)]
    audio = AudioSettings(urls.document_root, server_root, folders, upload, not no_audio_check)
    settings = PushSettings(project.strip(), audio, tags, dry_run)
    with ExitStack() as resources:
        pipeline, recordings = None, []
        if not _are_tasks(inputs):
            pipeline = resources.enter_context(open_pipeline(model, rule, cluster))
            recordings = inputs.recordings(report)
        elif inputs.shard != Inputs.shard:
            raise SedtoolError("these tasks are made already; give --shard to detect")
        elif rule != EventRule() or urls.url_prefix is not None:
            raise SedtoolError("these tasks are made already; give event options and --url-prefix to detect")
        elif model != ModelSettings() or cluster:
            warn("these tasks are made already, so the model options change nothing")
        connection = resources.enter_context(Server(server.url, server.token, server.timeout_s))
        run = Push(connection, settings, report, resources)
        try:
            if pipeline:
                needed = select_recordings(run, recordings, urls, pipeline)
                report.count("up to date", run.up_to_date)
                push_recordings(run, needed, partial(report.detections, pipeline.run))
            else:
                push_tasks(run, read_tasks(inputs.paths, report.fail))
                report.count("up to date", run.up_to_date)
            run.finish()
        except SedtoolError as error:
            if dry_run or not run.done.total():
                raise
            run.warn_of_problems()
            print(f"error: {error}", file=sys.stderr)
            note(_summary(run, server.url))
            raise Exit(1) from None
    for change, name in run.planned:
        print_result(f"{change}\t{one_line(name)}")
    report.done = run.done.total()
    report.finish(_summary(run, server.url))


def _are_tasks(inputs: Inputs) -> bool:
    from sedtool.studio.task_files import is_task_file

    kinds = {*map(is_task_file, inputs.paths), *([False] if inputs.files_from else [])}
    if len(kinds) > 1:
        raise SedtoolError("give either recordings or tasks, and push the others in a run of their own")
    return True in kinds


def _summary(run: "Push", url: str) -> str:
    added, updated = plural(run.done["add"], "task"), plural(run.done["update"], "task")
    place = (
        f"{url}/projects/{run.project_id}" if run.project_id else f"a new project, {run.settings.project!r}"
    )
    if not run.done.total():
        return "nothing new"
    parts = [added] * bool(run.done["add"]) + [f"a new prediction for {updated}"] * bool(run.done["update"])
    return f"{'would send' if run.settings.dry_run else 'sent'} {' and '.join(parts)} to {place}"

"""sedtool push"""

import gc
import os
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from sedtool.cli.options.cluster import ClusterOption, open_pipeline
from sedtool.cli.options.delivery import DeliveryOptions
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions, Inputs
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.reference import TableOptions, Tables, refuse_shared_stdin
from sedtool.cli.options.server import ServerOptions
from sedtool.cli.output import print_result
from sedtool.cli.report import Report, ReportOptions
from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule
from sedtool.formats.text import one_line
from sedtool.messages import note, warn
from sedtool.models.settings import ModelSettings
from sedtool.wording import plural

if TYPE_CHECKING:
    from sedtool.studio.push import Outcome
    from sedtool.studio.settings import PushSettings
    from sedtool.studio.sources import Recordings

_OBJECTS_PER_COLLECTION = 50_000
_SENT = {"add": "{}", "update": "a new prediction for {}", "relink": "a new link for {}"}


def push(
    inputs: InputOptions,
    *,
    settings: DeliveryOptions,
    results: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Send the events in this table, or folder of tables, and run no model."),
    ] = None,
    server: ServerOptions,
    model: ModelOptions,
    rule: EventOptions,
    tables: TableOptions,
    cluster: ClusterOption = None,
    report: ReportOptions,
) -> None:
    """Send pre-labelled tasks to Label Studio, each exactly once.

    PATH is recordings, in which it detects what the project lacks, or else tasks in .json files or on
    stdin (-). A table among them counts as --results. The token comes from LABEL_STUDIO_API_KEY.

    \b
    Example:
      sedtool push recordings/ --project "Street sounds" --piece 60
      sedtool push recordings/ --results birdnet/ --project Birds
      sedtool detect recordings/ | sedtool push - --project 7
    """
    from sedtool.studio import push as job
    from sedtool.studio.client import Client
    from sedtool.studio.config import config_labels
    from sedtool.studio.sources import Recordings, TaskFiles

    named_tables = [path for path in inputs.paths if _is_table(path)]
    inputs = replace(inputs, paths=[path for path in inputs.paths if not _is_table(path)])
    with ExitStack() as resources:
        source: Recordings | TaskFiles
        if paths := [*map(Path, named_tables), *filter(None, [results])]:
            _refuse_detection_options(model, rule, cluster)
            source = _from_tables(paths, tables, inputs, settings, report)
        elif _are_tasks(inputs):
            if inputs.shard != Inputs.shard or settings.audio.urls.url_prefix is not None:
                raise SedtoolError("these tasks are made already; give --shard and --url-prefix to detect")
            _refuse_detection_options(model, rule, cluster)
            source = TaskFiles(inputs.paths)
            # Its many records hold no cycles, and no decoder runs that does.
            resources.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_PER_COLLECTION)
        else:
            pipeline = resources.enter_context(
                open_pipeline(model, rule.for_tasks(model.spec.events), cluster)
            )
            labels = pipeline.find_events.labels, config_labels(rule, model.spec)
            detect = partial(report.detections, pipeline.run)
            source = Recordings(inputs.recordings(report), pipeline.model_version, *labels, detect)
        tables.columns.refuse_unused()
        client = resources.enter_context(closing(Client(server)))
        outcome = job.push(source, client, settings, report.fail, report.count)
    summary = _summary(outcome, server.url, settings.project, settings.dry_run)
    if outcome.error:
        print(f"error: {outcome.error}", file=sys.stderr)
        note(summary)
        raise Exit(1)
    if settings.dry_run:
        for label in outcome.added_labels:
            print_result(f"label\t{one_line(label)}")
        for change in outcome.changes:
            print_result(f"{change.action}\t{one_line(change.name)}")
        # Sending a prediction implies that annotators get its version.
        if outcome.shown_version and not any(
            change.action in ("add", "update") for change in outcome.changes
        ):
            print_result(f"show\t{one_line(outcome.shown_version)}")
        if outcome.order:
            print_result(f"order\t{outcome.order}")
    report.done = len(outcome.changes)
    report.finish(summary)


def _is_table(path: str) -> bool:
    from sedtool.formats.readers.references import TABLE_SUFFIXES
    from sedtool.studio.task_files import is_task_file

    return path.lower().endswith(TABLE_SUFFIXES) and not (is_task_file(path) or os.path.isdir(path))


def _refuse_detection_options(model: ModelSettings, rule: EventRule, cluster: str | None) -> None:
    if rule != EventRule():
        raise SedtoolError("these results are made already; give event options to detect")
    if model != ModelSettings() or cluster:
        warn("these results are made already, so the model options change nothing")


def _from_tables(
    paths: list[Path], tables: Tables, inputs: Inputs, settings: "PushSettings", report: Report
) -> "Recordings":
    from sedtool.formats.readers.references import by_recording
    from sedtool.studio.sources import Recordings
    from sedtool.studio.tables import TableResults, recordings_named_in

    refuse_shared_stdin(paths, inputs.files_from)
    found = by_recording(
        [one for path in paths for one in tables.read(path, as_predictions=True)], "--results"
    )
    if inputs.paths or inputs.files_from:
        recordings = inputs.recordings(report)
    else:
        recordings = recordings_named_in(found, [paths[0].parent, settings.audio.urls.document_root, Path()])
    table = TableResults.of(found, recordings, paths[0].stem)
    detect = partial(report.detections, table.run)
    return Recordings(list(table.by_recording), table.version, table.labels, table.labels, detect)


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
    if counts or outcome.shown_version or outcome.order or outcome.added_labels:
        return f"{'would change' if dry_run else 'changed'} {place}, with nothing to send"
    return "nothing new"

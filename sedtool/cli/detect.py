"""sedtool detect"""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.cluster import ClusterOption, open_pipeline
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.url import TagsOption, UrlOptions
from sedtool.cli.output import OutputFile, choose_format, file_or_stdout, format_option, require_room
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.writers.table import TAGGED_TASKS


def detect(
    inputs: InputOptions,
    model: ModelOptions,
    rule: EventOptions,
    *,
    format_name: Annotated[str | None, format_option("label-studio")] = None,
    output: OutputFile = None,
    out_dir: Annotated[
        Path | None,
        Option(metavar="DIR", help="One result for each recording. Skips those that are up to date."),
    ] = None,
    save_scores: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each recording's scores as .npz.")
    ] = None,
    outputs: OutputOptions,
    tags: TagsOption = False,
    urls: UrlOptions,
    cluster: ClusterOption = None,
    report: ReportOptions,
) -> None:
    """Find sound events in recordings.

    \b
    Example:
      sedtool detect recordings/ > tasks.json
      sedtool detect night.wav --label Dog --format csv
    """
    from sedtool.result_files import ResultFiles

    form = choose_format(format_name, output, out_dir, "label-studio")
    if tags and not form.has_urls:
        raise SedtoolError("--tags is for the label-studio format; leave it or --format out")
    form = TAGGED_TASKS if tags else form
    rule = rule.for_tasks(model.spec.events) if form.has_urls else rule
    with open_pipeline(model, rule, cluster, with_scores=bool(save_scores)) as pipeline:
        recordings = inputs.recordings(report, outputs)
        require_room(form, len(recordings), out_dir)
        files = ResultFiles(pipeline, form, urls, outputs, out_dir, save_scores)
        needed = files.plan(recordings)
        report.count("up to date", len(recordings) - len(needed))
        with file_or_stdout(outputs, output) as file:
            detections = report.detections(lambda some: map(files.save, pipeline.run(some)), needed)
            if out_dir:
                for _ in detections:
                    pass
            else:
                form.write(file, detections, urls)
        report.finish(report.detection_summary(f"{model.spec.title} ({pipeline.ran_on})"))

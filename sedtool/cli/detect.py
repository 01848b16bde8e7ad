"""sedtool detect"""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.cli.options.cluster import ClusterOption, open_pipeline
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.url import TagsOption, UrlOptions
from sedtool.cli.output import file_or_stdout, format_of
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.writers.table import FORMATS, TAGGED_TASKS, Format


def detect(
    inputs: InputOptions,
    model: ModelOptions,
    rule: EventOptions,
    *,
    format_name: Annotated[
        str | None,
        Option(
            "--format",
            metavar="NAME",
            help=f"{', '.join(FORMATS)}. Default: the one with -o's suffix, or else label-studio.",
            autocompletion=lambda: list(FORMATS),
        ),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Default: stdout.")] = None,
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

    if output and out_dir:
        raise SedtoolError("give either -o FILE or --out-dir DIR")
    if output and output.suffix.lower() in AUDIO_SUFFIXES:  # as after `-o *.wav`
        raise SedtoolError(f"{output} is named like a recording; choose another output file")
    form = _choose_format(format_name, output, tags)
    rule = rule.for_tasks(model.spec.events) if form.has_urls else rule
    with open_pipeline(model, rule, cluster, with_scores=bool(save_scores)) as pipeline:
        recordings = inputs.recordings(report, outputs)
        if form.holds_one_recording and len(recordings) > 1 and not out_dir:
            raise SedtoolError("this format holds one recording to a file; use --out-dir DIR")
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


def _choose_format(name: str | None, output: Path | None, tags: bool) -> Format:
    if name is None:
        name = format_of(output, {form.suffix: name for name, form in FORMATS.items()}, "label-studio")
    if name.lower() not in FORMATS:
        raise SedtoolError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    if tags and name.lower() != "label-studio":
        raise SedtoolError("--tags is for the label-studio format; leave it or --format out")
    return TAGGED_TASKS if tags else FORMATS[name.lower()]

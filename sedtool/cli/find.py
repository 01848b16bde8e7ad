"""sedtool find"""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.event import OnlyLabels
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import BaseModelOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.reference import TableOptions, refuse_shared_stdin
from sedtool.cli.options.url import UrlOptions
from sedtool.cli.output import OutDir, OutputFile, choose_format, format_option, require_room, results_writer
from sedtool.cli.report import ReportOptions
from sedtool.cli.stderr import end_progress, expect_recordings
from sedtool.wording import plural

_MOST_HITS = 10_000


def find(
    inputs: InputOptions,
    *,
    like: Annotated[
        list[Path],
        Option(
            metavar="PATH",
            help="Examples: a clip, a folder of clips whose name is the label, a folder of such folders, "
            "or a reference whose events they are. Repeatable.",
        ),
    ],
    unlike: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Counter-examples, in the same forms. Repeatable.")
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=1, max=_MOST_HITS, help="How many matches for each label.")
    ] = 50,
    label: OnlyLabels = None,
    format_name: Annotated[str | None, format_option("label-studio")] = None,
    output: OutputFile = None,
    out_dir: OutDir = None,
    model: BaseModelOptions,
    tables: TableOptions,
    urls: UrlOptions,
    outputs: OutputOptions,
    report: ReportOptions,
) -> None:
    """Search recordings for the sounds that are most like a few examples.

    \b
    Example:
      sedtool find recordings/ --like oriole/ --top 50 | sedtool push - --project Orioles
      sedtool find recordings/ --like labels.csv --unlike wind/ --format csv
    """
    from sedtool.learning.search import job
    from sedtool.learning.search.examples import ExampleFiles

    started, form = time.monotonic(), choose_format(format_name, output, out_dir, "label-studio")
    refuse_shared_stdin([*like, *(unlike or ())], inputs.files_from)
    recordings = inputs.recordings(report, outputs)
    require_room(form, len(recordings), out_dir)
    for recording in recordings if form.has_urls else ():
        urls(recording)  # one that can have no link must show before the search
    files = ExampleFiles(like, unlike or (), tuple(label or ()), tables.columns, tables.default_label)
    examples, failed = files.read(recordings, outputs), report.failed
    with results_writer(form, output, out_dir, urls, outputs, report) as write:
        expect_recordings(recordings)
        results = job.find(recordings, examples, model, top, report.fail)
        end_progress()
        report.done = len(recordings) - (report.failed - failed)
        report.stop_if_all_failed()
        write(results)
    hits = plural(sum(len(result.events) for result in results), "hit")
    report.finish(
        f"{hits} in {len(results):,} of {plural(report.done, 'recording')} "
        f"in {time.monotonic() - started:.1f} s with {model.spec.title}"
    )

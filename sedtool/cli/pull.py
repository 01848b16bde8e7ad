"""sedtool pull"""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.server import ServerOptions
from sedtool.cli.options.url import AudioRoot
from sedtool.cli.output import (
    OutDir,
    OutputFile,
    choose_format,
    file_or_stdout,
    format_option,
    results_writer,
)
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers.table import Format
from sedtool.messages import warn
from sedtool.records import Detection
from sedtool.wording import plural, quoted_few


def pull(
    *,
    project: Annotated[str, Option(metavar="ID|TITLE", help="The Label Studio project.")],
    format_name: Annotated[str | None, format_option("csv")] = None,
    output: OutputFile = None,
    out_dir: OutDir = None,
    audio_root: AudioRoot = None,
    server: ServerOptions,
    outputs: OutputOptions,
    report: ReportOptions,
) -> None:
    """Write a project's annotations, under the recordings' own names and times.

    With --format label-studio, or -o FILE.json, it writes the server's export as it is.

    \b
    Example:
      sedtool pull --project Birds -o labels.csv
      sedtool pull --project Birds --format raven --out-dir selections/
    """
    from sedtool.studio import pull as job
    from sedtool.studio.remote import RemoteProject

    form, urls = choose_format(format_name, output, out_dir, "csv"), AudioUrls(audio_root)
    remote = RemoteProject(project.strip(), server)
    if form.has_urls and out_dir:
        raise SedtoolError("the export is one file; give -o FILE, or another --format")
    if form.has_urls:
        with file_or_stdout(outputs, output) as file:
            file.write(remote.export())
        report.finish(f"exported {remote}")
        return
    with results_writer(form, output, out_dir, urls, outputs, report) as write:
        results = job.pull(remote, urls)
        report.done = len(results)
        write(results)
    _warn_of_losses(results, form)
    events = sum(len(result.events) for result in results)
    report.finish(f"{plural(events, 'event')} in {plural(len(results), 'annotated recording')}")


def _warn_of_losses(results: Sequence[Detection], form: Format) -> None:
    if not form.has_checked_spans and (partly := [one.recording.name for one in results if one.checked_s]):
        warn(
            f"only parts of {quoted_few(partly)} were checked, and this format cannot say which. "
            "As a reference, give --project, or pull with --format jsonl"
        )
    if not form.has_untimed_labels and (ticked := [one.recording.name for one in results if one.tags]):
        warn(f"this format cannot hold the labels without times of {quoted_few(ticked)}; csv can")

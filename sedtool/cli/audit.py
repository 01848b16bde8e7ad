"""sedtool audit"""

from collections import Counter
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Annotated, Literal

from typer import Option

from sedtool.cli.options.degradation import Seed
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import NamedOutputOptions
from sedtool.cli.options.reference import ReferenceOptions, TableOptions, labelled_recordings
from sedtool.cli.output import OutputFile, file_or_stdout, format_of
from sedtool.cli.report import ReportOptions
from sedtool.failures import attempt
from sedtool.formats.text import delimited, encode, no_formula, to_json
from sedtool.records import Detection, Failure, Scores
from sedtool.wording import plural


def audit(
    inputs: InputOptions,
    *,
    reference: ReferenceOptions,
    tables: TableOptions,
    runs: Annotated[
        int, Option(metavar="N", min=1, max=50, help="One of each recording as it is, and the rest degraded.")
    ] = 5,
    seed: Seed = 0,
    format_name: Annotated[
        Literal["csv", "json"] | None, Option("--format", help="Default: -o's suffix, or else csv.")
    ] = None,
    output: OutputFile = None,
    model: ModelOptions,
    rule: EventOptions,
    outputs: NamedOutputOptions,
    report: ReportOptions,
) -> None:
    """Rank the labels that the detector never supports, and the sounds that nobody labelled.

    \b
    Example:
      sedtool audit recordings/ --reference export.json -o doubts.csv
    """
    from sedtool.pipeline import Pipeline
    from sedtool.quality.auditing import Auditor, Finding
    from sedtool.quality.reruns import rescore

    form = format_name or format_of(output, {".csv": "csv", ".json": "json", ".txt": "csv"}, "csv")
    truths, rule = labelled_recordings(inputs, reference, tables, model.spec, rule, report, outputs)
    pipeline = Pipeline(model, replace(rule, keep="all"))
    auditor = Auditor(pipeline.find_events)

    def add(detection: Detection, scores: Scores) -> Detection:
        truth = truths[detection.recording].clipped(detection.audio.duration_s)
        degraded = rescore(pipeline.scorer, detection.recording, runs - 1, seed)
        auditor.add(detection.recording.name, truth, [scores, *degraded])
        return detection

    def check(result: Detection | Failure) -> Detection | Failure:
        if isinstance(result, Detection) and result.scores:
            return attempt(result.recording, partial(add, result, result.scores))
        return result

    with pipeline, file_or_stdout(outputs, output) as file:
        for _ in report.detections(lambda some: map(check, pipeline.run(some)), list(truths)):
            pass
        rows = [{"rank": rank} | asdict(finding) for rank, finding in enumerate(auditor.findings(), start=1)]
        if form == "json":
            file.write(encode(to_json(rows) + "\n"))
        else:
            cells = ([no_formula(c) if isinstance(c, str) else c for c in row.values()] for row in rows)
            file.write(encode(delimited([["rank", *(field.name for field in fields(Finding))], *cells])))
    kinds = Counter(row["finding"] for row in rows)
    report.finish(
        f"{kinds['unsupported']:,} of {plural(auditor.labels_given, 'label')} unsupported and "
        f"{plural(kinds['unlabelled'], 'sound')} unlabelled in {plural(report.done, 'recording')}"
    )

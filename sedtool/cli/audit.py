"""sedtool audit"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from sedtool.cli.options.degradation import Seed
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.reference import REFERENCE, TableOptions, labelled_recordings, result_file
from sedtool.cli.report import ReportOptions
from sedtool.errors import RecordingError, cause_of
from sedtool.formats.text import delimited, encode, no_formula, to_json
from sedtool.records import Detection, Failure, Recording
from sedtool.wording import plural

if TYPE_CHECKING:
    from sedtool.scoring import OnProgress


def audit(
    inputs: InputOptions,
    *,
    reference: Annotated[Path, REFERENCE],
    tables: TableOptions,
    runs: Annotated[
        int, Option(metavar="N", min=1, max=50, help="One of each recording as it is, and the rest degraded.")
    ] = 5,
    seed: Seed = 0,
    format_name: Annotated[Literal["csv", "json"], Option("--format", help="How to write.")] = "csv",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Default: stdout.")] = None,
    model: ModelOptions,
    rule: EventOptions,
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

    truths, rule = labelled_recordings(inputs, reference, tables, model.spec, rule, report)
    pipeline = Pipeline(model, replace(rule, keep="all"))
    auditor = Auditor(pipeline.find_events)

    def check(result: Detection | Failure) -> Detection | Failure:
        if isinstance(result, Detection) and result.scores:
            truth = truths[result.recording].clipped(result.audio.duration_s)
            try:
                degraded = rescore(pipeline.scorer, result.recording, runs - 1, seed)
            except (RecordingError, OSError) as error:
                return Failure(result.recording, cause_of(error))
            auditor.add(result.recording.name, truth, [result.scores, *degraded])
        return result

    def run(recordings: Sequence[Recording], _: "OnProgress | None") -> Iterator[Detection | Failure]:
        return map(check, pipeline.run(recordings))

    with pipeline, result_file(output, reference, list(truths)) as file:
        for _ in report.detections(run, list(truths)):
            pass
        rows = [{"rank": rank} | asdict(finding) for rank, finding in enumerate(auditor.findings(), start=1)]
        if format_name == "json":
            file.write(encode(to_json(rows) + "\n"))
        else:
            cells = ([no_formula(c) if isinstance(c, str) else c for c in row.values()] for row in rows)
            file.write(encode(delimited([["rank", *(field.name for field in fields(Finding))], *cells])))
    kinds = Counter(row["finding"] for row in rows)
    report.finish(
        f"{kinds['unsupported']:,} of {plural(auditor.labels_given, 'label')} unsupported and "
        f"{plural(kinds['unlabelled'], 'sound')} unlabelled in {plural(report.done, 'recording')}"
    )

"""sedtool tune"""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import NamedOutputOptions
from sedtool.cli.options.reference import (
    IouOptions,
    ReferenceOptions,
    TableOptions,
    labelled_recordings,
    require_times,
)
from sedtool.cli.output import file_or_stdout, format_of
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.messages import note, warn
from sedtool.quality.levels import Level
from sedtool.wording import plural


def tune(
    inputs: InputOptions,
    *,
    reference: ReferenceOptions,
    tables: TableOptions,
    metric: Annotated[
        Level,
        Option(help="The F1 to raise. For long recordings, take segment or overlap."),
    ] = "label",
    iou: IouOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The label map. Default: stdout.")
    ] = None,
    model: ModelOptions,
    rule: EventOptions,
    outputs: NamedOutputOptions,
    report: ReportOptions,
) -> None:
    """Choose each label's threshold from corrected annotations, and write a label map for --labels.

    \b
    Example:
      sedtool tune recordings/ --reference export.json -o tuned.csv
      sedtool detect more/ --labels tuned.csv > tasks.json
    """
    from sedtool.formats.label_map import write_label_map
    from sedtool.pipeline import Pipeline
    from sedtool.quality.tables import aligned
    from sedtool.quality.tuning import FEWEST_RECORDINGS, Tuner

    format_of(output, {".csv": "csv", ".txt": "csv"}, "csv")
    truths, rule = labelled_recordings(inputs, reference, tables, model.spec, rule, report, outputs)
    require_times(truths.values(), "--metric", metric)
    if len(truths) < 2:
        raise SedtoolError(
            "one labelled recording cannot show a gain; give at least two, or better a hundred"
        )
    tuner = Tuner(rule, model.spec.labels, model.spec.events, metric, iou)
    with Pipeline(model, rule) as pipeline, file_or_stdout(outputs, output) as file:
        for detection in report.detections(pipeline.run, list(truths)):
            assert detection.scores
            tuner.add(detection.scores, truths[detection.recording].clipped(detection.audio.duration_s))
        tuned = tuner.result()
        write_label_map(file, tuned.rows)
    rows = [
        (
            one.label,
            one.recordings,
            f"{one.threshold:g}" if one.is_own else f"shared {one.threshold:g}",
            f"{one.f1_before:.3f}",
            f"{one.f1_after:.3f}",
        )
        for one in tuned.labels
    ]
    note(aligned([("", "recordings", "threshold", "F1 before", "F1 after"), *rows]))
    if not any(one.is_own for one in tuned.labels):
        warn(f"no label is in {FEWEST_RECORDINGS} recordings, so the threshold is a rough guess")
    if metric == "label" and any(one.recordings == report.done for one in tuned.labels):
        warn("a label that is in every recording can show no false alarm; use --metric segment")
    if tuned.f1_after < tuned.f1_before:
        warn("the thresholds in use did better than tuned ones; keep them, or correct more recordings")
    report.finish(
        f"{metric} F1 {tuned.f1_before:.3f} before and {tuned.f1_after:.3f} after "
        f"({tuned.f1_after - tuned.f1_before:+.3f}), cross-validated on {plural(report.done, 'recording')}"
    )

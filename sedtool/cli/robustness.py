"""sedtool robustness"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from sedtool.cli.options.degradation import Seed
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.reference import (
    REFERENCE,
    IouOptions,
    TableOptions,
    labelled_recordings,
    require_times,
)
from sedtool.cli.options.sweep import SweepOptions
from sedtool.cli.output import print_result
from sedtool.cli.report import Report, ReportOptions
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.text import encode
from sedtool.messages import warn
from sedtool.quality.levels import Level
from sedtool.records import Failure, Recording
from sedtool.store.outputs import Outputs, check_suffix
from sedtool.wording import plural

if TYPE_CHECKING:
    from sedtool.robustness.summary import Json

_REPORT = Path("robustness.html")


def robustness(
    inputs: InputOptions,
    conditions: SweepOptions,
    *,
    seed: Seed = 0,
    reference: Annotated[Path | None, REFERENCE] = None,
    tables: TableOptions,
    level: Annotated[Level, Option(help="The F1 that is the score.")] = "label",
    iou: IouOptions,
    fail_under: Annotated[
        float | None, Option(metavar="SCORE", help="Exit with 1 if the mean score, from 0 to 1, is lower.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The report. Default: robustness.html.")
    ] = None,
    json_path: Annotated[
        Path | None, Option("--json", metavar="FILE", help="The figures. Default: beside the report.")
    ] = None,
    no_examples: Annotated[bool, Option("--no-examples", help="Put no audio in the report.")] = False,
    model: ModelOptions,
    rule: EventOptions,
    outputs: OutputOptions,
    report: ReportOptions,
) -> None:
    """Measure how much noise and distortion the labels bear.

    The baseline is the clean run, or else --reference.

    \b
    Example:
      sedtool robustness sample_audio/ --model starter
      sedtool robustness field/ --reference labels.tsv --kind pink --snr 20,10 --fail-under 0.8
    """
    from sedtool.pipeline import Pipeline
    from sedtool.robustness.conditions import CLEAN
    from sedtool.robustness.page import page
    from sedtool.robustness.summary import summarise
    from sedtool.robustness.sweep import Sweep

    if output:
        check_suffix(output, (".html", ".htm"))
    if json_path:
        check_suffix(json_path, (".json",))
    beside = (output or _REPORT).with_suffix(".json")
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise SedtoolError(f"--fail-under is {fail_under:g}; give a score from 0 to 1")
    references = None
    if reference:
        references, rule = labelled_recordings(inputs, reference, tables, model.spec, rule, report, outputs)
        require_times(references.values(), "--level", level)
    recordings = inputs.recordings(report, outputs) if references is None else list(references)
    outputs.refuse_inputs([output or _REPORT, json_path or beside])
    with Pipeline(model, rule) as pipeline:
        sweep = Sweep(pipeline, conditions, seed, references, iou=iou, with_examples=not no_examples)
        for _ in report.detections(sweep.run, recordings):
            pass
        if not sweep.outcomes[CLEAN].tally.overall("label").reference:
            raise SedtoolError(
                "the clean recordings have no labels to lose; try others, or a lower --threshold"
            )
        swept = set(sweep.recordings)
        summary = {
            "model": model.spec.title,
            "model_version": pipeline.model_version,
            "seed": seed,
            "reference": reference and reference.name,
            "recordings": [recording.name for recording in sweep.recordings],
            "failed": [recording.name for recording in recordings if recording not in swept],
            **summarise(sweep.outcomes, level),
        }
    written = [
        _write(outputs, output, _REPORT, page(summary, sweep.examples), report),
        _write(outputs, json_path, beside, json.dumps(summary, ensure_ascii=False, indent=1) + "\n", report),
    ]
    print_result(_tables(summary))
    if too_low := fail_under is not None and summary["score"] < fail_under:
        warn(f"the score of {summary['score']:g} is under the {fail_under:g} that --fail-under asks for")
    done = f"{plural(report.done, 'recording')} under {plural(len(conditions), 'degradation')}"
    files = " and ".join(str(path) for path in written if path) or "nothing"
    report.finish(
        f"swept {done}; wrote {files}{'; the report has audio' if written[0] and sweep.examples else ''}"
    )
    if too_low:
        raise Exit(1)


def _write(outputs: Outputs, named: Path | None, default: Path, text: str, report: Report) -> Path | None:
    try:
        with outputs.named(named) if named else outputs.derived(default.parent, default.name) as file:
            file.write(encode(text))
    except RecordingError as error:
        report.fail(Failure(Recording(default, default.name), str(error)))
        return None
    return named or default


def _tables(summary: "Json") -> str:
    from sedtool.quality.tables import aligned
    from sedtool.robustness.summary import condition_table, half_lost_table

    parts = [aligned(condition_table([summary["clean"], *summary["conditions"]]))]
    if summary["half_lost"]:
        parts += [f"The SNR at which half is lost (dB)\n{aligned(half_lost_table(summary['half_lost']))}"]
    return "\n".join([*parts, f"Score: {summary['score']:.3f} (mean {summary['level']} F1)"])

"""sedtool evaluate"""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from sedtool.annotations import labels_of
from sedtool.cli.options.reference import REFERENCE, IouOptions, Reference, TableOptions, Tables
from sedtool.cli.options.server import ProjectOptions
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.text import encode, to_json
from sedtool.messages import note, warn
from sedtool.quality.levels import COLLAR_S, SEGMENT_S
from sedtool.wording import plural, quoted_few

_SHORTEST_SEGMENT_S, _LONGEST_S = 0.001, 1e6


def evaluate(
    predictions: Annotated[
        Path | None,
        Argument(
            metavar="[PREDICTIONS]", help="What detect wrote: a file, a folder or -. Or an export, by itself."
        ),
    ] = None,
    *,
    reference: Annotated[Path | None, REFERENCE] = None,
    project: ProjectOptions,
    tables: TableOptions,
    known_labels: Annotated[
        bool, Option("--known-labels", help="Leave out predicted labels that the reference never uses.")
    ] = False,
    segment: Annotated[float, Option(metavar="SECONDS", help="The length of a segment.")] = SEGMENT_S,
    collar: Annotated[
        float, Option(metavar="SECONDS", help="How far off an event's edge may be.")
    ] = COLLAR_S,
    iou: IouOptions,
    format_name: Annotated[Literal["table", "json"], Option("--format", help="How to print.")] = "table",
    report: ReportOptions,
) -> None:
    """Score predictions against reference labels, or show how annotators corrected them.

    --project stands for whichever of the predictions and the reference is not given, or for both.

    \b
    Example:
      sedtool evaluate tasks.json --reference labels.tsv
      sedtool evaluate export.json
      sedtool evaluate --project Birds
    """
    for name, value, least in (("segment", segment, _SHORTEST_SEGMENT_S), ("collar", collar, 0)):
        if not least <= value <= _LONGEST_S:
            raise SedtoolError(f"--{name} is {value:g}; give {least} to {_LONGEST_S:,.0f} seconds")
    if predictions and reference and project:
        raise SedtoolError("give --project in place of the predictions or of --reference, not beside both")
    if not (guesses := predictions or project):
        raise SedtoolError("name the predictions, an export, or --project")
    if truths := reference or (predictions and project):
        text, data = _scores(guesses, truths, tables, known_labels, segment, collar, iou)
    else:
        text, data = _corrections(guesses, segment, collar, iou)
    sys.stdout.buffer.write(encode(text if format_name == "table" else to_json(data) + "\n"))


def _corrections(
    export: Reference, segment_s: float, collar_s: float, iou: float
) -> tuple[str, dict[str, Any]]:
    from sedtool.formats.readers.json_files import read_tasks
    from sedtool.quality.annotators import AnnotatorAgreement
    from sedtool.quality.correction_tables import corrections_data, corrections_text
    from sedtool.quality.corrections import Corrections
    from sedtool.quality.metrics import Tally

    corrections = Corrections(AnnotatorAgreement(Tally(segment_s, collar_s, iou)))
    for task in read_tasks(export) if isinstance(export, Path) else export.tasks().values():
        corrections.add(task)
    if not (corrections.tasks["reviewed"] or corrections.agreement.tasks):
        raise SedtoolError(
            f"{export} holds no annotation that was made from a prediction. Give a Label Studio JSON export "
            "or a project with corrected tasks, or name the true labels with --reference"
        )
    return corrections_text(corrections), corrections_data(corrections)


def _scores(
    predictions: Reference,
    reference: Reference,
    tables: Tables,
    known_labels: bool,
    segment_s: float,
    collar_s: float,
    iou: float,
) -> tuple[str, dict[str, Any]]:
    from sedtool.formats.readers.matching import match_predictions
    from sedtool.formats.readers.references import respell
    from sedtool.quality.metrics import Tally
    from sedtool.quality.tables import tally_data, tally_text

    if str(predictions) == str(reference) == "-":
        raise SedtoolError("only one of the predictions and the reference can come from standard input")
    truths = tables.read(reference)
    guesses = respell(tables.read(predictions, as_predictions=True), known := labels_of(truths))
    tables.columns.refuse_unused()
    pairs, unpaired = match_predictions(truths, guesses)
    unknown = set(labels_of(guess for _, guess in pairs if guess)) - set(known)
    tally, predicted = Tally(segment_s, collar_s, iou), 0
    for truth, guess in pairs:
        if guess and known_labels:
            guess = guess.relabelled(lambda label: None if label in unknown else label)
        tally.add(truth, guess.events if guess else (), guess.tags if guess else ())
        predicted += len(guess.events) if guess else 0

    unpredicted = sorted(truth.recording for truth, guess in pairs if not guess)
    unlabelled, matched = sorted(guess.recording for guess in unpaired), len(pairs) - len(unpredicted)
    if unpredicted:
        count = plural(len(unpredicted), "recording")
        warn(f"no predictions for {count}, whose events count as missed: {quoted_few(unpredicted)}")
    if unlabelled:
        count = plural(len(unlabelled), "recording")
        warn(f"no reference for {count}, which cannot be scored: {quoted_few(unlabelled)}")
    if unknown and not known_labels:
        note(
            f"{plural(len(unknown), 'predicted label')} that the reference never uses count as wrong, "
            f"unless you give --known-labels: {quoted_few(sorted(unknown))}"
        )
    if unscored := predicted - tally.overall("event").predicted:
        count = plural(unscored, "predicted event")
        note(f"left out {count} where the reference is unsure, has no times, or was not checked")
    note(f"compared {plural(matched, 'recording')}")
    recordings = {"matched": matched, "only_in_reference": unpredicted, "only_in_predictions": unlabelled}
    return tally_text(tally), tally_data(tally) | {"recordings": recordings}

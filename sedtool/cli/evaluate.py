"""sedtool evaluate"""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from sedtool.cli.options.reference import REFERENCE
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.text import encode, to_json
from sedtool.messages import note, warn
from sedtool.wording import plural, quoted_few

_SHORTEST_SEGMENT_S, _LONGEST_S = 0.001, 1e6


def evaluate(
    predictions: Annotated[
        Path,
        Argument(
            metavar="PREDICTIONS", help="What detect wrote: a file, a folder or -. Or an export, by itself."
        ),
    ],
    *,
    reference: Annotated[Path | None, REFERENCE] = None,
    known_labels: Annotated[
        bool, Option("--known-labels", help="Leave out predicted labels that the reference never uses.")
    ] = False,
    segment: Annotated[float, Option(metavar="SECONDS", help="The length of a segment.")] = 1.0,
    collar: Annotated[float, Option(metavar="SECONDS", help="How far off an event's edge may be.")] = 0.2,
    format_name: Annotated[Literal["table", "json"], Option("--format", help="How to print.")] = "table",
    report: ReportOptions,
) -> None:
    """Score predictions against reference labels, or show how annotators corrected them.

    \b
    Example:
      sedtool evaluate tasks.json --reference labels.tsv
      sedtool evaluate export.json
    """
    for name, value, least in (("segment", segment, _SHORTEST_SEGMENT_S), ("collar", collar, 0)):
        if not least <= value <= _LONGEST_S:
            raise SedtoolError(f"--{name} is {value:g}; give {least} to {_LONGEST_S:,.0f} seconds")
    if reference is None:
        text, data = _corrections(predictions)
    else:
        text, data = _scores(predictions, reference, known_labels, segment, collar)
    sys.stdout.buffer.write(encode(text if format_name == "table" else to_json(data) + "\n"))


def _corrections(export: Path) -> tuple[str, dict[str, Any]]:
    from sedtool.formats.readers.json_files import read_tasks
    from sedtool.quality.corrections import Corrections
    from sedtool.quality.tables import corrections_data, corrections_text

    corrections = Corrections()
    for task in read_tasks(export):
        corrections.add(task)
    if not corrections.tasks["reviewed"]:
        raise SedtoolError(
            f"{export} holds no annotation that was made from a prediction. Give a Label Studio JSON export "
            "of corrected tasks, or name the true labels with --reference"
        )
    return corrections_text(corrections), corrections_data(corrections)


def _scores(
    predictions: Path, reference: Path, known_labels: bool, segment_s: float, collar_s: float
) -> tuple[str, dict[str, Any]]:
    from sedtool.formats.readers.recording_names import match_names
    from sedtool.formats.readers.references import labels_of, read_references, respell
    from sedtool.quality.metrics import Tally
    from sedtool.quality.tables import tally_data, tally_text

    if str(predictions) == str(reference) == "-":
        raise SedtoolError("only one of the predictions and the reference can come from standard input")
    truths = read_references(reference)
    guesses = respell(read_references(predictions), known := labels_of(truths))
    names = {truth: guess for guess, truth in match_names(list(guesses), list(truths)).items()}
    unknown = set(labels_of({name: guesses[name] for name in names.values()})) - set(known)
    tally, ignored = Tally(segment_s, collar_s), unknown if known_labels else set()
    for name, truth in truths.items():
        guess = guesses[names[name]] if name in names else ()
        tally.add(truth, [event for event in guess if event.label not in ignored])

    unpredicted, unlabelled = sorted(truths.keys() - names), sorted(guesses.keys() - names.values())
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
    note(f"compared {plural(len(names), 'recording')}")
    recordings = {"matched": len(names), "only_in_reference": unpredicted, "only_in_predictions": unlabelled}
    return tally_text(tally), tally_data(tally) | {"recordings": recordings}

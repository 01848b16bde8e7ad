"""What the commands that compare with reference labels share."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from typer import Option

from sedtool.cli.options.input import Inputs
from sedtool.cli.output import file_or_stdout, refuse_replacing
from sedtool.cli.report import Report
from sedtool.errors import SedtoolError
from sedtool.events.names import fold, nearest_labels
from sedtool.events.rule import EventRule
from sedtool.events.vocabulary import choose_sources
from sedtool.messages import warn
from sedtool.models.catalogue import ModelSpec
from sedtool.records import Event, Recording
from sedtool.wording import quoted_few

REFERENCE = Option(
    "--reference",
    metavar="REF",
    help="The true labels: a Label Studio export, a DCASE table, or any format that detect writes.",
)


def labelled_recordings(
    inputs: Inputs, reference: Path, spec: ModelSpec, rule: EventRule, report: Report
) -> tuple[dict[Recording, tuple[Event, ...]], EventRule]:
    """Each recording's true events, and the rule for finding them, both cut to the labels that they share.

    With a label map or --label, the labels named there stay, even those that the reference never uses.
    """
    from sedtool.formats.readers.references import labels_of, match_recordings, read_references, respell

    if str(reference) == inputs.files_from == "-":
        raise SedtoolError("only one of --reference and --files-from can come from standard input")
    reported = list(dict.fromkeys(s.label for s in choose_sources(rule, spec.labels, spec.threshold)))
    matched = match_recordings(respell(read_references(reference), reported), inputs.recordings(report))
    for warning in matched.warnings():
        warn(warning)
    if not (used := labels_of(matched.events)):
        raise SedtoolError(f"{reference} has no events for these recordings")
    shared = set(used) & set(reported)
    possible = [row.project_label for row in rule.label_map] or spec.labels
    if unknown := [label for label in used if fold(label) not in set(map(fold, possible))]:
        nearest = nearest_labels(unknown[0], possible)[0]
        advice = f"the nearest to {unknown[0]!r} is {nearest!r}, and --labels FILE maps one to another"
        source = "the label map" if rule.label_map else spec.name
        if not shared:
            raise SedtoolError(f"{source} has none of the reference's labels: {advice}")
        warn(f"left out labels that {source} lacks: {quoted_few(unknown)}; {advice}")
    if not shared:
        raise SedtoolError("--label and --exclude leave none of the reference's labels")
    if not rule.label_map and not rule.labels:
        rule = replace(rule, labels=tuple(sorted(shared)), exclude=())
    return {r: tuple(e for e in events if e.label in shared) for r, events in matched.events.items()}, rule


def result_file(
    output: Path | None, reference: Path, recordings: list[Recording]
) -> AbstractContextManager[BinaryIO]:
    refuse_replacing([output], [reference, *(recording.path for recording in recordings)])
    return file_or_stdout(output)

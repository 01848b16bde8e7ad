"""What the commands that compare with reference labels share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Option

from sedtool.annotations import Annotations, labels_of
from sedtool.cli.options.columns import ColumnOptions
from sedtool.cli.options.groups import Group
from sedtool.cli.options.input import Inputs
from sedtool.cli.options.server import ProjectOptions
from sedtool.cli.report import Report
from sedtool.errors import SedtoolError
from sedtool.events.names import fold, nearest_labels
from sedtool.events.rule import EventRule
from sedtool.events.vocabulary import choose_sources
from sedtool.formats.readers.columns import Columns
from sedtool.messages import warn
from sedtool.models.spec import ModelSpec
from sedtool.quality.levels import IOU
from sedtool.records import Recording
from sedtool.store.outputs import Outputs
from sedtool.wording import quoted_few

if TYPE_CHECKING:
    from sedtool.studio.remote import RemoteProject

Reference: TypeAlias = "Path | RemoteProject"

REFERENCE = Option(
    "--reference",
    metavar="REF",
    help="The true labels: a Label Studio export, a table such as DCASE's or Raven's, or a folder of them.",
)
_LEAST_IOU = 0.01


def _reference(reference: Annotated[Path | None, REFERENCE] = None, *, project: ProjectOptions) -> Reference:
    if reference and project:
        raise SedtoolError("give either --reference or --project")
    if chosen := reference or project:
        return chosen
    raise SedtoolError("name the true labels with --reference FILE, or --project")


ReferenceOptions = Annotated[Reference, Group(_reference)]


def _iou(
    iou: Annotated[
        float,
        Option(metavar="SHARE", help="The least intersection over union of a hit at the overlap level."),
    ] = IOU,
) -> float:
    if not _LEAST_IOU <= iou <= 1:
        raise SedtoolError(f"--iou is {iou:g}; give {_LEAST_IOU} to 1")
    return iou


IouOptions = Annotated[float, Group(_iou)]


@dataclass(frozen=True)
class Tables:
    """How to read the tables of events that a command is given."""

    columns: Columns
    default_label: str | None

    def read(self, source: Reference, *, as_predictions: bool = False) -> list[Annotations]:
        from sedtool.formats.readers.references import read_references

        if not isinstance(source, Path):
            return source.annotations(as_predictions=as_predictions)
        return read_references(source, self.columns, self.default_label, as_predictions=as_predictions)


def _tables(
    columns: ColumnOptions,
    default_label: Annotated[
        str | None, Option(metavar="NAME", help="The label of events to which a table gives none.")
    ] = None,
) -> Tables:
    return Tables(columns, (default_label or "").strip() or None)


TableOptions = Annotated[Tables, Group(_tables)]


def read_reference(
    source: Reference, tables: Tables, labels: Sequence[str], outputs: Outputs
) -> list[Annotations]:
    """Its labels take the spelling of `labels`, and no output may replace its files."""
    from sedtool.formats.readers.references import respell, table_files

    references = respell(tables.read(source), labels)
    tables.columns.refuse_unused()
    outputs.protect(table_files(source) if isinstance(source, Path) else ())
    return references


def labelled_recordings(
    inputs: Inputs,
    reference: Reference,
    tables: Tables,
    spec: ModelSpec,
    rule: EventRule,
    report: Report,
    outputs: Outputs,
) -> tuple[dict[Recording, Annotations], EventRule]:
    """Each recording's annotations, and the rule for finding events, both cut to the labels that they share.

    With a label map or --label, the labels named there stay, even those that the reference never uses.
    """
    from sedtool.formats.readers.matching import match_recordings

    refuse_shared_stdin([reference], inputs.files_from)
    reported = list(dict.fromkeys(s.label for s in choose_sources(rule, spec.labels, spec.events)))
    references = read_reference(reference, tables, reported, outputs)
    matched = match_recordings(references, inputs.recordings(report, outputs))
    if not (used := labels_of(matched.values())):
        raise SedtoolError(f"{reference} has no events for these recordings")
    shared = set(used) & set(reported)
    possible = [row.project_label for row in rule.label_map] or spec.labels
    if unknown := [label for label in used if fold(label) not in set(map(fold, possible))]:
        nearest = nearest_labels(unknown[0], possible)[0]
        advice = f"the nearest to {unknown[0]!r} is {nearest!r}, and --labels FILE maps one to another"
        source = "the label map" if rule.label_map else spec.title
        if not shared:
            raise SedtoolError(f"{source} has none of the reference's labels: {advice}")
        warn(f"left out labels that {source} lacks: {quoted_few(unknown)}; {advice}")
    if not shared:
        raise SedtoolError("--label and --exclude leave none of the reference's labels")
    if not rule.label_map and not rule.labels:
        rule = replace(rule, labels=tuple(sorted(shared)), exclude=())
    kept = {label: label for label in shared}
    return {recording: truth.relabelled(kept.get) for recording, truth in matched.items()}, rule


def refuse_shared_stdin(references: Iterable[Reference], files_from: str | None) -> None:
    if [*map(str, references), files_from].count("-") > 1:
        raise SedtoolError("only one of --reference and --files-from can come from standard input")


def require_times(truths: Iterable[Annotations], option: str, level: str) -> None:
    if level != "label" and not any(truth.events for truth in truths):
        raise SedtoolError(f"the reference has no times for {option} {level} to score; give {option} label")

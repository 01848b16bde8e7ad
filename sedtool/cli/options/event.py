"""The options that turn scores into events."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.columns import ColumnOptions
from sedtool.cli.options.groups import GivenOptions, Group
from sedtool.cli.report import ReportOptions
from sedtool.events.rule import EventRule, Keep
from sedtool.formats.readers.columns import EVENT_ROLES, MAP_ROLES

OnlyLabels = Annotated[list[str] | None, Option(metavar="NAME", help="Only this label. Repeatable.")]
ExcludedLabels = Annotated[list[str] | None, Option(metavar="NAME", help="Not this label. Repeatable.")]


def _rule(
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="The score that starts an event. Default: the model's.")
    ] = None,
    keep: Annotated[
        Keep | None,
        Option(
            help="top: each label's event with the largest confidence x duration, in each minute. "
            "Default: top with --plain and in a built-in model's Label Studio tasks, and otherwise all."
        ),
    ] = EventRule.keep,
    smooth: Annotated[
        float, Option(metavar="SECONDS", help="Take a running median of the scores first.")
    ] = EventRule.smooth_s,
    min_duration: Annotated[
        float, Option(metavar="SECONDS", help="Drop shorter events.")
    ] = EventRule.min_duration_s,
    merge_gap: Annotated[
        float, Option(metavar="SECONDS", help="Join a label's events across gaps up to this long.")
    ] = EventRule.merge_gap_s,
    label: OnlyLabels = None,
    exclude: ExcludedLabels = None,
    label_map: Annotated[
        Path | None,
        Option("--labels", metavar="FILE", help="A label map: CSV of model label, project label, threshold."),
    ] = None,
    collapse: Annotated[
        bool, Option("--collapse", help="Let related labels compete even with --label or --labels.")
    ] = False,
    max_labels: Annotated[
        int | None, Option(metavar="N", help="Keep only each recording's N strongest labels.")
    ] = None,
    plain: Annotated[bool, Option("--plain", help="The bare threshold rule, with no refinement.")] = False,
    *,
    columns: ColumnOptions,
    given: GivenOptions,
    _report: ReportOptions,  # made first, to print the label map's warnings
) -> EventRule:
    from sedtool.formats.label_map import read_label_map

    rows = read_label_map(label_map, columns) if label_map else ()
    reads_events = given.get("reference") or "results" in given
    columns.refuse_unused(MAP_ROLES if reads_events else MAP_ROLES + EVENT_ROLES)
    return EventRule(
        threshold=threshold,
        keep=keep,
        smooth_s=smooth,
        min_duration_s=min_duration,
        merge_gap_s=merge_gap,
        labels=tuple(label or ()),
        exclude=tuple(exclude or ()),
        label_map=rows,
        plain=plain,
        collapse=collapse,
        max_labels=max_labels,
    )


EventOptions = Annotated[EventRule, Group(_rule)]

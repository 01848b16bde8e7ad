"""Which labels a run reports, and which of the model's scores feed each."""

from dataclasses import dataclass, replace

from sedtool.errors import SedtoolError
from sedtool.events.names import match_label
from sedtool.events.rule import EventRule, MapRow
from sedtool.models.spec import EventDefaults


@dataclass(frozen=True)
class Source:
    """A column of the scores, the label that it is reported as, and the score that it must reach."""

    label: str
    column: int
    threshold: float


def choose_sources(
    rule: EventRule, model_labels: tuple[str, ...], defaults: EventDefaults
) -> tuple[Source, ...]:
    """With a label map, `labels` and `exclude` may name either side of it."""
    rows = [_checked(row, model_labels) for row in rule.label_map] or [
        MapRow(label, label) for label in model_labels
    ]
    names = list(dict.fromkeys([*(row.project_label for row in rows), *(row.model_label for row in rows)]))
    reported = {row.project_label for row in rows}

    def named(typed: tuple[str, ...]) -> set[MapRow]:
        chosen = {match_label(name, names) for name in typed}
        return {row for row in rows if row.project_label in chosen or row.model_label in chosen - reported}

    wanted = (named(rule.labels) if rule.labels else set(rows)) - named(rule.exclude)
    if not wanted:
        raise SedtoolError("every label is excluded, so nothing could be found")
    columns = {label: column for column, label in enumerate(model_labels)}

    def source(row: MapRow) -> Source:
        column = columns[row.model_label]
        thresholds = row.threshold, rule.threshold, defaults.threshold_of(column)
        return Source(row.project_label, column, next(float(x) for x in thresholds if x is not None))

    return tuple(source(row) for row in rows if row in wanted)


def _checked(row: MapRow, model_labels: tuple[str, ...]) -> MapRow:
    try:
        return replace(row, model_label=match_label(row.model_label, model_labels))
    except SedtoolError as error:
        raise SedtoolError(f"{row.place or 'the label map'}: {error}") from None

"""Which labels a run reports, and which of the model's scores feed each."""

from dataclasses import dataclass

from sedtool.errors import SedtoolError
from sedtool.events.names import match_label
from sedtool.events.rule import EventRule, MapRow


@dataclass(frozen=True)
class Source:
    """A column of the scores, the label that it is reported as, and the score that it must reach."""

    label: str
    column: int
    threshold: float


def choose_sources(
    rule: EventRule, model_labels: tuple[str, ...], model_threshold: float
) -> tuple[Source, ...]:
    """With a label map, `labels` and `exclude` may name either side of it."""
    threshold = float(model_threshold if rule.threshold is None else rule.threshold)
    mapped = [
        MapRow(match_label(r.model_label, model_labels), r.project_label, r.threshold) for r in rule.label_map
    ]
    rows = mapped or [MapRow(label, label) for label in model_labels]
    names = list(dict.fromkeys([*(row.project_label for row in rows), *(row.model_label for row in rows)]))
    reported = {row.project_label for row in rows}

    def named(typed: tuple[str, ...]) -> set[MapRow]:
        chosen = {match_label(name, names) for name in typed}
        return {row for row in rows if row.project_label in chosen or row.model_label in chosen - reported}

    wanted = (named(rule.labels) if rule.labels else set(rows)) - named(rule.exclude)
    if not wanted:
        raise SedtoolError("every label is excluded, so nothing could be found")
    columns = {label: column for column, label in enumerate(model_labels)}
    return tuple(
        Source(
            row.project_label, columns[row.model_label], threshold if row.threshold is None else row.threshold
        )
        for row in rows
        if row in wanted
    )

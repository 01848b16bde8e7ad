"""A sweep's figures, as the JSON that it writes and as rows of text."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, TypeAlias

from sedtool.degradations.degradation import NOISES
from sedtool.quality.levels import LEVELS
from sedtool.robustness.conditions import CLEAN, STRENGTHS, Condition
from sedtool.robustness.outcomes import Outcome, half_lost, mean_or_none

Json: TypeAlias = dict[str, Any]
Rows: TypeAlias = list[list[str]]

_HEADINGS = ["Score", "Kept", "Invented", "Onset shift (s)", "Offset shift (s)", "Confidence drop"]


def summarise(outcomes: Mapping[Condition, Outcome], level: str) -> Json:
    """The score of a condition is its F1 at `level`. The sweep's is the mean over the degraded ones."""
    rows = [_condition(condition, outcome, level) for condition, outcome in outcomes.items()]
    return {
        "level": level,
        "iou": outcomes[CLEAN].tally.iou,
        "score": round(fmean(row["score"] for row in rows[1:]), 4),
        "clean": rows[0],
        "conditions": rows[1:],
        "half_lost": _half_lost(outcomes),
    }


def _condition(condition: Condition, outcome: Outcome, level: str) -> Json:
    labels = outcome.tally.overall("label")
    by_label = {label: counts["label"] for label, counts in sorted(outcome.tally.by_label.items())}
    return {
        "kind": condition.kind,
        **({STRENGTHS[condition.kind].field: condition.strength} if condition.degradation else {}),
        "score": round(outcome.tally.overall(level).f1, 4),
        "f1": {each: round(outcome.tally.overall(each).f1, 4) for each in LEVELS},
        "labels_expected": labels.reference,
        "labels_kept": labels.hits,
        "labels_invented": labels.predicted - labels.hits,
        "onset_shift_s": mean_or_none(outcome.onset_shifts_s),
        "offset_shift_s": mean_or_none(outcome.offset_shifts_s),
        "confidence_drop": mean_or_none(outcome.confidence_drops),
        "lost": {label: n.reference - n.hits for label, n in by_label.items() if n.reference > n.hits},
        "invented": {label: n.predicted - n.hits for label, n in by_label.items() if n.predicted > n.hits},
    }


def _half_lost(outcomes: Mapping[Condition, Outcome]) -> list[Json]:
    rows = []
    for label, found_clean in sorted(outcomes[CLEAN].survivors.items()):
        for kind in dict.fromkeys(condition.kind for condition in outcomes if condition.kind in NOISES):
            conditions = [condition for condition in outcomes if condition.kind == kind]
            shares = [outcomes[condition].survivors[label] / found_clean for condition in conditions]
            where, snr_db = half_lost([condition.strength for condition in conditions], shares)
            rows.append(
                {"label": label, "recordings": found_clean, "kind": kind, "where": where, "snr_db": snr_db}
            )
    return rows


def strength_text(row: Json) -> str:
    strength = STRENGTHS.get(row["kind"])
    return strength.text(row[strength.field]) if strength else ""


def condition_table(rows: Sequence[Json]) -> Rows:
    def number(value: float | None) -> str:
        return "-" if value is None else f"{round(value, 2) + 0.0:.2f}"

    return [["Kind", "Strength", *_HEADINGS]] + [
        [
            row["kind"],
            strength_text(row),
            number(row["score"]),
            f"{row['labels_kept']}/{row['labels_expected']}",
            str(row["labels_invented"]),
            *(number(row[name]) for name in ("onset_shift_s", "offset_shift_s", "confidence_drop")),
        ]
        for row in rows
    ]


def half_lost_table(rows: Sequence[Json]) -> Rows:
    signs = {"at": "", "above": "> ", "below": "< "}
    lines: dict[str, list[str]] = {}
    for row in rows:
        line = lines.setdefault(row["label"], [row["label"], str(row["recordings"])])
        line.append(f"{signs[row['where']]}{row['snr_db']:g}")
    return [["Label", "Recordings", *dict.fromkeys(row["kind"] for row in rows)], *lines.values()]

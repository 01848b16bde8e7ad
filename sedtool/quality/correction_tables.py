"""What annotators did, as aligned text for people and as plain data for JSON."""

from collections import Counter
from typing import Any

from sedtool.formats.text import one_line
from sedtool.quality.annotators import AnnotatorAgreement
from sedtool.quality.corrections import ACTIONS, Corrections, Effort
from sedtool.quality.levels import LEVELS
from sedtool.quality.tables import OVERALL, aligned
from sedtool.wording import plural

_RELABELLINGS_SHOWN = 10


def corrections_text(corrections: Corrections) -> str:
    rows = [(OVERALL, corrections.overall), *sorted(corrections.by_label.items())]
    table = aligned([["", *ACTIONS], *([name, *_actions(counts).values()] for name, counts in rows)])
    notes = [
        f"{edge}s of moved regions: by {shift['median']:.3f} s (median), at most {shift['largest']:.3f} s"
        for edge, shift in corrections.shift_summary_s().items()
    ]
    notes += [
        one_line(f"relabelled {old!r} as {new!r}: {count:,}")
        for (old, new), count in corrections.relabellings.most_common(_RELABELLINGS_SHOWN)
    ]
    notes.append("tasks: " + ", ".join(f"{count:,} {state}" for state, count in corrections.tasks.items()))
    agreement = [_agreement_text(corrections.agreement)] if corrections.agreement.tasks else []
    return "\n".join([table, _versions_text(corrections), *agreement, *notes, ""])


def corrections_data(corrections: Corrections) -> dict[str, Any]:
    relabellings = corrections.relabellings.most_common()
    return {
        OVERALL: _actions(corrections.overall),
        "labels": {label: _actions(counts) for label, counts in sorted(corrections.by_label.items())},
        "versions": {
            version: {
                "tasks": effort.tasks,
                **_actions(effort.actions),
                "minutes_per_audio_minute": effort.minutes_per_audio_minute,
            }
            for version, effort in _oldest_first(corrections)
        },
        "agreement": _agreement_data(corrections.agreement) if corrections.agreement.tasks else None,
        "moved_by_s": corrections.shift_summary_s(),
        "relabellings": [{"from": old, "to": new, "count": count} for (old, new), count in relabellings],
        "tasks": dict(corrections.tasks),
    }


def _actions(counts: Counter[str]) -> dict[str, int]:
    return {action: counts[action] for action in ACTIONS}


def _oldest_first(corrections: Corrections) -> list[tuple[str, Effort]]:
    return sorted(corrections.by_version.items(), key=lambda item: item[1].first_at)


def _versions_text(corrections: Corrections) -> str:
    rows: list[list[object]] = [["model version", "tasks", *ACTIONS, "minutes per audio minute"]]
    for version, effort in _oldest_first(corrections):
        minutes = "-" if (ratio := effort.minutes_per_audio_minute) is None else f"{ratio:.2f}"
        rows.append([version, effort.tasks, *_actions(effort.actions).values(), minutes])
    return aligned(rows)


def _agreement_data(agreement: AnnotatorAgreement) -> dict[str, Any]:
    tally = agreement.tally
    return {
        "tasks": agreement.tasks,
        "annotators": len(agreement.annotators),
        "f1": {level: tally.overall(level).f1 for level in LEVELS},
        "labels": {
            label: {level: counts[level].f1 for level in LEVELS}
            for label, counts in sorted(tally.by_label.items())
        },
    }


def _agreement_text(agreement: AnnotatorAgreement) -> str:
    data = _agreement_data(agreement)
    title = f"agreement of {data['annotators']} annotators on {plural(agreement.tasks, 'task')}"
    if not data["labels"]:
        return f"{title}: nobody marked anything\n"
    rows = [(OVERALL, data["f1"]), *data["labels"].items()]
    cells = ([name, *(f"{f1:.3f}" for f1 in levels.values())] for name, levels in rows)
    return aligned([[title, *(f"{level} F1" for level in LEVELS)], *cells])

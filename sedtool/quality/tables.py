"""Figures as aligned text for people, and as plain data for JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from sedtool.formats.text import one_line
from sedtool.quality.corrections import ACTIONS, Corrections
from sedtool.quality.levels import LEVELS
from sedtool.quality.metrics import Tally
from sedtool.records import Counts

_OVERALL = "overall"
_RELABELLINGS_SHOWN = 10


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """The first column to the left, and the others to the right."""
    # rich.table took 0.45 s for 527 labels, against 0.006 s here and 0.3 s for a whole `evaluate`.
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        spaces = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [row[0] + spaces[0], *map(str.__add__, spaces[1:], row[1:])]
        lines.append("  ".join(padded).rstrip() + "\n")
    return "".join(lines)


def tally_text(tally: Tally) -> str:
    def row(name: str, counts: Mapping[str, Counts]) -> list[object]:
        shares = [f"{share:.3f}" for c in counts.values() for share in (c.precision, c.recall, c.f1)]
        return [name, counts["event"].reference, counts["event"].predicted, *shares]

    header = ["", "reference", "predicted", *(name for level in LEVELS for name in (f"{level} P", "R", "F1"))]
    overall = {level: tally.overall(level) for level in LEVELS}
    return aligned([header, row(_OVERALL, overall), *(row(*item) for item in sorted(tally.by_label.items()))])


def tally_data(tally: Tally) -> dict[str, Any]:
    def figures(counts: Counts) -> dict[str, float]:
        names = ("precision", "recall", "f1", "hits", "predicted", "reference")
        return {name: getattr(counts, name) for name in names}

    return {
        _OVERALL: {level: figures(tally.overall(level)) for level in LEVELS},
        "labels": {
            label: {level: figures(counts[level]) for level in LEVELS}
            for label, counts in sorted(tally.by_label.items())
        },
        "segment_s": tally.segment_s,
        "collar_s": tally.collar_s,
        "iou": tally.iou,
    }


def corrections_text(corrections: Corrections) -> str:
    rows = [(_OVERALL, corrections.overall), *sorted(corrections.by_label.items())]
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
    return "\n".join([table, *notes, ""])


def corrections_data(corrections: Corrections) -> dict[str, Any]:
    relabellings = corrections.relabellings.most_common()
    return {
        _OVERALL: _actions(corrections.overall),
        "labels": {label: _actions(counts) for label, counts in sorted(corrections.by_label.items())},
        "moved_by_s": corrections.shift_summary_s(),
        "relabellings": [{"from": old, "to": new, "count": count} for (old, new), count in relabellings],
        "tasks": dict(corrections.tasks),
    }


def _actions(counts: Counter[str]) -> dict[str, int]:
    return {action: counts[action] for action in ACTIONS}

"""Figures as aligned text for people, and as plain data for JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from sedtool.formats.text import one_line
from sedtool.quality.levels import LEVELS
from sedtool.quality.metrics import Tally
from sedtool.records import Counts

OVERALL = "overall"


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
    return aligned([header, row(OVERALL, overall), *(row(*item) for item in sorted(tally.by_label.items()))])


def tally_data(tally: Tally) -> dict[str, Any]:
    def figures(counts: Counts) -> dict[str, float]:
        names = ("precision", "recall", "f1", "hits", "predicted", "reference")
        return {name: getattr(counts, name) for name in names}

    return {
        OVERALL: {level: figures(tally.overall(level)) for level in LEVELS},
        "labels": {
            label: {level: figures(counts[level]) for level in LEVELS}
            for label, counts in sorted(tally.by_label.items())
        },
        "segment_s": tally.segment_s,
        "collar_s": tally.collar_s,
        "iou": tally.iou,
    }

"""AudioSet's 527 labels in model order, and how they nest. See CREDITS.md.

Each row of audioset.tsv holds a name, its AudioSet id, and the rows (from 0) of all broader labels.
"""

from pathlib import Path

_TABLE = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8")
_ROWS = [line.split("\t") for line in _TABLE.splitlines()]

LABELS = tuple(name for name, _, _ in _ROWS)
IDS = {name: audioset_id for name, audioset_id, _ in _ROWS}
BROADER = {name: frozenset(LABELS[int(row)] for row in rows.strip("-").split()) for name, _, rows in _ROWS}

# These describe a background, a room or the recording itself, and no event in it.
NON_EVENTS = frozenset(
    {"Silence", "Noise", "Reverberation", "Echo", "Field recording", "Sound effect"}
    | {label for label in LABELS if "Noise" in BROADER[label] or label.startswith(("Inside,", "Outside,"))}
)

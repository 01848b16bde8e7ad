"""AudioSet's labels in model order, and how they nest. See CREDITS.md.

audioset.tsv has the 527 labels of whole clips, and audioset_strong.tsv the 447 that were marked with times.
Each row holds a name, its AudioSet id, and the rows (from 0) of all broader labels in that table.
"""

from pathlib import Path


def _read(file_name: str) -> tuple[dict[str, str], dict[str, frozenset[str]]]:
    """Each label's id, and its broader labels."""
    table = Path(__file__).with_name(file_name).read_text(encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines()]
    broader = {name: frozenset(rows[int(n)][0] for n in above.strip("-").split()) for name, _, above in rows}
    return {name: audioset_id for name, audioset_id, _ in rows}, broader


IDS, _CLIP_BROADER = _read("audioset.tsv")
_, STRONG_BROADER = _read("audioset_strong.tsv")
LABELS, STRONG_LABELS = tuple(IDS), tuple(STRONG_BROADER)
# A label of both tables nests as it does among the 527. Only STRONG_BROADER puts Cough under Human sounds.
BROADER = STRONG_BROADER | _CLIP_BROADER

# These describe a background, a room or the recording itself, and no event in it.
NON_EVENTS = frozenset(
    {"Silence", "Noise", "Reverberation", "Echo", "Field recording", "Sound effect"}
    | {"Channel, environment and background", "Sound reproduction", "Video game sound", "Unknown sound"}
    | {"Mechanisms"}  # frame_mn10's users report that it is heard nearly all the time
    | {label for label in BROADER if "Noise" in BROADER[label] or label.startswith(("Inside,", "Outside,"))}
)

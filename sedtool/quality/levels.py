"""The levels at which predictions are scored, and their usual tolerances. Light enough for --help."""

from typing import Literal, TypeAlias, get_args

Level: TypeAlias = Literal["label", "segment", "event", "overlap"]
LEVELS: tuple[str, ...] = get_args(Level)
SEGMENT_S = 1.0
COLLAR_S = 0.2
IOU = 0.5

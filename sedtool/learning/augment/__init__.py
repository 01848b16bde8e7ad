"""Making more examples of a label from a few. `pieces.py` has what the methods share."""

from typing import Literal

Augment = Literal["none", "dba", "guided", "gan"]  # each but the first is a module with a `make`

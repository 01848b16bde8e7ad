"""The settings that turn scores into events."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Literal, Self, get_args

from sedtool.errors import SedtoolError
from sedtool.models.spec import EventDefaults

Keep = Literal["top", "all"]


@dataclass(frozen=True)
class MapRow:
    """One row of a label map. With no threshold of its own it takes the rule's."""

    model_label: str
    project_label: str
    threshold: float | None = None
    place: str = field(default="", compare=False, repr=False)  # its file and line, for messages


@dataclass(frozen=True)
class EventRule:
    threshold: float | None = None  # None: the model's own
    keep: Keep | None = None  # None: the top event with `plain` and in tasks, and otherwise all
    smooth_s: float = 0.0
    min_duration_s: float = 0.0
    merge_gap_s: float = 0.0
    labels: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    label_map: tuple[MapRow, ...] = ()
    plain: bool = False
    collapse: bool = False
    max_labels: int | None = None

    @property
    def keeps_top(self) -> bool:
        return self.keep == "top" or (self.keep is None and self.plain)

    def for_tasks(self, defaults: EventDefaults) -> Self:
        """Annotators check a few regions, but a trained model's corrections must show it every repeat."""
        return self if defaults.learned else replace(self, keep=self.keep or "top")

    def changed_options(self) -> dict[str, object]:
        """Those that differ from their defaults, so that a new option leaves model versions as they were."""
        given = {
            one.name: getattr(self, one.name)
            for one in fields(self)
            if getattr(self, one.name) != one.default
        }
        return {
            name: float(value) if isinstance(value, int) else value for name, value in sorted(given.items())
        }

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SedtoolError(f"threshold is {self.threshold}; give a score from 0 to 1")
        if self.keep not in (None, *get_args(Keep)):
            raise SedtoolError(f"keep is {self.keep!r}; choose from {', '.join(get_args(Keep))}")
        if self.max_labels is not None and self.max_labels < 1:
            raise SedtoolError(f"max labels is {self.max_labels}; give 1 or more")
        for name in ("smooth", "min_duration", "merge_gap"):
            if not 0 <= (seconds := getattr(self, f"{name}_s")) < math.inf:
                raise SedtoolError(f"{name.replace('_', ' ')} is {seconds}; give 0 or more seconds")

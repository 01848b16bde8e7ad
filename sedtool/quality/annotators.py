"""How well people agree who annotated the same task."""

from dataclasses import dataclass, field, replace
from itertools import combinations

from sedtool.annotations import WHOLE_RECORDING
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.readers.studio_export import task_annotations
from sedtool.quality.metrics import Tally


@dataclass
class AnnotatorAgreement:
    """Of each pair of a task's annotators, one stands for the predictions and one for the reference."""

    tally: Tally = field(default_factory=Tally)
    tasks: int = 0
    annotators: set[str] = field(default_factory=set)

    def add(self, task: Task) -> None:
        """Raises RecordingError."""
        finished = sorted(
            (one for one in task.annotations or () if not one.is_skip), key=lambda a: a.updated_at
        )
        latest = {one.annotator: one.result for one in finished}
        if len(latest) > 1:
            self.tasks += 1
            self.annotators.update(latest)
            for one, other in combinations([task_annotations(task, result) for result in latest.values()], 2):
                self.tally.add(replace(one, checked_s=WHOLE_RECORDING), other.events, other.tags)

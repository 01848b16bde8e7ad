"""Planning for "Label All Tasks" to show a run's predictions.

It shows one model version for the whole project. So before that changes, each open task that would go
blank gets a marked copy, under the new name, of the prediction that it should show.
"""

from collections.abc import Iterable, Iterator, Mapping

from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import COPIED_FROM, Prediction
from sedtool.formats.label_studio.tasks import Task
from sedtool.studio.duplicates import OWN_VERSIONS
from sedtool.studio.layout import Layout
from sedtool.studio.plan import Change, has_own


def may_go_blank(tasks: Iterable[Task], pushed: Mapping[int, str], shown: str, target: str) -> list[Task]:
    """`pushed` is this run's model version for each of its tasks, by id."""
    return [t for t in tasks if t.predictions and not t.is_labeled and pushed.get(t.id, shown) != target]


def plan_copies(
    tasks: Iterable[Task], pushed: Mapping[int, str], shown: str, target: str, layout: Layout
) -> Iterator[Change]:
    for task in tasks:
        source = task.newest(pushed[task.id]) if task.id in pushed else _showing(task, shown, target)
        if source is None:
            continue
        mark = {COPIED_FROM: source.copied_from or source.version}
        items = [item | mark for item in source.items or () if layout.accepts(item)]
        present = task.newest(target)
        # An empty copy could carry no mark, and would pass for the new version's own finding.
        if items and not (present and _unmarked(present.items or ()) == _unmarked(items)):
            score = source.score if 0 <= (source.score or 0) <= 1 else None
            yield Change("copy", task, prediction=Prediction(target, score, items))


def _showing(task: Task, shown: str, target: str) -> Prediction | None:
    own = [prediction for prediction in task.predictions if prediction.version.startswith(OWN_VERSIONS)]
    source = task.newest(shown) or (own[-1] if own else None)
    # A run that was cut short may have brought this task up to date already.
    ahead = task.newest(target) if has_own(task, target) else None
    return None if source and ahead and (ahead.id or 0) >= (source.id or 0) else source


def _unmarked(items: Iterable[Json]) -> list[Json]:
    return [item | {COPIED_FROM: None} for item in items]

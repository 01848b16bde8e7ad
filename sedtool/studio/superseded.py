"""Planning to remove our own predictions that newer ones have replaced, from tasks that are still open."""

from collections.abc import Iterable, Iterator, Mapping

from sedtool.formats.label_studio.results import Prediction
from sedtool.formats.label_studio.tasks import Task
from sedtool.studio.duplicates import OWN_VERSIONS
from sedtool.studio.plan import Change


def may_have_superseded(tasks: Iterable[Task], pushed: Mapping[int, str], updated: set[int]) -> list[Task]:
    """From the listing alone, so that a project which is tidy costs no more requests."""

    def fewest(task: Task) -> int:
        """Beside its own, a task may need a copy under the shown version, and one for each annotation."""
        return 1 + (task.needs_details and task.id not in pushed) + len(task.parent_ids)

    return [t for t in tasks if not t.is_labeled and (t.id in updated or len(_own(t)) > fewest(t))]


def plan_superseded(tasks: Iterable[Task], pushed: Mapping[int, str], shown: str) -> Iterator[Change]:
    """`pushed` is this run's model version for each of its tasks, by id."""
    for task in tasks:
        own = _own(task)
        findings = [prediction for prediction in own if not prediction.copied_from]
        current = task.newest(pushed[task.id]) if task.id in pushed else findings[-1] if findings else None
        needed = {one.id for one in (current, task.newest(shown)) if one}
        for prediction in own if not task.is_labeled else ():
            if prediction.id not in needed and not task.may_refer_to(prediction):
                yield Change("withdraw", task, prediction=prediction)


def _own(task: Task) -> list[Prediction]:
    return [prediction for prediction in task.predictions if prediction.version.startswith(OWN_VERSIONS)]

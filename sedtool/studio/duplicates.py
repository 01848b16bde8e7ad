"""Planning to take back what was sent twice, as by runs on two machines or a request that landed late.

The server has no way to write only if absent. Every run keeps the oldest, so runs cannot undo each other.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise

from sedtool.formats.label_studio.tasks import PUSH_KEY, Task
from sedtool.studio.identity import has_other_audio, place_of
from sedtool.studio.plan import Change, is_recent

OWN_VERSIONS = "sedtool-"


def duplicate_tasks(tasks: Iterable[Task]) -> list[tuple[Task, Task]]:
    """Each as (the oldest for its audio and place, the duplicate)."""
    originals: dict[object, list[Task]] = defaultdict(list)
    pairs = []
    for task in sorted((task for task in tasks if task.url and not task.is_stale), key=lambda task: task.id):
        same_place = originals[place_of(task), task.span]
        if original := next((older for older in same_place if not has_other_audio(older, task)), None):
            pairs.append((original, task))
        else:
            same_place.append(task)
    return pairs


def plan_task_removals(pairs: Iterable[tuple[Task, Task]]) -> Iterator[Change]:
    """Only tasks that push made and nobody has worked on. The original gets any version that it lacks."""
    copies: dict[object, Change] = {}
    for original, duplicate in pairs:
        if PUSH_KEY in duplicate.meta:
            missing = (p for p in duplicate.predictions if not original.newest(p.version))
            copies |= {(original.id, p.version): Change("copy", original, prediction=p) for p in missing}
            if not duplicate.is_worked_on:
                yield Change("remove", duplicate)
    yield from copies.values()


def plan_withdrawals(tasks: Iterable[Task], versions: Container[str]) -> Iterator[Change]:
    """An annotation points to the prediction that it began from, so tasks with any are left alone."""
    for task in tasks:
        recent = [p for p in task.predictions if is_recent(p, task) and not task.is_worked_on]
        for earlier, later in pairwise(sorted(recent, key=lambda prediction: prediction.version)):
            is_ours = later.version in versions or later.version.startswith(OWN_VERSIONS)
            if is_ours and earlier.to_json() == later.to_json():
                yield Change("withdraw", task, prediction=later)

"""Taking back what was sent twice, as by runs on two machines or a request that landed late.

The server has no way to write only if absent. Every run keeps the oldest, so runs cannot undo each other.
"""

from collections import defaultdict
from itertools import pairwise

from sedtool.studio.held import PUSH_KEY, Held
from sedtool.studio.writes import Writer

OWN_VERSIONS = "sedtool-"


def remove_twin_tasks(writer: Writer) -> int:
    """Only tasks that push made and nobody has worked on. Returns how many other twins remain."""
    groups: dict[object, list[Held]] = defaultdict(list)
    for held in writer.ledger.tasks.values():
        groups[held.identity].append(held)
    pairs = [(group[0], twin) for group in groups.values() for twin in group[1:]]
    ours = [(first, twin) for first, twin in pairs if PUSH_KEY in twin.meta]
    writer.ledger.study(held for pair in ours for held in pair)
    missing = {
        (first.id, prediction["model_version"]): (first, _content(prediction))
        for first, twin in ours
        for prediction in twin.predictions or ()
        if not first.newest(prediction["model_version"])
    }
    writer.add_predictions(list(missing.values()))
    remaining = len(pairs) - len(ours)
    for first, twin in ours:
        # An annotator may have begun since, and SQLite gives a deleted task's id to the next task.
        writer.ledger.study([twin], again=True)
        if twin.is_worked_on:
            remaining += 1
        elif twin.identity == first.identity:
            writer.server.delete(f"tasks/{twin.id}/")
    if ours:
        writer.ledger.refresh()
    return remaining


def remove_twin_predictions(writer: Writer, versions: set[str]) -> None:
    """An annotation points to the prediction that it began from, so tasks with any are left alone."""
    suspects = [held for held in writer.ledger.tasks.values() if held.prediction_count > len(held.versions)]
    writer.ledger.study(suspects)
    for held in suspects:
        recent = [] if held.is_worked_on else list(filter(held.is_recent, held.predictions or ()))
        for earlier, later in pairwise(sorted(recent, key=lambda p: p["model_version"] or "")):
            version = later["model_version"] or ""
            if _content(earlier) == _content(later) and (
                version in versions or version.startswith(OWN_VERSIONS)
            ):
                writer.server.delete(f"predictions/{later['id']}/")


def _content(prediction: dict[str, object]) -> dict[str, object]:
    return {name: prediction[name] for name in ("model_version", "score", "result")}

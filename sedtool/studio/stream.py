"""Making "Label All Tasks" show a run's predictions.

The stream shows one model version for the whole project. So before that changes, each open task that
would go blank gets a marked copy, under the new name, of the prediction that it should show.
"""

from collections.abc import Mapping

from sedtool.messages import note, warn
from sedtool.studio.held import COPIED_FROM, Held, copied_from
from sedtool.studio.layout import Layout
from sedtool.studio.ledger import chunks
from sedtool.studio.project import read_project
from sedtool.studio.reporter import Reporter
from sedtool.studio.tasks import Json
from sedtool.studio.twins import OWN_VERSIONS
from sedtool.studio.writes import BATCH_TASKS, Writer


def show_in_stream(writer: Writer, layout: Layout, wanted: Mapping[int, str], report: Reporter) -> None:
    """`wanted` is this run's model version for each of its tasks, by id."""
    project = read_project(writer.server, writer.project.id)
    shown, versions = project.shown_version, set(wanted.values())
    if not project.shows_predictions:
        warn(
            'annotators will see no predictions: turn on "Use predictions to prelabel tasks" in the '
            "project's Settings, Annotation, and push again"
        )
        return
    if versions <= {shown}:
        return
    if shown and any(model["title"] == shown for model in writer.server.get("ml/", project=project.id)):
        warn(
            f"the labeling stream is pre-filled by the live model {shown!r}; to show these predictions, "
            "choose their version in the project's Settings, Annotation"
        )
        return
    target = shown if shown in versions else wanted[max(wanted)]

    def copy() -> None:
        others = [
            held
            for held in writer.ledger.tasks.values()
            if held.prediction_count and not held.is_labeled and wanted.get(held.id, shown) != target
        ]
        for some in chunks(others, BATCH_TASKS):
            writer.ledger.study(some)
            sources = [(held, _source(held, wanted.get(held.id), shown, target)) for held in some]
            copies = [(held, _copy(source, target, layout)) for held, source in sources if source]
            writer.add_predictions([pair for pair in copies if _changes_anything(*pair)])

    writer.surely(copy)
    if target != shown:
        writer.server.patch(f"{project.path}/", {"model_version": target})
        if shown:
            note(f"annotators now see {target} in place of {shown}")


def _source(held: Held, pushed: str | None, shown: str, target: str) -> Json | None:
    if pushed:
        return held.newest(pushed)
    own = [p for p in held.predictions or () if str(p["model_version"]).startswith(OWN_VERSIONS)]
    source = held.newest(shown) or (own[-1] if own else None)
    # A run that was cut short may have brought this task up to date already.
    ahead = held.newest(target) if held.has_own(target) else None
    return None if source and ahead and ahead["id"] >= source["id"] else source


def _copy(source: Json, target: str, layout: Layout) -> Json:
    mark = {COPIED_FROM: copied_from(source) or source["model_version"]}
    score = source["score"] if 0 <= (source["score"] or 0) <= 1 else None
    result = [item | mark for item in source["result"] if layout.accepts(item)]
    return {"model_version": target, "score": score, "result": result}


def _changes_anything(held: Held, copy: Json) -> bool:
    """An empty copy could carry no mark, and would pass for the new version's own finding."""

    def unmarked(prediction: Json) -> list[Json]:
        return [item | {COPIED_FROM: None} for item in prediction["result"]]

    present = held.newest(copy["model_version"])
    return bool(copy["result"]) and not (present and unmarked(present) == unmarked(copy))

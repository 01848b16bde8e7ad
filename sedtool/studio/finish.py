"""The end of a push: taking back what is no longer needed, and showing annotators this run's predictions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sedtool.formats.label_studio.tasks import PUSH_KEY
from sedtool.messages import note, warn
from sedtool.studio.display import may_go_blank, plan_copies
from sedtool.studio.duplicates import duplicate_tasks, plan_task_removals, plan_withdrawals
from sedtool.studio.matching import match_tasks
from sedtool.studio.pieces import plan_replacements
from sedtool.studio.plan import Change, has_own
from sedtool.studio.project import read_project
from sedtool.studio.session import Session
from sedtool.studio.superseded import may_have_superseded, plan_superseded


def finish(session: Session) -> None:
    listing = session.listing

    def removals() -> Iterable[Change]:
        pairs = duplicate_tasks(listing.tasks.values())
        listing.details(task for pair in pairs if PUSH_KEY in pair[1].meta for task in pair)
        return plan_task_removals((listing.tasks[one.id], listing.tasks[other.id]) for one, other in pairs)

    def replacements() -> Iterable[Change]:
        plan = partial(plan_replacements, listing.index, [change.task for change in session.done])
        listing.details(change.task for change in plan())  # only these show a draft
        return plan()

    def withdrawals() -> Iterable[Change]:
        suspects = [
            t for t in listing.tasks.values() if len({p.version for p in t.predictions}) < len(t.predictions)
        ]
        return plan_withdrawals(listing.details(suspects), set(versions))

    listing.refresh()
    if pairs := duplicate_tasks(listing.tasks.values()):
        session.carry_out(removals)
    if kept := len(pairs) - sum(change.action == "remove" for change in session.done):
        warn(
            f"{kept:,} of the project's tasks repeat another's audio, as after a second import or a "
            "storage sync; the oldest of each gets the predictions"
        )
    session.carry_out(replacements)
    versions, pushed = _pushed_versions(session)
    if versions and session.setup.project_id:
        shown = _show(session, versions, pushed)
        updated = {change.task.id for change in session.done if change.action in ("update", "copy")}
        suspects = partial(may_have_superseded, pushed=pushed, updated=updated)
        session.carry_out(
            lambda: plan_superseded(listing.details(suspects(listing.tasks.values())), pushed, shown)
        )
    session.carry_out(withdrawals)
    results = [change.wanted.result for change in session.done if change.wanted and change.wanted.result]
    found = Counter(label for result in results for label in result.labels)
    session.setup.finish(label for label, _ in found.most_common())


def _pushed_versions(session: Session) -> tuple[list[str], dict[int, str]]:
    """The version of each prediction that this run stands for, and the same by task id."""
    listing, wanted = session.listing, list(session.wanted.values())
    found = match_tasks(wanted, listing.index, replace(session.evidence, taken={}))
    found = [task if task and not task.is_labeled else None for task in found]
    listing.details(task for task in found if task and task.needs_details)
    planned = {change.wanted.place for change in session.done if change.wanted and session.settings.dry_run}
    versions, pushed = list[str](), dict[int, str]()
    for one, match in zip(wanted, found, strict=True):
        task = listing.tasks.get(match.id) if match else None
        if one.prediction and ((task and has_own(task, one.prediction.version)) or one.place in planned):
            versions.append(one.prediction.version)
            pushed |= {task.id: versions[-1]} if task else {}
    return versions, pushed


def _show(session: Session, versions: Sequence[str], pushed: Mapping[int, str]) -> str:
    """Returns the version that annotators get from now on."""
    client, listing = session.client, session.listing
    project = read_project(client, session.setup.project.id)
    shown = project.shown_version
    target = shown if shown in versions else versions[-1]

    def copies() -> Iterable[Change]:
        tasks = listing.details(may_go_blank(listing.tasks.values(), pushed, shown, target))
        return plan_copies(tasks, pushed, shown, target, session.layout)

    if not project.shows_predictions:
        warn(
            'annotators will see no predictions: turn on "Use predictions to prelabel tasks" in the '
            "project's Settings, Annotation, and push again"
        )
    elif set(versions) == {shown}:
        pass
    elif shown and any(model["title"] == shown for model in client.get("ml/", project=project.id)):
        warn(
            f"the labeling stream is pre-filled by the live model {shown!r}; to show these predictions, "
            "choose their version in the project's Settings, Annotation"
        )
    else:
        session.carry_out(copies)
        if target != shown:
            if not session.settings.dry_run:
                client.patch(f"projects/{project.id}/", {"model_version": target})
            session.shown_version = target
            if shown:
                when = "would" if session.settings.dry_run else "now"
                note(f"annotators {when} see {target} in place of {shown}")
    return session.shown_version or shown

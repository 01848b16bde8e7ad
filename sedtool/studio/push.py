"""The push job: bringing a project's tasks up to date, each exactly once."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import local_path
from sedtool.messages import note, warn
from sedtool.records import Failure
from sedtool.studio.client import Client
from sedtool.studio.finish import finish
from sedtool.studio.plan import Change
from sedtool.studio.playable import plays
from sedtool.studio.session import Session
from sedtool.studio.settings import PushSettings
from sedtool.studio.sources import Recordings, TaskFiles
from sedtool.wording import first_few, quoted_few

_MOST_READABLE_REGIONS, _LONGEST_HANDY_S = 500, 300


@dataclass(frozen=True)
class Outcome:
    """What was done, or in a dry run, what would be."""

    project_id: int | None
    changes: list[Change]
    shown_version: str | None  # if annotators get another version than before
    order: str | None  # if they get the tasks in another order
    added_labels: list[str]
    error: SedtoolError | None  # that stopped the run after some changes


def push(
    source: Recordings | TaskFiles,
    client: Client,
    settings: PushSettings,
    on_failure: Callable[[Failure], None],
    on_skipped: Callable[[str, int], None],
) -> Outcome:
    """Raises if it stops before it has changed anything."""
    fault = None
    with ExitStack() as resources:
        session = Session(client, settings, on_failure, on_skipped, resources)
        try:
            source.send(session)
            if session.is_open:
                finish(session)
        except SedtoolError as error:
            if settings.dry_run or not session.done:
                raise
            fault = error
    _warn_of_problems(session)
    setup = session.setup
    return Outcome(
        setup.project_id, session.done, session.shown_version, setup.new_order, setup.added_labels, fault
    )


def _warn_of_problems(session: Session) -> None:
    sent = [c.wanted for c in session.done if c.wanted and c.action in ("add", "update")]
    if left_out := Counter(label for one in sent for label in session.layout.left_out(one.result)):
        counted = first_few((f"{label!r} ({n:,})" for label, n in left_out.most_common()), 20)
        warn(
            f"left out labels that the project lacks, with their numbers of recordings: {counted}. "
            "Add them to its config, or map them with --labels FILE"
        )
    unplayable = []
    for one in sent:
        # Ready tasks go by their suffix, since opening each file would take longer than sending it.
        at_hand = one.path if one.path == one.recording.path else None
        if not (one.upload or plays(local_path(one.task.url) or one.task.url.partition("?")[0], at_hand)):
            unplayable.append(one.task.name)
    if unplayable:
        warn(f"browsers cannot play {quoted_few(unplayable)}; --upload converts such files")
    if crowded := [
        one.task.name for one in sent if one.result and len(one.result.regions) > _MOST_READABLE_REGIONS
    ]:
        warn(
            f"over {_MOST_READABLE_REGIONS} regions are hard to read in {quoted_few(crowded)}; "
            "try --keep top if it is off, --max-labels or a higher --threshold, or --piece"
        )
    added = [change.wanted.task for change in session.done if change.wanted and change.action == "add"]
    if long := [task.name for task in added if not task.span and (task.duration_s or 0) > _LONGEST_HANDY_S]:
        note(
            f"long recordings are hard to annotate whole; --piece 60 makes short tasks of {quoted_few(long)}"
        )
    last_changes = {change.task.id: change for change in session.done}.values()
    if stale := [f"{c.name!r} (task {c.task.id})" for c in last_changes if c.action == "stale"]:
        warn(
            f"the audio of {first_few(stale)} was replaced. Such tasks are stale, and their annotations are "
            "not used, until their own audio is pushed again from any folder"
        )

"""The plan by itself: records in, changes out."""

import pytest

from sedtool.formats.label_studio.results import Prediction, Result
from sedtool.formats.label_studio.tasks import Task
from sedtool.records import Recording
from sedtool.studio.duplicates import duplicate_tasks
from sedtool.studio.identity import TaskIndex, Wanted
from sedtool.studio.layout import Layout
from sedtool.studio.matching import Evidence
from sedtool.studio.plan import plan_tasks
from tests.studio.conftest import config_of

V1 = Prediction("v1")


def task(name, sha256, id_=0, is_worked_on=False, **meta):
    meta |= {"recording": name, "sha256": sha256}
    return Task(f"/data/local-files/?d={name}", meta, (V1,), id=id_, parent_ids=(None,) * is_worked_on)


def planned(wanted, stored, moved=()):
    evidence = Evidence(has_moved={(one.url, one.sha256): one.id in moved for one in stored})
    wanted = [Wanted(Recording(one.name, one.name), one, V1, Result()) for one in wanted]
    plan = plan_tasks(wanted, TaskIndex(stored), evidence, Layout(config_of("Dog"), tags=False))
    return [(change.action, change.name, change.task.id) for change in plan.changes]


def test_pieces_of_one_recording_are_told_apart_by_their_spans():
    stored = [task("x/1.wav", "A", 1, span_s=[0, 60]), task("x/2.wav", "A", 2, span_s=[60, 120])]
    wanted = [task("y/late.wav", "A", span_s=[60, 120]), task("y/whole.wav", "A")]
    assert planned(wanted, stored, moved={1, 2}) == [
        ("relink", "y/late.wav at 00:01:00", 2),
        ("add", "y/whole.wav", 0),
    ]


def test_equal_files_that_moved_keep_the_tasks_with_their_names():
    stored = [task("x/a.wav", "A", 1), task("x/b.wav", "A", 2), task("x/c.wav", "A", 3)]
    wanted = [task("y/0.wav", "A"), task("y/1.wav", "A"), task("y/a.wav", "A")]
    changes = [("relink", "y/0.wav", 2), ("add", "y/1.wav", 0), ("relink", "y/a.wav", 1)]
    assert planned(wanted, stored, moved={1, 2}) == changes


@pytest.mark.parametrize("is_worked_on", [False, True])
def test_a_task_follows_its_audio_when_another_file_takes_its_place(is_worked_on):
    stored = [task("card/1.wav", "A", 1, is_worked_on)]
    wanted = [task("card/1.wav", "B"), task("done/1.wav", "A")]
    assert planned(wanted, stored, moved={1}) == [("add", "card/1.wav", 0), ("relink", "done/1.wav", 1)]


def test_audio_that_comes_back_to_its_link_takes_its_stale_task_again():
    stored = [task("x/a.wav", "A", 1, True, sedtool_stale=True), task("x/a.wav", "B", 2)]
    assert planned([task("x/a.wav", "A")], stored) == [("stale", "x/a.wav", 2), ("relink", "x/a.wav", 1)]
    assert planned([task("x/a.wav", "B")], stored) == []


def test_a_deleted_task_holds_back_only_its_own_recording():
    wanted = [task("x/a.wav", "B"), task("x/b.wav", "C"), task("x/equal.wav", "C")]
    stored = [task("x/a.wav", "A", -1), task("x/b.wav", "C", -2)]
    assert planned(wanted, stored) == [("add", "x/a.wav", 0), ("add", "x/equal.wav", 0)]


def test_tasks_at_one_link_are_duplicates_only_with_the_same_audio():
    tasks = [task("x/a.wav", sha256, id_) for id_, sha256 in enumerate(["A", "B", "B", None], 1)]
    assert [(one.id, other.id) for one, other in duplicate_tasks(tasks)] == [(2, 3), (1, 4)]

"""Annotations coming back: `pull`, and --project in the commands that read them."""

import json

import pytest

from tests.learning.conftest import limit_steps
from tests.studio.conftest import STARTER, regions


def figures(site, *arguments):
    return json.loads(site.sedtool("evaluate", *arguments, "--project", site.title, "--format", "json").out)


@pytest.fixture
def corrected(site):
    """One task accepted, one redrawn, one skipped and one open."""
    site.add("=a.wav"), site.add("day 2/b.ogg", "street.ogg")
    site.add("skipped.mp3", "radio.mp3"), site.add("z open.flac", "breaking_glass.flac")
    site.push("--keep", "all")
    accepted, redrawn, skipped, _ = site.tasks
    site.accept(accepted)
    site.annotate(redrawn, regions("Dog", "Cat"))
    site.accept(skipped, was_cancelled=True)
    return site


@pytest.mark.parametrize("form", ["csv", "dcase", "jsonl", "raven", "audacity"])
def test_every_format_reads_back_as_the_project(corrected, tmp_path, form):
    corrected.pull("--format", form, "--out-dir", folder := tmp_path / "pulled")
    names = sorted(str(path.relative_to(folder)) for path in folder.glob("[!.]*") if path.is_file())
    assert len(names) == 1 and names[0].startswith("=a.wav.") and any(folder.glob("day 2/b.ogg.*"))
    scored = figures(corrected, folder)
    assert scored["overall"]["overlap"]["f1"] == 1 and scored["recordings"]["matched"] == 2


def test_pull_gives_own_names_and_paths_and_changes_nothing(corrected, proxy, tmp_path):
    proxy.seen.clear()
    assert corrected.sedtool("pull", "--project", corrected.title.lower()).out.splitlines()[-2:] == [
        "day 2/b.ogg,Dog,0.000000,1.000000,0.5",
        "day 2/b.ogg,Cat,1.000000,2.000000,0.5",
    ]
    assert [one["path"] for one in corrected.pull()] == [
        str(corrected.folder / name) for name in ("=a.wav", "day 2/b.ogg")
    ]
    corrected.pull("-o", raw := tmp_path / "export.json")
    address = f"/api/projects/{corrected.project['id']}/export?exportType=JSON"
    assert raw.read_bytes() == corrected.server.request("GET", address).content
    assert (
        "--out-dir"
        in corrected.sedtool("pull", "--project", corrected.title, "--format", "audacity", code=2).err
    )
    assert proxy.writes == []


def test_a_project_that_is_not_there_or_not_annotated_is_explained(site, proxy):
    site.add("a.wav")
    site.push()
    proxy.seen.clear()
    assert (
        f"nearest title is {site.title!r}" in site.sedtool("pull", "--project", site.title + "x", code=2).err
    )
    assert site.pull("--format", "csv") == "recording,label,onset_s,offset_s,confidence\n"
    said = site.sedtool("tune", site.folder, "--project", site.title, *STARTER, code=2).err
    assert "no annotations yet" in said and proxy.writes == []
    assert "either" in site.sedtool("audit", site.folder, "--project", 1, "--reference", "a.csv", code=2).err
    assert "--project" in site.sedtool("audit", site.folder, code=2).err


@pytest.mark.parametrize("options", [[], ["--upload"]])
def test_namesakes_from_two_folders_stay_apart(site, options):
    site.add("north/a.wav"), site.add("south/a.wav", "street.ogg")
    for name, label in (("north", "Dog"), ("south", "Cat")):
        site.push(*options, path=site.folder / name)
        site.annotate(site.tasks[-1], regions(label))
    found = [(one["recording"].split("/")[-2:], one["events"][0]["label"]) for one in site.pull()]
    assert found == [(["north", "a.wav"], "Dog"), (["south", "a.wav"], "Cat")]


def test_a_name_from_the_server_cannot_leave_the_folder(site, tmp_path):
    task = site.task("a.wav", "Dog")
    task["meta"]["recording"] = "/../../up.wav"
    site.pipe([task])
    site.annotate(site.tasks[0])
    site.pull("--out-dir", tmp_path / "a" / "b")
    assert list(tmp_path.rglob("*.csv")) == [tmp_path / "a" / "b" / "up.wav.csv"]


def test_ticks_come_back_as_labels_without_times(site):
    site.add("a.wav")
    site.push("--tags")
    tick = {"from_name": "tags", "to_name": "audio", "type": "choices", "value": {"choices": ["Cat"]}}
    site.annotate(site.tasks[0], [tick])
    assert site.pull("--format", "csv").splitlines()[1:] == ["a.wav,Cat,,,"]
    assert "without times" in site.sedtool("pull", "--project", site.title, "--format", "raven").err


@pytest.mark.parametrize("command", [["tune"], ["audit", "--runs", 1]])
def test_a_project_stands_in_for_its_export(corrected, tmp_path, command):
    corrected.pull("-o", export := tmp_path / "export.json")
    by_project, by_file = (
        corrected.sedtool(*command, corrected.folder, *STARTER, *source).out
        for source in (("--project", corrected.title), ("--reference", export))
    )
    assert by_project == by_file and len(by_file.splitlines()) > 1


@pytest.mark.parametrize("server", ["stand-in"], indirect=True)
def test_train_learns_from_a_project_once(corrected, tmp_path, monkeypatch):
    limit_steps(monkeypatch, 5)
    corrected.pull("-o", export := tmp_path / "export.json")
    train = "train", corrected.folder, *STARTER, "-o", tmp_path / "ours.safetensors"
    assert "warning: left out" not in corrected.sedtool(*train, "--project", corrected.title).err
    assert "unchanged" in corrected.sedtool(*train, "--reference", export).err


def test_evaluate_shows_what_each_version_cost(site):
    def tasks(names, version):
        made = [site.task(name, "Dog", "Cat", version=version, audio=name) for name in names]
        return [task | {"meta": task["meta"] | {"duration_s": 30}} for task in made]

    site.pipe(tasks(["a.wav", "b.wav", "c.wav"], "sedtool-first"))
    moved = regions("Dog", "Cat", "Dog")[::2]
    moved[0]["value"]["end"] = 0.5
    site.accept(site.tasks[0], result=moved, lead_time=90)
    site.pipe(tasks(["b.wav"], "sedtool-better"))
    site.accept(site.tasks[1], lead_time=15)
    site.accept(site.tasks[2], lead_time=30)  # it shows a copy of the first version's prediction
    none = dict.fromkeys(["kept", "moved", "relabelled", "deleted", "added"], 0)
    assert list(figures(site)["versions"].items()) == [
        (
            "sedtool-first",
            none
            | {"tasks": 2, "kept": 2, "moved": 1, "deleted": 1, "added": 1, "minutes_per_audio_minute": 2},
        ),
        ("sedtool-better", none | {"tasks": 1, "kept": 2, "minutes_per_audio_minute": 0.5}),
    ]
    assert "sedtool-better      1     2" in site.sedtool("evaluate", "--project", site.title).out


def test_evaluate_finds_the_prediction_that_an_export_lacks(site):
    site.create()
    site.pipe([site.task("a.wav", "Cat")]), site.pipe([site.task("a.wav", "Dog", audio="2")])
    site.accept(site.tasks[0])
    assert list(figures(site)["labels"]) == ["Dog"]


def test_a_projects_prelabels_are_scored_against_a_reference(corrected, tmp_path):
    corrected.sedtool("detect", corrected.folder, *STARTER, "-o", reference := tmp_path / "all.csv")
    scored = figures(corrected, "--reference", reference)
    assert scored["overall"]["overlap"]["f1"] == 1 and scored["recordings"]["matched"] == 4


def test_agreement_is_between_people_and_by_their_latest_work(sedtool):
    def by(user, time, *labels, **more):
        return {"completed_by": user, "updated_at": time, "result": regions(*labels)} | more

    annotations = [
        [
            by(1, "1", "Cat", "Cat"),
            by(1, "3", "Dog", "Cat"),
            by(2, "2", "Dog", "Dog"),
            by(3, "4", was_cancelled=True),
        ],
        [by(1, "1", "Dog"), by(1, "2", "Cat")],
    ]
    export = [{"data": {"audio": f"{n}.wav"}, "annotations": some} for n, some in enumerate(annotations)]
    given = json.dumps(export).encode()
    agreement = json.loads(sedtool("evaluate", "-", "--format", "json", stdin=given).out)["agreement"]
    assert (agreement["tasks"], agreement["annotators"], agreement["f1"]["overlap"]) == (1, 2, 0.5)
    assert agreement["labels"]["Dog"]["overlap"] == pytest.approx(2 / 3)
    assert "agreement of 2 annotators on 1 task" in sedtool("evaluate", "-", stdin=given).out


def test_the_servers_export_says_who_annotated(site):
    site.pipe([site.task("a.wav", "Dog")])
    site.accept(site.tasks[0]), site.accept(site.tasks[0], completed_by=site.colleague())
    assert figures(site)["agreement"]["f1"]["overlap"] == 1

"""A task is known by its recording's content and span, whatever becomes of its link."""

import hashlib
import json
import shutil
import time
from urllib.parse import unquote

import pytest

from sedtool.store.identity import digest
from tests.conftest import SAMPLE_AUDIO
from tests.studio.conftest import IMPORT, STARTER, real_only, regions
from tests.studio.proxy import Reply, proxy_to


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def host(site):
    """A web server for the site's folder."""

    def serve(exchange):
        file = site.folder / unquote(exchange.path.removeprefix("/files/"))
        return (
            Reply(200, file.read_bytes(), [("Access-Control-Allow-Origin", "*")])
            if file.exists()
            else Reply(404)
        )

    with proxy_to(None, serve) as running:
        yield f"{running.url}/files"


def test_the_next_cards_upload_from_the_same_path_gets_its_own_task(site):
    first = site.add("REC001.wav").read_bytes()
    site.push("--upload")
    second = site.add("REC001.wav", "street.ogg").read_bytes()
    site.push("--upload")
    site.add("REC001.wav")
    assert "nothing new" in site.push("--upload").err
    assert site.audio[0] == first and site.counts == [1, 1]
    assert site.tasks[1]["meta"]["sha256"] == hashlib.sha256(second).hexdigest()


def test_replaced_audio_leaves_an_annotation_stale_until_its_own_audio_is_back(site):
    old = sha256(site.add("done.wav"))
    site.add("open.wav", "radio.mp3")
    site.push()
    site.annotate(site.tasks[0])
    annotations = site.tasks[0]["annotations"]
    new = sha256(site.add("done.wav", "street.ogg"))
    site.add("open.wav", "street.ogg")
    assert site.push("--dry-run").out == "stale\tdone.wav\nadd\tdone.wav\nupdate\topen.wav\n"
    assert "'done.wav' (task" in site.push().err
    assert site.push().err == "nothing new; 2 up to date\n"
    marks = [(task["meta"]["sha256"], task["meta"].get("sedtool_stale")) for task in site.tasks]
    assert marks == [(old, True), (new, None), (new, None)] and site.counts == [1, 1, 1]
    site.add("archive/first take.wav")
    site.push()
    assert "sedtool_stale" not in site.tasks[0]["meta"] and site.links[0] == site.url(
        "archive/first take.wav"
    )
    assert [a["result"] for a in site.tasks[0]["annotations"]] == [a["result"] for a in annotations]
    assert site.counts == [1, 1, 1]


@real_only
def test_a_stale_annotation_in_an_export_is_no_reference(site, server, tmp_path):
    site.add("a.wav")
    site.push()
    site.annotate(site.tasks[0])
    site.add("a.wav", "street.ogg")
    site.push()
    server.api("POST", f"tasks/{site.tasks[1]['id']}/annotations", {"result": regions("Dog")})
    export = server.api("GET", f"projects/{site.project['id']}/export", exportType="JSON")
    (tmp_path / "export.json").write_text(json.dumps(export))
    found = b"filename\tonset\toffset\tevent_label\na.wav\t0\t1\tDog\n"
    outcome = site.sedtool(
        "evaluate", "-", "--reference", tmp_path / "export.json", "--format", "json", stdin=found
    )
    assert json.loads(outcome.out)["overall"]["event"]["f1"] == 1 and "audio was replaced" in outcome.err


def test_an_old_task_file_cannot_make_the_present_audios_task_stale(site):
    site.add("a.wav")
    old = site.sedtool("detect", site.folder, *STARTER).out
    site.add("a.wav", "street.ogg")
    site.push()
    assert "detect it again" in site.pipe(old, code=2).err and site.counts == [1]


@pytest.mark.parametrize("is_hosted", [False, True])
def test_an_old_task_file_adds_no_dead_link_after_a_rename(site, host, is_hosted):
    options, path = ["--url-prefix", host] if is_hosted else [], site.add("a.wav")
    site.add("0.ogg", "street.ogg")
    old = site.sedtool("detect", site.folder, *STARTER, *options).out
    site.pipe(old)
    path.rename(site.folder / "b.wav")
    site.push(*options)
    links = site.links
    assert "has moved" in site.pipe(old, code=None).err and site.links == links


def test_an_old_task_file_does_not_upload_other_audio(site):
    site.create(), site.add("a.wav")
    old = site.sedtool("detect", site.folder, *STARTER).out
    site.add("a.wav", "street.ogg")
    assert "detect it again" in site.pipe(old, "--upload", code=2).err and site.tasks == []


@pytest.mark.parametrize("way", ["upload", "web server"])
def test_equal_files_are_told_from_moved_ones_though_the_server_learns_no_path(site, host, way):
    options = ["--upload"] if way == "upload" else ["--url-prefix", host, "--audio-root", site.folder]
    site.add("x/a.wav"), site.add("y/b.wav")
    for folder in "xyx":
        site.push(*options, path=site.folder / folder)
    (site.folder / "y/b.wav").rename(site.folder / "y/c.wav")
    site.push(*options, path=site.folder / "y")
    assert [task["meta"]["recording"] for task in site.tasks] == ["a.wav", "c.wav"]
    assert site.folder.name not in json.dumps(site.tasks)


@pytest.mark.parametrize("way", ["local files", "ready tasks", "web server", "upload"])
def test_a_renamed_folder_keeps_its_tasks_and_equal_files_stay_two(site, host, way):
    def push():
        options = {"web server": ["--url-prefix", host], "upload": ["--upload"]}.get(way, [])
        ready = way == "ready tasks" and site.sedtool("detect", site.folder, *STARTER).out
        return site.pipe(ready) if ready else site.push(*options)

    site.add("old/a.wav"), site.add("old/equal.wav"), site.add("old/z.ogg", "street.ogg")
    push()
    site.annotate(site.tasks[0])
    (site.folder / "old").rename(site.folder / "new")
    assert "a new link for 3 tasks" in push().err
    names = ["new/a.wav", "new/equal.wav", "new/z.ogg"]
    assert [task["meta"]["recording"] for task in site.tasks] == names and site.tasks[0]["annotations"]
    if way == "web server":
        assert site.links == [f"{host}/{name}" for name in names]
    else:
        assert site.audio == [(site.folder / name).read_bytes() for name in names]
    site.add("another.wav")
    assert "sent 1 task " in push().err and "nothing new" in push().err and site.counts == [1] * 4


def test_a_named_folder_that_was_renamed_is_served_again(site):
    audio = site.add("old/a.wav").read_bytes()
    site.push(path=site.folder / "old")
    moved = (site.folder / "old").rename(site.folder / "new")
    assert site.push("--dry-run", path=moved).out == "relink\ta.wav\n"
    site.push(path=moved)
    assert site.audio == [audio] and site.counts == [1]


def test_files_that_swap_names_keep_their_annotations(site):
    one, other = site.add("a.wav"), site.add("b.wav", "street.ogg")
    site.push()
    for task in site.tasks:
        site.annotate(task)
    before = site.audio
    one.rename(site.folder / "spare"), other.rename(one), (site.folder / "spare").rename(other)
    assert "stale" not in site.push().err and site.audio == before


@pytest.mark.parametrize("is_bucket", [False, True])
def test_one_prefix_for_two_folders_with_the_same_names_is_refused(site, host, is_bucket):
    site.add("north/a.wav"), site.add("south/a.wav", "street.ogg")
    top = "s3://bucket" if is_bucket else host
    north, south = site.folder / "north", site.folder / "south"
    site.push("--url-prefix", f"{top}/north", path=north)
    before = site.tasks
    assert "--audio-root" in site.push("--url-prefix", f"{top}/north", path=south, code=2).err
    ready = site.sedtool("detect", south, *STARTER, "--url-prefix", f"{top}/north").out
    assert "--audio-root" in site.pipe(ready, code=2).err and site.tasks == before
    for folder in (north, south):
        site.push("--url-prefix", top, "--audio-root", site.folder, path=folder)
    assert site.links == [f"{top}/north/a.wav", f"{top}/south/a.wav"] and site.counts == [1, 1]
    site.add("north/a.wav", "radio.mp3")
    site.push("--url-prefix", f"{top}/north", path=north)
    assert site.stream() == [["Music", "Speech"], ["Siren", "Speech"]]


@pytest.mark.parametrize("options", [[], ["--upload"]])
def test_a_deleted_task_stays_deleted_unless_restored(site, server, options):
    site.add("x/a.wav"), site.add("x/b.wav", "street.ogg")
    site.push(*options)
    server.api("DELETE", f"tasks/{site.tasks[1]['id']}")
    site.add("x/c.wav", "radio.mp3")  # on SQLite, its task gets the deleted one's id
    assert "1 deleted" in site.push(*options).err
    site.sedtool("cache", "--clear")
    (site.folder / "x").rename(site.folder / "y")
    assert "--restore" in site.push(*options).err and site.counts == [1, 1]
    site.push(*options, "--restore")
    assert site.push(*options).err == "nothing new; 3 up to date\n"


def test_neither_a_failed_import_nor_a_project_made_anew_counts_as_a_deletion(site, server, proxy):
    project, tasks = site.create(), [site.task("a.wav", "Dog")]
    proxy.on(IMPORT, lambda _: Reply(503), times=3)
    site.pipe(tasks, code=2)
    assert "sent 1 task " in site.pipe(tasks).err
    server.api("DELETE", f"projects/{project}")
    assert "sent 1 task " in site.pipe(tasks).err


def test_only_a_folder_that_was_named_is_served(site, server):
    file, hidden = site.add("x/a.wav"), site.add("x/.private/b.wav")
    said = site.push(path=file, code=2).err
    assert f"--serve {file.parent}" in said and "--upload" in said
    assert "--serve" in site.push("--dry-run", path=file, code=2).err
    (task,) = json.loads(site.sedtool("detect", file, *STARTER).out)
    site.add("other/c.wav")
    for claimed in (None, f"{site.folder.name}/other", ".", "", "..", [site.folder.name]):
        assert "--serve" in site.pipe([task | {"meta": {"folder": claimed}}], code=2).err
    assert server.projects(site.title) == []
    assert not server.request("GET", site.url(f"x/.private/{hidden.name}")).ok
    site.pipe(site.sedtool("detect", file.parent, *STARTER).out)
    site.push(path=site.add("x/b.ogg", "street.ogg"))  # served already
    assert not server.request("GET", site.url("other/c.wav")).ok
    site.push("--serve", site.folder / "other", path=site.folder / "other/c.wav")
    assert site.storages == [str(site.folder / "x"), str(site.folder / "other")] and site.counts == [1, 1, 1]


def test_a_dry_run_shows_a_switch_back_to_earlier_settings(site, proxy):
    site.add("a.wav")
    site.push()
    earlier = site.project["model_version"]
    site.pipe([site.task("b.wav", "Dog")])
    proxy.seen.clear()
    planned = site.push("--dry-run", path=(path := site.folder / "a.wav"))
    assert (
        planned.out.endswith(f"show\t{earlier}\n") and "nothing new" not in planned.err and proxy.writes == []
    )
    site.push(path=path)
    assert site.project["model_version"] == earlier and site.push("--dry-run", path=path).out == ""


def test_a_failed_audio_check_leaves_nothing(site, server, proxy):
    site.add("a.wav")
    proxy.on("GET /data/local-files", lambda _: Reply(403), times=2)
    assert "LOCAL_FILES_SERVING_ENABLED=true" in site.push(code=2).err and server.projects(site.title) == []
    site.create()
    site.push(code=2)
    assert site.tasks == [] and site.storages == []


def test_a_limit_of_one_import_a_second_is_waited_out(site, proxy):
    arrivals = []

    def limit(exchange):
        """Each import is too early at its first try, and at any other within a second of that."""
        arrivals.append(time.monotonic())
        if arrivals[-1] - arrivals[0] < 1:
            return Reply(429, headers=[("Retry-After", "1")])
        arrivals.clear()
        return exchange.forward()

    site.add("a.wav"), site.add("b.wav", "street.ogg")
    proxy.on(IMPORT, limit, times=999)
    site.push("--upload")
    assert site.counts == [1, 1] and proxy.tampered == 6  # two uploads and their tasks, each tried twice


def test_uploads_are_taken_back_when_their_import_is_refused(site, server, proxy):
    site.create(), site.add("a.wav")
    proxy.on(f"{IMPORT}return", lambda _: Reply(429, headers=[("Retry-After", "3600")]))
    assert "limits the rate" in site.push("--upload", code=2).err
    (upload,) = [
        request.split()[1] for request in proxy.seen if request.startswith("GET /api/import/file-upload")
    ]
    assert server.request("GET", upload).status_code == 404


@pytest.mark.parametrize("kind", ["linked", "uploaded", "ready"])
def test_a_project_that_version_0_1_filled_is_adopted(site, server, kind):
    """The tasks are as that version stored them."""
    project, options = site.create(), ["--upload"] if kind == "uploaded" else []
    server.api("POST", "storages/localfiles", {"project": project, "path": str(site.folder)})
    for name, sample in (("x/a.wav", "reading.wav"), ("x/b.wav", "reading.wav"), ("x/c.ogg", "street.ogg")):
        path, url = site.add(name, sample), site.url(name)
        key = digest(str(path) if options else url)
        if options:
            address = f"/api/projects/{project}/import?commit_to_project=false"
            (upload,) = server.request(
                "POST", address, files={"file": (path.name, path.read_bytes())}
            ).json()["file_upload_ids"]
            url = "/data/" + server.api("GET", f"import/file-upload/{upload}")["file"]
        meta = {"recording": name, "duration_s": 16.0, "sha256": sha256(path), "sedtool_key": key}
        meta |= {"sedtool_left_out": ["Wind"], "sedtool_outdated": 0} if name == "x/b.wav" else {}
        prediction = {"model_version": "sedtool-starter-0123456789", "score": 0.5, "result": regions("Dog")}
        server.api(
            "POST",
            f"projects/{project}/import",
            [{"data": {"audio": url}, "meta": meta, "predictions": [prediction]}],
        )
    site.annotate(site.tasks[0])
    before = site.tasks
    if kind == "ready":
        keys = ("recording", "duration_s", "sha256")
        file = [
            task | {"meta": {key: task["meta"][key] for key in keys}}
            for task in json.loads(site.sedtool("detect", site.folder, *STARTER).out)
        ]
        site.pipe(file)
    else:
        site.push(*options)
    assert [(task["id"], task["data"]["audio"]) for task in site.tasks] == [
        (task["id"], task["data"]["audio"]) for task in before
    ]
    assert site.counts == [1, 1, 1] and "Wind" in site.tasks[1]["meta"]["sedtool_left_out"]
    shutil.move(site.folder / "x", site.folder / "y")
    site.push(*options)
    assert site.counts == [1, 1, 1] and site.audio[2] == (SAMPLE_AUDIO / "street.ogg").read_bytes()

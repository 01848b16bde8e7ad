"""Local files, links and uploads."""

import io
import os
import shutil

import numpy as np
import pytest
import soundfile

from tests.conftest import SAMPLE_AUDIO
from tests.studio.conftest import IMPORT, STARTER, real_only
from tests.studio.proxy import Reply, proxy_to


@real_only
def test_odd_names_are_served_by_one_storage_that_a_sync_cannot_duplicate(site, server):
    paths = [site.add(name) for name in ("a #1 & +50%?.wav", "sub/한글.wav")]
    site.push()
    (storage,) = server.api("GET", "storages/localfiles", project=site.project["id"])
    assert storage["path"] == str(site.folder)
    server.api("POST", f"storages/localfiles/{storage['id']}/sync")
    assert site.audio == [path.read_bytes() for path in paths]


def test_an_unquoted_url_is_the_same_task(site):
    task = site.task("a #1.wav", "Dog")
    site.pipe([task | {"data": {"audio": f"/data/local-files/?d={site.folder.name}/a #1.wav"}}])
    site.pipe([task])
    assert site.audio == [b"audio"]


def test_a_wrong_audio_root_sends_nothing_and_names_the_right_one(site, server, monkeypatch):
    monkeypatch.delenv("LOCAL_FILES_DOCUMENT_ROOT")
    site.add("a.wav")
    assert f"--audio-root {server.root}" in site.push(code=2).err and not server.projects(site.title)
    site.push("--audio-root", server.root)
    assert site.counts == [1]


def test_a_server_that_has_the_folder_under_another_path(site, server, tmp_path):
    site.add("a.wav")
    here = shutil.copytree(site.folder, tmp_path / site.folder.name)
    said = site.push("--audio-root", tmp_path, path=here, code=2).err
    assert "--server-root" in said and str(server.root) in said
    site.push("--audio-root", tmp_path, "--server-root", server.root, path=here)
    assert site.audio == [(here / "a.wav").read_bytes()]


def test_files_that_no_storage_can_serve_fail_alone(site, server):
    site.add("good.wav"), site.add(os.fsdecode(b"caf\xe9.wav"))
    in_root = shutil.copy(SAMPLE_AUDIO / "reading.wav", server.root / f"{site.title}.wav")
    said = site.push(in_root, code=1).err
    assert "not UTF-8" in said and "one folder up" in said and site.counts == [1]
    site.push(in_root, "--upload")
    assert site.counts == [1, 1, 1]


def test_a_url_prefix_is_checked_without_the_token(site, server):
    site.add("a b.wav")
    asked = []

    def allow(exchange):
        asked.append(exchange)
        return Reply(206, b"R", (("Access-Control-Allow-Origin", "*"),))

    with proxy_to(server.url) as host:
        for answer in (lambda _: Reply(404), lambda _: Reply(206), allow):
            host.on("GET /files/a%20b.wav", answer)
        prefix = "--url-prefix", f"{host.url}/files"
        assert "gives 404" in site.push(*prefix, code=2).err
        assert "Access-Control-Allow-Origin" in site.push(*prefix, code=2).err
        assert not server.projects(site.title)
        site.push(*prefix)
        site.push(*prefix, "--no-audio-check")
    assert len(host.seen) == 3 and server.token not in str(asked[0].headers)
    assert "Cookie" not in asked[0].headers
    assert [task["data"]["audio"] for task in site.tasks] == [f"{host.url}/files/a%20b.wav"]


def test_a_bucket_without_a_storage_is_warned_of(site):
    site.add("a.wav")
    assert "source storage" in site.push("--url-prefix", "s3://bucket/audio").err
    assert "nothing new" in site.push("--url-prefix", "s3://bucket/audio").err


def test_unplayable_files_are_warned_of_and_converted_on_upload(site, server):
    samples, rate_hz = soundfile.read(SAMPLE_AUDIO / "reading.wav")
    soundfile.write(site.folder / "a.aiff", samples, rate_hz)
    soundfile.write(site.folder / "b.wav", samples, rate_hz, "IMA_ADPCM")
    plain = site.add("c #1.WAV")
    assert "cannot play 'a.aiff', 'b.wav';" in site.push("--dry-run").err
    assert "cannot play" not in site.push("--upload").err
    aiff, adpcm, unchanged = site.audio
    assert unchanged == plain.read_bytes() and soundfile.info(io.BytesIO(adpcm)).format == "FLAC"
    np.testing.assert_allclose(soundfile.read(io.BytesIO(aiff))[0], samples, atol=1e-4)


def test_uploads_are_known_again_after_a_fault_a_move_and_by_another_way_in(site, proxy, tmp_path):
    site.add("x/a.wav"), site.add("y/a.wav", "street.ogg")
    proxy.on(f"{IMPORT}return", lambda exchange: exchange.forward() and Reply(502))
    site.push("--upload")
    moved = shutil.copytree(site.folder, tmp_path / "moved")
    for path in (site.folder, site.folder / "y", moved):
        assert "nothing new" in site.push("--upload", path=path).err
    assert "nothing new" in site.pipe(site.sedtool("detect", site.folder, *STARTER).out, "--upload").err
    assert site.counts == [1, 1] and sum("commit_to_project" in request for request in proxy.seen) == 2
    elsewhere = shutil.copy(SAMPLE_AUDIO / "radio.mp3", tmp_path / "a.wav")
    site.push("--upload", path=elsewhere)
    assert site.counts == [1, 1, 1]


@real_only
def test_a_file_uploaded_by_hand_gains_a_prediction(site, server):
    project, path = site.create(), site.add("my take #1.wav")
    for content in (b"other audio of that name", path.read_bytes()):
        assert server.request("POST", f"/api/projects/{project}/import", files={"f": (path.name, content)}).ok
    site.push("--upload"), site.push("--upload")
    assert site.counts == [0, 1]


@pytest.mark.parametrize("status", [413, 500])
def test_a_file_too_large_to_upload_fails_alone(site, proxy, monkeypatch, status):
    monkeypatch.setattr("sedtool.studio.playable._UPLOAD_LIMIT_MIB", 0.001)
    site.add("a.wav"), site.add("b.wav")
    proxy.on("commit_to_project", lambda _: Reply(status))
    assert "DATA_UPLOAD_MAX_MEMORY_SIZE" in site.push("--upload", code=1).err and site.counts == [1]


def test_a_server_that_is_mounted_under_a_path(site, proxy):
    def unmount(exchange):
        exchange.path = exchange.path.removeprefix("/studio")
        return exchange.forward()

    proxy.on(" /studio/", unmount, times=99)
    for _ in range(2):
        site.pipe([site.task("a.wav", "Dog")], "--url", f"{proxy.url}/studio/")
    assert all(" /studio/" in request for request in proxy.seen)
    assert [task["data"]["audio"] for task in site.tasks] == ["/studio" + site.url("a.wav")]


def test_ready_tasks_open_only_their_own_folders(site, server):
    site.add("north/a.wav"), site.add("south/a.wav"), site.add("private/c.wav")
    tasks = [site.task(f"{folder}/a.wav", "Dog") for folder in ("north", "south")]
    for task, folder in zip(tasks, ("north", "south"), strict=True):
        task["meta"]["folder"] += f"/{folder}"
    bad = [{"data": {"audio": url}} for url in ("http://[bad", "/data/local-files/?d=../a/b.wav", "a\n")]
    assert site.pipe(tasks + bad, code=1).err.count("failed:") == 3
    assert site.audio == [b"audio"] * 2
    assert server.request("GET", site.url("private/c.wav")).status_code == 404


def test_a_windows_servers_storage_is_recognised(site, proxy):
    path = f"C:\\audio\\{site.folder.name}"
    proxy.on("GET /api/storages", lambda _: Reply.of([{"id": 1, "path": path}]), times=2)
    for root in ("C:\\audio", "C:/audio/"):
        said = site.pipe([site.task("a.wav", "Dog")], "--server-root", root, "--no-audio-check").err
        assert "warning" not in said and not any("storages" in request for request in proxy.writes)


def test_naming_the_document_root_serves_the_folders_below_it(site, server, tmp_path):
    site.add("x/a.wav")
    shutil.copytree(site.folder, tmp_path / site.folder.name)
    site.push("--audio-root", tmp_path, "--server-root", server.root, path=tmp_path)
    assert site.storages == [str(site.folder)]


def test_tags_that_are_not_utf8_do_not_stop_a_push(site):
    path = site.folder / "a.wav"
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        file.title = "cafe"
        file.write(np.zeros(16_000))
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert "cannot play" not in site.push("--upload").err and site.audio == [path.read_bytes()]

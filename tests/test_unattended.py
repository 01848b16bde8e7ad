"""Cron and resume: results that are up to date, the score cache, and runs that end badly."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from sedtool.audio.mono import load_mono
from tests.conftest import COMMAND, SAMPLE_AUDIO, imports_torch, spawn
from tests.sounds import RATE, STARTER, noise, records, tone, tree, write

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and terminals")


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["a/x.wav", "a/x.flac", "b/x.wav"]):
        write(tmp_path / "in" / name, noise(2, seed))
    return tmp_path / "in"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    audio = np.concatenate([load_mono(path) for path in sorted(SAMPLE_AUDIO.glob("*.[fmow]*[c3gva]"))])
    for number in range(240):
        piece = audio[number * 3001 :][: RATE * (1 + number % 7)]
        write(folder / f"day{number % 5}" / f"{number:03}.wav", piece)
    return folder


def cache_entries():
    return sorted(Path(os.environ["SEDTOOL_CACHE_DIR"], "scores").glob("[!.]*"))


def start(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, **options)


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def test_out_dir_mirrors_the_tree_and_redoes_only_what_changed(sedtool, folder, tmp_path):
    out = tmp_path / "out"

    def redone(*arguments):
        before = {path: path.stat().st_ino for path in out.rglob("*.json")}
        held = [path.open("rb") for path in before]  # so that no inode is used again
        assert sedtool("detect", folder, *STARTER, "--out-dir", out, *arguments).out == ""
        after = sorted(path for path in out.rglob("*.json") if before.get(path) != path.stat().st_ino)
        for file in held:
            file.close()
        return [path.relative_to(out).as_posix() for path in after]

    assert redone() == ["a/x.flac.json", "a/x.wav.json", "b/x.wav.json"]
    assert redone() == []
    write(folder / "b" / "x.wav", noise(3, 2))
    (out / "a" / "x.wav.json").unlink()
    assert redone() == ["a/x.wav.json", "b/x.wav.json"]
    assert len(redone("--threshold", 0.3)) == len(redone("--threshold", 0.3, "--audio-root", folder)) == 3
    assert redone("--threshold", 0.3, "--audio-root", folder, "--save-scores", out) == []
    assert len(list(out.rglob("*.npz"))) == 3


def test_a_result_is_never_overwritten_by_another_recordings(sedtool, folder, tmp_path):
    sedtool("detect", folder / "a", *STARTER, "--out-dir", tmp_path / "out")
    before = tree(tmp_path / "out")
    assert (
        "another recording"
        in sedtool("detect", folder / "b", *STARTER, "--out-dir", tmp_path / "out", code=2).err
    )
    assert tree(tmp_path / "out") == before


def test_a_name_too_long_for_its_result_fails_alone(sedtool, folder, tmp_path):
    write(folder / f"{'n' * 250}.wav", tone(1))
    assert "name too long" in sedtool("detect", folder, *STARTER, "--out-dir", tmp_path / "out", code=1).err
    assert len(list((tmp_path / "out").rglob("*.json"))) == 3


def test_a_good_night_is_silent_and_one_with_nothing_new_needs_no_torch(folder, tmp_path):
    arguments = ("detect", folder, *STARTER, "--out-dir", tmp_path / "out", "--quiet", "--no-cache")
    outcome = spawn(*arguments)
    assert outcome.out == outcome.err == ""
    assert not imports_torch(*arguments)
    write(folder / "ruined.wav", np.zeros(0))
    assert not imports_torch(*arguments, code=1)


def test_a_file_still_being_written_waits(sedtool, folder):
    os.utime(folder / "a" / "x.wav", (0, time.time() - 7200))
    os.utime(folder / "b" / "x.wav", (0, time.time() + 10**8))  # a recorder's wrong clock
    outcome = sedtool("detect", folder, *STARTER, "--settle", 3600, "--format", "jsonl")
    assert [record["recording"] for record in records(outcome)] == ["a/x.wav", "b/x.wav"]
    assert "1 still being written" in outcome.err


def test_a_new_threshold_costs_no_inference(sedtool):
    sedtool("detect", SAMPLE_AUDIO, *STARTER)
    again = ("detect", SAMPLE_AUDIO, *STARTER, "--threshold", 0.05, "--keep", "all")
    assert not imports_torch(*again)
    assert sedtool(*again).out == sedtool(*again, "--no-cache").out


def test_a_long_recording_comes_back_whole_from_the_cache(sedtool, tmp_path):
    sound = load_mono(SAMPLE_AUDIO / "street.ogg", 8000)
    write(tmp_path / "long.wav", np.resize(sound, 700 * 8000), 8000)
    first, second = (sedtool("detect", tmp_path, *STARTER, "--keep", "all") for _ in range(2))
    assert "cached scores" in second.err and first.out == second.out


def test_the_cache_never_serves_a_changed_file_or_another_channel(sedtool, tmp_path):
    path = write(tmp_path / "x.wav", np.column_stack([tone(9), noise(9)]))
    sedtool("detect", path, *STARTER)
    assert "cached" not in sedtool("detect", path, *STARTER, "--channel", 1).err
    status = path.stat()
    with open(path, "r+b") as file:
        file.seek(status.st_size // 4)
        file.write(b"\1\2\3\4")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "cached" not in sedtool("detect", path, *STARTER).err


def test_the_cache_never_serves_another_model(sedtool, folder, mn04):
    sedtool("detect", folder, *STARTER)
    assert "cached" not in sedtool("detect", folder, *mn04).err


def test_warnings_are_repeated_from_the_cache(sedtool, folder):
    os.truncate(folder / "a" / "x.wav", 50_000)
    assert all("cut short" in sedtool("detect", folder, *STARTER, "--quiet").err for _ in range(2))


def test_a_corrupt_or_unwritable_cache_costs_only_time(sedtool, folder, monkeypatch):
    arguments = ("detect", folder, *STARTER, "--threshold", 0, "--plain")
    expected = sedtool(*arguments).out
    first, second, third = cache_entries()
    third.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:500] + b"\x3f" * 400 + first.read_bytes()[900:])
    os.truncate(second, 2)
    for note in Path(os.environ["SEDTOOL_CACHE_DIR"], "notes").iterdir():
        note.write_bytes(b"\xff\n" + note.read_bytes()[2:])
    assert sedtool(*arguments).out == expected
    monkeypatch.setenv("SEDTOOL_CACHE_DIR", str(folder / "a" / "x.wav" / "cache"))
    assert sedtool(*arguments).out == expected


def test_the_cache_is_bounded_and_can_be_cleared(sedtool, archive, folder, monkeypatch):
    monkeypatch.setenv("SEDTOOL_CACHE_MB", "1")
    sedtool("detect", archive / "day0", *STARTER)
    kept = cache_entries()
    assert 0.7e6 < sum(entry.stat().st_size for entry in kept) <= 1e6
    sedtool("detect", archive / "day0", *STARTER)
    assert cache_entries() == kept, "a job larger than the cache must not push out its own entries"
    for entry in kept:
        os.utime(entry, (0, 0))
    sedtool("detect", folder, *STARTER)
    assert "cached scores" in sedtool("detect", folder, *STARTER).err
    assert f"entries: {len(cache_entries())}\n" in sedtool("cache").out
    assert "entries: 0\n" in sedtool("cache", "--clear").out


@posix
def test_twenty_kills_then_a_rerun_give_the_bytes_of_an_undisturbed_run(sedtool, archive, tmp_path):
    sedtool("detect", archive, *STARTER, "--no-cache", "--out-dir", tmp_path / "calm")
    whole = sedtool("detect", archive, *STARTER, "--no-cache").out
    expected, out, tasks = tree(tmp_path / "calm"), tmp_path / "out", tmp_path / "one" / "tasks.json"
    moments, kills = random.Random(0), 0
    while kills < 20:
        to_folder = kills % 2
        progress = (lambda: len(list(out.glob("*/*.json")))) if to_folder else (lambda: len(cache_entries()))
        goal = progress() + moments.randint(0, 4)
        process = start("detect", archive, *STARTER, *(("--out-dir", out) if to_folder else ("-o", tasks)))
        wait_until(lambda: progress() >= goal, process)  # noqa: B023
        time.sleep(moments.random() / 100)
        process.kill()
        process.communicate()
        if process.returncode == -signal.SIGKILL:
            kills += 1
        else:  # it finished first, so start afresh
            assert process.returncode == 0
            shutil.rmtree(out if to_folder else os.environ["SEDTOOL_CACHE_DIR"])
        assert not tasks.exists() or tasks.read_text() == whole
        assert all(raw == expected[name] for name, raw in tree(out).items() if name.endswith(".json"))
    assert cache_entries() and tree(out)
    sedtool("detect", archive, *STARTER, "--out-dir", out)
    sedtool("detect", archive, *STARTER, "-o", tasks)
    assert tree(out) == expected
    assert tasks.read_text() == whole


def test_overlapping_runs_are_safe(sedtool, archive, tmp_path):
    sedtool("detect", archive, *STARTER, "--no-cache", "--out-dir", tmp_path / "calm")
    runs = [start("detect", archive, *STARTER, "-q", "--out-dir", tmp_path / "out") for _ in range(2)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 0)] * 2
    assert tree(tmp_path / "out") == tree(tmp_path / "calm")


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_earlier_result(archive, tmp_path, ending):
    (tmp_path / "tasks.json").write_text("earlier")
    process = start("detect", archive, *STARTER, "--threads", 1, "-o", tmp_path / "tasks.json")
    wait_until(cache_entries, process)
    process.send_signal(ending)
    assert process.communicate()[1].strip() == b""
    assert process.returncode == 128 + ending
    assert tree(tmp_path) == {"tasks.json": b"earlier"}


def test_a_run_where_all_fails_leaves_the_earlier_result(sedtool, tmp_path):
    (tmp_path / "tasks.json").write_text("earlier")
    (tmp_path / "bad.wav").touch()
    sedtool("detect", tmp_path, *STARTER, "-o", tmp_path / "tasks.json", code=2)
    assert (tmp_path / "tasks.json").read_text() == "earlier"


@posix
@pytest.mark.parametrize("option", ["-o", "--out-dir"])
def test_a_full_disk_leaves_the_earlier_results(sedtool, folder, tmp_path, option):
    import resource

    arguments = ("detect", folder, *STARTER, option, tmp_path / "out" / "result")
    sedtool(*arguments)
    before = tree(tmp_path / "out")
    outcome = spawn(
        *arguments,
        *("--threshold", 0, "--plain"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        code=2,
    )
    assert "cannot write" in outcome.err
    assert tree(tmp_path / "out") == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_stdout_is_an_error(folder):
    with open("/dev/full", "wb") as full:
        process = start("detect", folder, *STARTER, stdout=full)
    assert process.communicate()[1] == b"error: cannot write the output: No space left on device\n"
    assert process.returncode == 2


def test_a_closed_pipe_ends_the_run_quietly(archive):
    process = start("detect", archive, *STARTER, "--format", "jsonl", stdout=subprocess.PIPE)
    assert json.loads(process.stdout.readline())["recording"] == "day0/000.wav"
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 141


@posix
def test_a_terminal_shows_progress_and_stdout_stays_clean(archive, tmp_path):
    import pty

    ours, theirs = pty.openpty()
    with open(tmp_path / "tasks.json", "wb") as out:
        command = [*COMMAND, "detect", archive, *STARTER]
        process = subprocess.Popen(command, stdout=out, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with pytest.raises((OSError, EOFError)), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
        raise EOFError
    assert process.wait() == 0
    assert re.search(r"min of audio, [\d,]+x real time,.*\d:\d\d:\d\d.* left", shown.decode())
    assert len(json.loads((tmp_path / "tasks.json").read_text())) == 240

"""No command destroys what it did not make."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from sedtool.audio import decode
from sedtool.models.catalogue import MODELS
from sedtool.store.atomic import Draft
from tests.conftest import COMMAND, SAMPLE_AUDIO, imports_torch
from tests.sounds import STARTER, noise, records, tone, tree, write

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")
LABELS = SAMPLE_AUDIO / "labels.tsv"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("card/a.wav"), noise(3))


@pytest.fixture
def night(sedtool):
    return lambda *more, **how: sedtool("detect", "card", *STARTER, "--out-dir", "out", *more, **how)


def visible(folder):
    return {name: raw for name, raw in tree(Path(folder)).items() if not name.startswith(".")}


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def shell(line):
    done = subprocess.run(["sh", "-c", line, "sh", *COMMAND], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("noise", "--out-dir"), "a.wav"),
        (("stft", "--format", "npz", "--out-dir"), "a.wav.npz"),
        (("detect", *STARTER, "--out-dir"), "a.wav.json"),
        (("detect", *STARTER, "--save-scores"), "a.wav.npz"),
    ],
)
def test_a_foreign_file_is_left_unless_it_has_the_same_bytes_or_may_be_overwritten(sedtool, command, name):
    write(Path("card/b.wav"), tone(1))
    Path("out").mkdir()
    Path("out", name).write_text("precious")
    said = sedtool(*command, "out", "card", code=1).err
    assert f"out/{name} is not known to be sedtool's" in said and "--overwrite" in said
    assert visible("out")[name] == b"precious" and len(visible("out")) == 2
    sedtool(*command, "out", "card", "--overwrite")
    made = visible("out")
    assert made[name] != b"precious"
    shutil.rmtree("out/.sedtool")
    sedtool(*command, "out", "card")
    assert visible("out") == made


def test_its_own_copy_is_replaced_until_somebody_changes_it(sedtool):
    sedtool("noise", "card", "--out-dir", "out")
    sedtool("noise", "card", "--out-dir", "out", "--seed", 1)
    edited = write(Path("out/a.wav"), tone(3)).read_bytes()
    assert "was changed since" in sedtool("noise", "card", "--out-dir", "out", code=2).err
    assert visible("out") == {"a.wav": edited}


def test_a_corrected_result_survives_a_chmod_quietly_and_new_settings_loudly(night):
    night()
    Path("out/a.wav.json").write_text("corrected")
    Path("card/a.wav").chmod(0o400)
    assert night().err == "nothing new; 1 up to date\n"
    assert "was changed since" in night("--threshold", 0.5, code=2).err
    assert visible("out") == {"a.wav.json": b"corrected"}


@pytest.mark.parametrize("duration_s", [2, 3, 4])
def test_the_next_cards_recording_keeps_the_last_cards_result(night, duration_s):
    night("--save-scores", "out")
    first, mark = visible("out"), sha256("card/a.wav")[:12]
    write(Path("card/a.wav"), noise(duration_s, seed=1))
    night("--save-scores", "out")
    both = visible("out")
    assert len(both) == 4 and sha256("card/a.wav").encode() in both["a.wav.json"]
    assert [both[f"a.wav.{mark}.{suffix}"] for suffix in ("json", "npz")] == [
        first[f"a.wav.{suffix}"] for suffix in ("json", "npz")
    ]


def test_cards_that_take_turns_lose_no_correction(night):
    for turn in range(5):
        write(Path("card/a.wav"), noise(3, seed=turn % 2))
        night()
        Path("out/a.wav.json").write_text(f"correction {turn}")
    assert sorted(visible("out").values()) == [f"correction {turn}".encode() for turn in range(5)]


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_recording_that_grew_is_still_one_recording(night, suffix):
    Path("card/a.wav").unlink()
    for duration_s in (3, 3.5, 70):
        write(Path(f"card/a.{suffix}"), noise(duration_s))
        night()
    ((task,),) = map(json.loads, visible("out").values())
    assert task["meta"]["duration_s"] == 70


def first_release_folder(name, text, edited=False):
    """A result with a stamp in format 1: a digest of its settings, then the recording's path."""
    Path("out/.sedtool").mkdir(parents=True, exist_ok=True)
    stamp = Path("out/.sedtool", hashlib.sha256(ascii((name,)).encode()).hexdigest()[:32])
    Path("out", name).write_text(text)
    stamp.write_text(f"{'5' * 32}\n{Path('card/a.wav').absolute()}")
    if edited:
        os.utime(Path("out", name), (time.time() + 5,) * 2)


@pytest.mark.parametrize("form", ["label-studio", "csv"])
def test_a_folder_from_the_first_release_carries_on(night, form):
    name = "a.wav.csv" if form == "csv" else "a.wav.json"
    first_release_folder(name, "old" if form == "csv" else json.dumps({"sha256": sha256("card/a.wav")}))
    assert night("--format", form, "--quiet").err == ""
    assert list(visible("out")) == [name] and b"a.wav" in visible("out")[name]
    assert "up to date" in night("--format", form).err


def test_the_first_releases_results_are_kept_if_edited_or_for_another_card(night):
    first_release_folder("a.wav.csv", "edited", edited=True)
    night("--format", "csv", code=2)
    first_release_folder("a.wav.json", earlier := json.dumps({"sha256": "ab" * 32}))
    night()
    assert (
        visible("out").items() > {"a.wav.csv": b"edited", f"a.wav.{'ab' * 6}.json": earlier.encode()}.items()
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("detect", "card", *STARTER, "--labels", "map.csv", "-o", "map.csv"),
        ("detect", "card", *STARTER, "--labels", "map.csv", "-o", "link.csv", "--overwrite"),
        ("detect", "--files-from", "list.txt", *STARTER, "-o", "list.txt"),
        ("detect", "card", *STARTER, "--checkpoint", "weights", "-o", "weights"),
        (
            "detect",
            "card",
            *STARTER,
            "--labels",
            "card/a.wav.csv",
            "--format",
            "csv",
            "--out-dir",
            "card",
            "--overwrite",
        ),
        ("noise", "card", "--out-dir", "card", "--overwrite"),
        ("audit", SAMPLE_AUDIO, "--reference", "truth", *STARTER, "-o", "truth/all.csv"),
        ("tune", SAMPLE_AUDIO, "--reference", LABELS, *STARTER, "--labels", "map.csv", "-o", "map.csv"),
    ],
)
def test_no_input_is_replaced(sedtool, arguments):
    for name in ("map.csv", "card/a.wav.csv"):
        Path(name).write_text("Speech,Speech\n")
    Path("link.csv").symlink_to("map.csv")
    Path("list.txt").write_text("card/a.wav\n")
    Path("truth").mkdir()
    shutil.copy(LABELS, "truth/all.csv")
    shutil.copy(MODELS["starter"].weights, "weights")
    before = tree(Path())
    assert "is one of the inputs" in sedtool(*arguments, code=2).err
    assert tree(Path()).items() >= before.items()


def test_a_sweep_replaces_only_the_files_that_were_named_or_are_its_own(sedtool):
    sweep = "robustness", SAMPLE_AUDIO / "reading.wav", *STARTER, "--kind", "gain", "--gain"
    sedtool(*sweep, -6), sedtool(*sweep, -12)
    assert json.loads(Path("robustness.json").read_text())["conditions"][0]["gain_db"] == -12
    for name in ("tasks.html", "tasks.json"):
        Path(name).write_text("precious")
    assert "tasks.json is not known" in sedtool(*sweep, -6, "-o", "tasks.html", code=1).err
    assert Path("tasks.json").read_text() == "precious" != Path("tasks.html").read_text()


@posix
@pytest.mark.parametrize("redirect", ["-o /dev/stdout >> log", "-o /dev/fd/3 3>> log"])
def test_a_descriptor_is_appended_to(redirect):
    Path("log").write_text("earlier\n")
    assert shell(f'"$@" detect card --model starter --format csv {redirect}').returncode == 0
    assert Path("log").read_text().startswith("earlier\nrecording,")


@pytest.mark.parametrize("name", ["out.xlsx", "out.TextGrid", "out.json.gz"])
def test_a_suffix_that_promises_another_format_is_refused(sedtool, name):
    assert "ends in .json or" in sedtool("detect", "card", *STARTER, "-o", name, code=2).err
    assert not Path(name).exists()


def test_audit_takes_its_format_from_the_suffix(sedtool):
    audit = "audit", SAMPLE_AUDIO, "--reference", LABELS, *STARTER, "--runs", 1, "-o"
    sedtool(*audit, "doubts.json"), sedtool(*audit, "doubts.xlsx", code=2)
    assert isinstance(json.loads(Path("doubts.json").read_text()), list)


def test_the_cache_deletes_only_its_own_files(sedtool, monkeypatch):
    cache = Path(os.environ["SEDTOOL_CACHE_DIR"])
    theirs = [cache / name for name in ("scores/exam.csv", f"scores/{'a' * 32}", "scores/x/y", "notes/abc")]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(400_000))
        os.utime(path, (0, 0))
    monkeypatch.setenv("SEDTOOL_CACHE_MB", "1")
    write(Path("card/long.wav"), noise(110))
    sedtool("detect", "card", *STARTER)
    assert len(tree(cache)) > len(theirs)
    sedtool("cache", "--clear")
    assert sorted(cache / name for name in tree(cache)) == sorted(theirs)


@pytest.mark.parametrize("cache", [(), ("--no-cache",)])
def test_a_file_replaced_while_it_is_read_gets_its_own_events_and_checksum(sedtool, monkeypatch, cache):
    opened, checked = [], decode._checked

    def replaced_after_opening(*arguments):
        opened.append(arguments)
        if len(opened) == 2:  # the first only looks whether the model is needed
            os.replace(shutil.copy(SAMPLE_AUDIO / "reading.wav", "new"), "card/a.wav")
        return checked(*arguments)

    monkeypatch.setattr(decode, "_checked", replaced_after_opening)
    (task,) = json.loads(sedtool("detect", "card", *STARTER, *cache).out)
    assert task["meta"]["sha256"] == sha256(SAMPLE_AUDIO / "reading.wav")
    assert task["predictions"][0]["result"][0]["value"]["labels"] == ["Speech"]
    write(Path("card/a.wav"), noise(3))
    assert records(sedtool("detect", "card", *STARTER, "--format", "jsonl"))[0]["events"] == []


@posix
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_leaves_no_partial_file_for_long(sedtool, ending):
    for name in "abc":
        write(Path(f"card/{name}.flac"), np.tile(noise(10), 60))
    process = subprocess.Popen([*COMMAND, "noise", "card", "--out-dir", "out"], stdout=subprocess.DEVNULL)
    while process.poll() is None and not any(p.stat().st_size > 1e6 for p in parts("out")):
        time.sleep(0.001)
    process.send_signal(ending)
    assert process.wait() in (-ending, 128 + ending)
    assert bool(parts("out")) == (ending == signal.SIGKILL)
    assert len(visible("out")) < 3, "the copies in hand were waited for"
    with Draft(Path("out/other")) as anothers:
        sedtool("noise", "card/a.wav", "--out-dir", "out")
        assert parts("out") == [anothers.path]


def parts(folder):
    return [path for path in Path(folder).rglob("*.part") if path.parent.name != ".sedtool"]


@posix
def test_closed_streams():
    detect = '"$@" detect --model starter --format csv'
    assert shell(f"{detect} card -o all.csv <&- >&- 2>&-").returncode == 0
    assert Path("all.csv").read_text() == shell(f"{detect} card 2>&-").stdout != ""
    assert shell(f"{detect} card 2>/dev/full").returncode == 0
    assert "names no files" in shell(f"{detect} --files-from - <&-").stderr
    closed = shell(f"{detect} card >&-")
    assert closed.returncode == 2 and "cannot write the output" in closed.stderr


def test_a_move_a_chmod_or_a_copy_runs_no_model(sedtool):
    sedtool("detect", "card", *STARTER)
    shutil.copy("card/a.wav", "card/b.wav")
    Path("card/a.wav").chmod(0o400)
    assert not imports_torch("detect", Path("card").rename("moved"), *STARTER)

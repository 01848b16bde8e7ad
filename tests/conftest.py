import io
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sedtool.cli.main import run

ROOT = Path(__file__).parent.parent
SAMPLE_AUDIO = ROOT / "sample_audio"
SAMPLES = sorted(path for path in SAMPLE_AUDIO.iterdir() if path.suffix not in (".md", ".tsv"))
CASES = ROOT / "tests" / "cases"
COMMAND = (sys.executable, "-m", "sedtool")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Each test has its own cache and home folder, and no download can leave this machine."""
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("SEDTOOL_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("SEDTOOL_MODEL_MIRROR", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in list(os.environ):
        if name.startswith(("LABEL_STUDIO_", "LOCAL_FILES_")) or name == "SEDTOOL_CACHE_MB":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SEDTOOL_TEST_DATA", ROOT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"no test data in {folder}; set SEDTOOL_TEST_DATA"
        )
    return folder


@pytest.fixture(scope="session")
def mn04(data):
    """The options that choose the real mn04 weights."""
    return "--model", "mn04", "--checkpoint", data / "models" / "mn04_as.pt"


@pytest.fixture
def sedtool(capfd, monkeypatch):
    """Runs a command line in this process, which saves importing torch each time."""

    def call(*arguments, stdin=b"", code=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        outcome = Outcome(run(list(map(str, arguments))), *capfd.readouterr())
        assert code is None or outcome.code == code, outcome.err
        return outcome

    return call


def spawn(*arguments, code=0, **options):
    """Runs a command line as a process of its own."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


def imports_torch(*arguments, code=0):
    listing = spawn(*arguments, code=code, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "| sedtool" in listing
    return any(line.endswith(" torch") for line in listing.splitlines())

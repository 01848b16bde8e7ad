"""Timing whole processes, and making their inputs from real audio."""

import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from sedtool.audio.mono import load_mono
from sedtool.records import Floats

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SEDTOOL_TEST_DATA", ROOT.parent / "shared" / "data")).absolute()
SEDTOOL = (sys.executable, "-m", "sedtool")
MN04 = ("--model", "mn04", "--checkpoint", DATA / "models" / "mn04_as.pt")
SOURCE_RATE_HZ = 44_100

Command = Sequence[object]

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


@contextmanager
def workspace() -> Iterator[Path]:
    """A temporary folder, which also holds the cache of every run started within."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SEDTOOL_CACHE_DIR"] = str(Path(folder, "cache"))
        yield Path(folder)


def measure(command: Command, environment: Mapping[str, str] | None = None) -> Cost:
    arguments = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(
        arguments, capture_output=True, text=True, env={**os.environ, **(environment or {})}
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    seconds, peak_bytes = map(float, done.stdout.split())
    return Cost(seconds, peak_bytes / 1e6)


def in_turn(
    commands: Mapping[str, Command], rounds: int = 3, before_each: Callable[[], object] | None = None
) -> dict[str, Cost]:
    """Each command's median time and highest peak. Taking turns spreads the machine's moods evenly."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _, (name, command) in itertools.product(range(rounds), commands.items()):
        if before_each:
            before_each()
        costs[name].append(measure(command))
    return {
        name: Cost(statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs))
        for name, runs in costs.items()
    }


def show(title: str, costs: Mapping[str, Cost], audio_s: float | None = None) -> None:
    """A table in which each ratio is the speed against the first row."""
    print(f"\n{title}")
    baseline = next(iter(costs.values()))
    for name, cost in costs.items():
        speed = f"{audio_s / cost.seconds:8,.0f}x real time" if audio_s else ""
        ratio = baseline.seconds / cost.seconds
        print(f"  {name:<34}{cost.seconds:8.2f} s{ratio:7.2f}x{cost.peak_mb:7,.0f} MB{speed}", flush=True)


@functools.cache
def real_audio() -> Floats:
    """About half an hour of recorded sounds and meetings, mono at SOURCE_RATE_HZ."""
    paths = [*(DATA / "clips" / "audio").iterdir(), *(DATA / "speech" / "audio").iterdir()]
    order = np.random.default_rng(0).permutation(len(paths))
    sounds = [np.trim_zeros(load_mono(sorted(paths)[index], SOURCE_RATE_HZ)) for index in order]
    audio = np.concatenate(sounds)
    # The clips are padded with digital silence, which no recorder gives and which `noise` refuses.
    audio += np.random.default_rng(0).standard_normal(len(audio), np.float32) / 10_000
    return audio.clip(-1, 1)


def write_recordings(folder: Path, durations_s: Iterable[float], suffix: str = ".wav") -> Path:
    """16-bit files that follow one another through `real_audio`, which repeats when it runs out."""
    folder.mkdir(parents=True, exist_ok=True)
    audio, position = real_audio(), 0
    for number, duration_s in enumerate(durations_s):
        with soundfile.SoundFile(folder / f"{number:06}{suffix}", "w", SOURCE_RATE_HZ, 1) as file:
            left = round(duration_s * SOURCE_RATE_HZ)
            while left:
                piece = audio[position : position + min(left, 10 * SOURCE_RATE_HZ)]
                file.write(piece)
                left, position = left - len(piece), (position + len(piece)) % len(audio)
    return folder


def panns_checkpoint() -> Path:
    """SEDTOOL_PANNS_CHECKPOINT, or else the tests' seeded weights, which take as long to run as real ones."""
    if given := os.environ.get("SEDTOOL_PANNS_CHECKPOINT"):
        return Path(given)
    from tests.panns_reference import make_checkpoint

    path = ROOT / "build" / "seeded-panns.pth"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        make_checkpoint(path, DATA)
    return path

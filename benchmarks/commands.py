"""Each door on small, many and long inputs: python -m benchmarks.commands [formats] [models] [commands].

Every cell is one whole process: seconds, and peak memory in MB.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import soundfile
import torch

from benchmarks.harness import (
    MN04,
    SEDTOOL,
    Command,
    in_turn,
    measure,
    panns_checkpoint,
    workspace,
    write_recordings,
)
from tests.mobilenet_reference import seeded_mn10
from tests.sounds import encode

INPUTS = {"one 10 s file": [10], "2,000 files of 2 s": [2] * 2000, "one 2-hour file": [7200]}
CODECS = {"flac": "flac", "mp3": "libmp3lame", "m4a": "aac"}
STARTER = ("--model", "starter", "--no-cache")
_API = "import sys, sedtool; sedtool.detect(sys.argv[1], model='starter', cache=False)"


def table(title: str, folders: list[Path], rows: Mapping[str, Callable[[Path], Command | None]]) -> None:
    print(f"\n| {title} | {' | '.join(INPUTS)} |\n|---|---|---|---|")
    for name, command_for in rows.items():
        cells = []
        for folder in folders:
            shutil.rmtree(folder.with_name("out"), ignore_errors=True)
            cost = measure(command) if (command := command_for(folder)) else None
            cells.append(f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB" if cost else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def formats(folders: list[Path]) -> None:
    def detect(suffix: str) -> Callable[[Path], Command]:
        return lambda folder: (*SEDTOOL, "detect", _converted(folder, suffix), *STARTER)

    table("Format", folders, {suffix: detect(suffix) for suffix in ("wav", *CODECS)})


def models(folders: list[Path]) -> None:
    torch.save(seeded_mn10().state_dict(), mn10 := folders[0].with_name("mn10.pt"))
    choices = {
        "mn04": MN04,
        "mn10": ("--model", "mn10", "--checkpoint", mn10),
        "panns, bfloat16": ("--checkpoint", panns_checkpoint(), "--precision", "bfloat16"),
        "panns, float32": ("--checkpoint", panns_checkpoint(), "--precision", "float32"),
    }

    def detect(model: Command) -> Callable[[Path], Command]:
        return lambda folder: (*SEDTOOL, "detect", folder, "--no-cache", *model)

    table("Model", folders, {name: detect(model) for name, model in choices.items()})


def commands(folders: list[Path]) -> None:
    out = folders[0].with_name("out")

    def checking(command: str, *options: object) -> Callable[[Path], Command]:
        return lambda folder: (*SEDTOOL, command, folder, "--reference", _labels(folder), *STARTER, *options)

    def plot(folder: Path) -> Command | None:
        path, *others = folder.iterdir()
        return None if others else (*SEDTOOL, "plot", path, *STARTER, "-o", out / "plot.png")

    rows = {
        "`sedtool.detect()`": lambda folder: (sys.executable, "-c", _API, folder),
        "`detect --out-dir`": lambda folder: (*SEDTOOL, "detect", folder, *STARTER, "--out-dir", out),
        "`noise`": lambda folder: (*SEDTOOL, "noise", folder, "--kind", "pink", "--out-dir", out),
        "`stft --mel`": lambda f: (*SEDTOOL, "stft", f, "--mel", "--format", "npz", "--out-dir", out),
        "`plot`": plot,
        "`robustness`, 2 degradations": checking(
            "robustness", "--kind", "pink", "--snr", "20,0", "-o", out / "r.html"
        ),
        "`evaluate`": lambda folder: (*SEDTOOL, "evaluate", _labels(folder), "--reference", _labels(folder)),
        "`tune`": lambda f: checking("tune", "-o", out / "map.csv")(f) if f == folders[1] else None,
        "`audit`": checking("audit"),
    }
    table("Command", folders, rows)
    for arguments in ("--help", "detect --help", "labels dog", "models", "config", "cache"):
        cost = in_turn({arguments: (*SEDTOOL, *arguments.split())})[arguments]
        print(f"sedtool {arguments}: {cost.seconds:.2f} s")


@cache
def _labels(folder: Path) -> Path:
    """Model-labelled, which serves for timing."""
    path = folder.with_suffix(".tsv")
    subprocess.run([*SEDTOOL, "detect", folder, *STARTER, "--keep", "all", "-q", "-o", path], check=True)
    return path


def _converted(folder: Path, suffix: str) -> Path:
    if suffix == "wav":
        return folder
    (target := folder.with_name(f"{folder.name}-{suffix}")).mkdir()
    for path in folder.iterdir():
        samples, rate_hz = soundfile.read(path, dtype="float32")
        encode(target / f"{path.stem}.{suffix}", samples, CODECS[suffix], rate_hz)
    return target


if __name__ == "__main__":
    parts = {part.__name__: part for part in (formats, models, commands)}
    with workspace() as scratch:
        made = [write_recordings(scratch / f"in{n}", lengths) for n, lengths in enumerate(INPUTS.values())]
        for asked in sys.argv[1:] or parts:
            parts[asked](made)

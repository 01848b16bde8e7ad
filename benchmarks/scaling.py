"""How time and memory grow, and what reruns cost: python -m benchmarks.scaling [CASE...]."""

import shutil
import sys
from pathlib import Path

from benchmarks.harness import SEDTOOL, in_turn, measure, panns_checkpoint, show, workspace, write_recordings

DETECT = (*SEDTOOL, "detect")


def memory(scratch: Path) -> None:
    panns = ("--checkpoint", panns_checkpoint(), "--precision", "float32")
    folders = {
        f"{minutes} minutes": write_recordings(scratch / f"{minutes}", [minutes * 60])
        for minutes in (12, 120)
    }
    show("PANNs on one recording", in_turn({name: (*DETECT, f, *panns) for name, f in folders.items()}, 1))
    first_auto = measure((*DETECT, folders["12 minutes"], *panns[:2]))
    print(f"  12 minutes with the one-time precision check: {first_auto.peak_mb:,.0f} MB")


def threshold(scratch: Path) -> None:
    folder = write_recordings(scratch / "clips", [10] * 120)
    for precision in ("float32", "bfloat16"):
        first = (*DETECT, folder, "--checkpoint", panns_checkpoint(), "--precision", precision)
        costs = in_turn({"first run": first, "new threshold": (*first, "--threshold", 0.05)}, 1)
        show(f"PANNs on 20 minutes, {precision}", costs)


def starter(scratch: Path) -> None:
    hour = write_recordings(scratch / "hour", [3600])
    show("An hour of WAV", in_turn({"starter": (*DETECT, hour, "--model", "starter", "--no-cache")}), 3600)


def files(scratch: Path) -> None:
    for count in (2_000, 10_000, 20_000):
        folder = write_recordings(scratch / "files", [1] * count)
        command = (*DETECT, folder, "--model", "starter", "--out-dir", scratch / f"out{count}")
        first, idle = measure(command), in_turn({"idle": command})["idle"]
        print(
            f"{count:,} files of 1 s: {first.seconds / count * 1000:.2f} ms a file, {first.peak_mb:,.0f} MB; "
            f"with nothing new {idle.seconds:.2f} s"
        )
        shutil.rmtree(scratch / "cache")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (memory, threshold, starter, files)}
    for name in sys.argv[1:] or cases:
        with workspace() as folder:
            cases[name](folder)

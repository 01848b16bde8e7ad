"""PANNs against the usual recipe: python -m benchmarks.panns [CASE...] [--rounds N]."""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    MN04,
    ROOT,
    SEDTOOL,
    Command,
    in_turn,
    panns_checkpoint,
    show,
    workspace,
    write_recordings,
)
from sedtool.models.conv import has_native_bfloat16
from tests.panns_reference import prepare_home

_MIXED = np.random.default_rng(0).uniform(2, 60, 40).round(2).tolist()
CASES = {
    "one": ("One 10 s file", [10]),
    "clips": ("20 minutes of 10 s clips", [10] * 120),
    "mixed": ("Lengths mixed from 2 to 60 s", _MIXED),
    "hour": ("An hour of 10 s clips, with the exports", [10] * 360),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    checkpoint = panns_checkpoint()
    with workspace() as scratch:
        prepare_home(scratch)
        warm_up = _commands(write_recordings(scratch / "warm", [1]), checkpoint, scratch)
        in_turn(warm_up, rounds=1)  # fills the disk cache, and numba's for librosa
        for case in arguments.cases:
            title, durations_s = CASES[case]
            folder = write_recordings(scratch / case, durations_s)
            commands = _commands(folder, checkpoint, scratch)
            if case == "hour":
                from benchmarks.export import export_onnx

                exported = export_onnx(checkpoint, scratch / "panns.onnx")
                commands |= {
                    name: _recipe(name, exported, folder, scratch) for name in ("onnxruntime", "openvino")
                }
                commands["sedtool, mn04"] = (*SEDTOOL, "detect", folder, "--no-cache", *MN04)
            show(title, in_turn(commands, arguments.rounds), sum(durations_s))


def _commands(folder: Path, checkpoint: Path, home: Path) -> dict[str, Command]:
    ours = (*SEDTOOL, "detect", folder, "--no-cache", "--checkpoint", checkpoint, "--device", "cpu")
    precisions = ("float32", "bfloat16") if has_native_bfloat16() else ("float32",)
    return {"panns-inference": _recipe("panns-inference", checkpoint, folder, home)} | {
        f"sedtool, {precision}": (*ours, "--precision", precision) for precision in precisions
    }


def _recipe(engine: str, weights: Path, folder: Path, home: Path) -> Command:
    # -P, or this folder's modules would shadow installed ones.
    return (
        "env",
        f"HOME={home}",
        sys.executable,
        "-P",
        ROOT / "benchmarks" / "recipe.py",
        engine,
        weights,
        folder,
    )


if __name__ == "__main__":
    main()

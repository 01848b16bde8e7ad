"""Every figure in docs/accuracy.md and docs/label-maps.md, through the command line.

python -m benchmarks.quality [tune|test]
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import DATA, MN04, SEDTOOL, Command, workspace
from sedtool.annotations import labels_of
from sedtool.formats.readers.references import read_references
from sedtool.formats.text import delimited

MODELS = {"mn04": MN04, "starter": ("--model", "starter")}
SWAPPED_SHARE, TOP_SHARE = 0.1, 0.15
SWAP_SEEDS = range(3)


def sedtool(*arguments: object, stdin: str | None = None) -> str:
    command = [*SEDTOOL, *map(str, arguments), "--quiet"]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def only(labels: list[str]) -> list[str]:
    return [word for label in labels for word in ("--label", label)]


def f1(folder: Path, *options: object) -> dict[str, float]:
    found = sedtool("detect", folder / "audio", "--format", "dcase", *options)
    figures = sedtool("evaluate", "-", "--reference", folder / "labels.tsv", "--format", "json", stdin=found)
    return {level: counts["f1"] for level, counts in json.loads(figures)["overall"].items()}


def show(title: str, figures: dict[str, float]) -> None:
    print(f"  {title:<32}" + "".join(f"  {name} {value:.3f}" for name, value in figures.items()), flush=True)


def labels_per_recording(folder: Path, *options: object) -> float:
    lines = sedtool("detect", folder / "audio", "--format", "jsonl", *options).splitlines()
    return float(np.mean([len({event["label"] for event in json.loads(line)["events"]}) for line in lines]))


def swaps_found(folder: Path, model: Command, seed: int, scratch: Path) -> float:
    """The share of swapped labels in the audit's first rows, which number TOP_SHARE of all labels."""
    with (folder / "labels.tsv").open(newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    rng, labels = np.random.default_rng(seed), sorted({row[3] for row in rows})
    swapped = [rows[index] for index in rng.choice(len(rows), round(SWAPPED_SHARE * len(rows)), False)]
    for row in swapped:
        row[3] = str(rng.choice([label for label in labels if label != row[3]]))
    (reference := scratch / "swapped.tsv").write_text(delimited([header, *rows], "\t"))
    findings: list[dict[str, Any]] = json.loads(
        sedtool("audit", folder / "audio", "--reference", reference, *model, "--format", "json")
    )
    top = {(f["recording"], f["onset_s"], f["label"]) for f in findings[: int(TOP_SHARE * len(rows))]}
    return float(np.mean([(name, float(onset), label) in top for name, onset, _, label in swapped]))


def main(split: str = "test") -> None:
    scenes, tuning, speech = DATA / "scenes" / split, DATA / "scenes" / "tune", DATA / "speech"
    chosen = only(labels_of(read_references(tuning / "labels.tsv")))
    with workspace() as scratch:
        print(f"F1 on scenes/{split}, with its labels only")
        for name, model in MODELS.items():
            show(f"{name} --plain", f1(scenes, *model, *chosen, "--plain"))
            show(name, f1(scenes, *model, *chosen))
        tuned = scratch / "tuned.csv"
        sedtool("tune", tuning / "audio", "--reference", tuning / "labels.tsv", *MN04, "-o", tuned)
        show("mn04, tuned on scenes/tune", f1(scenes, *MN04, "--labels", tuned))

        print("Labels a scene, of all 527")
        for options in ((), ("--collapse",)):
            show(" ".join(["mn04", *options]), {"mean": labels_per_recording(scenes, *MN04, *options)})

        if split == "test":
            print("F1 on the meetings, with --label Speech --keep all")
            for name, model in MODELS.items():
                for options in (("--plain",), ()):
                    figures = f1(speech, *model, "--label", "Speech", "--keep", "all", *options)
                    show(" ".join([name, *options]), figures)

        print(f"With {SWAPPED_SHARE:.0%} of the labels swapped, the share in the audit's top {TOP_SHARE:.0%}")
        show("mn04", {f"seed {seed}": swaps_found(scenes, MN04, seed, scratch) for seed in SWAP_SEEDS})


if __name__ == "__main__":
    main(*sys.argv[1:])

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
import soundfile
from scipy.optimize import linear_sum_assignment

from benchmarks.harness import DATA, MN04, SEDTOOL, Command, workspace
from sedtool import audioset
from sedtool.annotations import labels_of
from sedtool.formats.readers.references import read_references
from sedtool.formats.text import delimited
from sedtool.records import Event

MODELS = {"mn04": MN04, "starter": ("--model", "starter")}
SWAPPED_SHARE, TOP_SHARE = 0.1, 0.15
SWAP_SEEDS = range(3)
BACKGROUND_S = 12  # a region this long in a 15 s scene is its background, which has no label
QUIET_DB = -36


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


def found_events(audio: Path, *options: object) -> dict[str, list[dict[str, Any]]]:
    records = map(json.loads, sedtool("detect", audio, "--format", "jsonl", *options).splitlines())
    return {record["recording"]: record["events"] for record in records}


def true_events(folder: Path) -> dict[str, tuple[Event, ...]]:
    return {one.recording: one.events for one in read_references(folder / "labels.tsv")}


def is_related(one: str, other: str) -> bool:
    return one == other or one in audioset.BROADER[other] or other in audioset.BROADER[one]


def open_figures(folder: Path, *options: object) -> dict[str, float]:
    """Overlap F1 with any label allowed, in which a broader or narrower label is right too."""
    found, hits, counted = found_events(folder / "audio", *options, "--keep", "top"), 0, 0

    def agree(true: Event, event: dict[str, Any]) -> bool:
        onsets, offsets = (true.onset_s, event["onset_s"]), (true.offset_s, event["offset_s"])
        shared_s, union_s = min(offsets) - max(onsets), max(offsets) - min(onsets)
        return is_related(true.label, event["label"]) and shared_s >= union_s / 2

    for name, truth in true_events(folder).items():
        events = [event for event in found[name] if event["offset_s"] - event["onset_s"] < BACKGROUND_S]
        pairs = np.array([[agree(true, event) for event in events] for true in truth], float)
        hits += pairs[linear_sum_assignment(pairs, maximize=True)].sum()
        counted += len(truth) + len(events)
    return {"open F1": 2 * hits / counted, "regions": float(np.mean(list(map(len, found.values()))))}


def kept_when_quiet(folder: Path, scratch: Path, *options: object) -> float:
    """Of the true labels that are found, the share that is also found in a much quieter 16-bit copy."""
    (quiet := scratch / "quiet").mkdir(exist_ok=True)
    for path in (folder / "audio").iterdir():
        samples, rate_hz = soundfile.read(path)
        soundfile.write(quiet / path.name, samples * 10 ** (QUIET_DB / 20), rate_hz, "PCM_16", format="WAV")

    def right(audio: Path) -> set[tuple[str, str]]:
        found = found_events(audio, *options)
        true = ((name, event.label) for name, events in true_events(folder).items() for event in events)
        return {
            (name, label) for name, label in true if any(is_related(label, e["label"]) for e in found[name])
        }

    usual = right(folder / "audio")
    return len(usual & right(quiet)) / len(usual)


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
    chosen = [*only(labels_of(read_references(tuning / "labels.tsv"))), "--keep", "top"]
    with workspace() as scratch:
        print(f"F1 on scenes/{split}, with its labels only and --keep top")
        for name, model in MODELS.items():
            show(f"{name} --plain", f1(scenes, *model, *chosen, "--plain"))
            show(name, f1(scenes, *model, *chosen))
        tuned = scratch / "tuned.csv"
        sedtool("tune", tuning / "audio", "--reference", tuning / "labels.tsv", *MN04, "-o", tuned)
        show("mn04, tuned on scenes/tune", f1(scenes, *MN04, "--labels", tuned, "--keep", "top"))

        print("The same with all labels")
        for name, model in MODELS.items():
            show(f"{name} --plain", open_figures(scenes, *model, "--plain"))
            show(name, open_figures(scenes, *model))

        print(f"The share of true labels kept at {QUIET_DB} dB")
        show("mn04 --plain", {"its labels": kept_when_quiet(scenes, scratch, *MN04, *chosen, "--plain")})
        for name, model in MODELS.items():
            shares = {"its labels": chosen, "all labels": []}
            show(name, {key: kept_when_quiet(scenes, scratch, *model, *more) for key, more in shares.items()})

        print(f"F1 on annotated/cough/{split}, with --label Cough --keep all")
        for options in (("--plain",), ()):
            coughs = DATA / "annotated" / "cough" / split
            show(
                " ".join(["mn04", *options]), f1(coughs, *MN04, "--label", "Cough", "--keep", "all", *options)
            )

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

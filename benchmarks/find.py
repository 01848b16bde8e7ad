"""Every figure in docs/find.md: the share of right hits from five examples, and what a search costs.

python -m benchmarks.find [SET...] [--seeds N] [--only hits|cost]
"""

import argparse
import json
import random
import shutil
import statistics
from pathlib import Path

import soundfile

from benchmarks.harness import DATA, MN04, SEDTOOL, measure, show, workspace, write_recordings
from benchmarks.quality import sedtool, true_events
from sedtool.annotations import Annotations
from sedtool.formats.text import delimited
from sedtool.quality.metrics import Tally
from sedtool.records import Event

SETS, EXAMPLES = ("cough", "finch", "birds"), 5


def drawn_examples(folder: Path, count: int, seed: int) -> list[tuple[Path, Event]]:
    """That many of each label."""
    every = [(folder / "audio" / name, event) for name, some in true_events(folder).items() for event in some]
    random.Random(seed).shuffle(every)
    labels = sorted({event.label for _, event in every})
    return [one for label in labels for one in [one for one in every if one[1].label == label][:count]]


def write_examples(examples: list[tuple[Path, Event]], folder: Path) -> dict[str, Path]:
    """As a table, and as clips that are cut at the events' own edges."""
    shutil.rmtree(folder, ignore_errors=True)
    for number, (path, event) in enumerate(examples):
        samples, rate_hz = soundfile.read(path)
        (clip := folder / "clips" / event.label / f"{number}.wav").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            clip, samples[round(event.onset_s * rate_hz) : round(event.offset_s * rate_hz)], rate_hz
        )
        (folder / "spans").mkdir(exist_ok=True)
        shutil.copyfile(path, folder / "spans" / path.name)
    rows = [(path.name, event.onset_s, event.offset_s, event.label) for path, event in examples]
    (table := folder / "spans" / "labels.csv").write_text(
        delimited([("file", "onset", "offset", "label"), *rows])
    )
    return {"spans": table, "clips": folder / "clips"}


def right_share(test: Path, like: Path) -> float:
    """With as many hits as there are true events, averaged over the labels."""
    truths, shares = true_events(test), []
    for label in sorted({event.label for some in truths.values() for event in some}):
        count = sum(event.label == label for some in truths.values() for event in some)
        options = "--like", like, "--label", label, "--top", count, "--format", "jsonl"
        tally = Tally()
        for found in map(json.loads, sedtool("find", test / "audio", *MN04, *options).splitlines()):
            hits = [Event(label, hit["onset_s"], hit["offset_s"]) for hit in found["events"]]
            tally.add(Annotations("", truths[found["recording"]]), hits)
        shares.append(tally.by_label[label]["overlap"].hits / count)
    return statistics.mean(shares)


def hits(name: str, scratch: Path, seeds: int) -> None:
    folder, shares = DATA / "annotated" / name, {}
    for seed in range(seeds):
        for kind, like in write_examples(
            drawn_examples(folder / "train", EXAMPLES, seed), scratch / "like"
        ).items():
            shares.setdefault(kind, []).append(right_share(folder / "test", like))
    for kind, each in shares.items():
        print(
            f"{name}, {kind}: {statistics.mean(each):.3f} ({' '.join(f'{x:.3f}' for x in each)})", flush=True
        )


def cost(scratch: Path) -> None:
    coughs, finches = (
        write_examples(drawn_examples(DATA / "annotated" / name / "train", EXAMPLES, 0), scratch / name)[
            "clips"
        ]
        for name in ("cough", "finch")
    )
    for number, durations_s in enumerate(([7200], [10] * 720, [3601] * 8)):
        audio = write_recordings(scratch / f"audio{number}", durations_s)
        find = *SEDTOOL, "find", audio, *MN04, "--like"
        cached = sum(path.stat().st_size for path in scratch.glob("cache/scores/*"))
        costs = {"find": measure([*find, coughs])}
        cached = sum(path.stat().st_size for path in scratch.glob("cache/scores/*")) - cached
        costs["again"] = measure([*find, coughs])
        costs["other examples"] = measure([*find, finches / f"syl_{number}"])
        costs["9 labels"] = measure([*find, finches])
        costs["detect"] = measure([*SEDTOOL, "detect", audio, *MN04])
        hourly_mb = cached / 1e6 / sum(durations_s) * 3600
        show(
            f"{len(durations_s)} x {durations_s[0]} s; the cache takes {hourly_mb:.0f} MB an hour",
            costs,
        )
        shutil.rmtree(audio), shutil.rmtree(scratch / "cache")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--only", choices=("hits", "cost"))
    options = parser.parse_args()
    with workspace() as scratch:
        for name in options.sets if options.only != "cost" else ():
            hits(name, scratch, options.seeds)
        if options.only != "hits":
            cost(scratch)


if __name__ == "__main__":
    main()

"""`train --augment` against none, with 5 and with 20 examples of each label. No test split is used.

python -m benchmarks.augment [SET...] [--seeds N]
"""

import argparse
import itertools
import json
import logging
import random
import statistics
import time
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import soundfile

import sedtool
from benchmarks.harness import DATA, MN04, workspace
from benchmarks.quality import true_events
from sedtool.annotations import Annotations
from sedtool.events.intervals import difference, union
from sedtool.learning.augment import Augment
from sedtool.quality.metrics import Tally

SETS, COUNTS = ("cough", "finch", "birds"), (5, 20)


def write_reference(folder: Path, count: int, seed: int, path: Path) -> list[Path]:
    """The first events of each label in shuffled recordings. Where the others lie is left unchecked."""
    truths, taken, lines = sorted(true_events(folder).items()), Counter[str](), {}
    random.Random(seed).shuffle(truths)
    for name, events in truths:
        kept, others = [], []
        for event in events:
            (kept if taken[event.label] < count else others).append(event)
            taken[event.label] += 1
        whole = [(0, soundfile.info(audio := folder / "audio" / name).duration)]
        checked_s = difference(whole, union((event.onset_s, event.offset_s) for event in others))
        if kept:
            lines[audio] = json.dumps(
                {"recording": name, "events": list(map(asdict, kept)), "checked_s": checked_s}
            )
    path.write_text("\n".join(lines.values()))
    return list(lines)


def overlap_f1(model: Path, folder: Path, used: list[Path]) -> float:
    truths, tally = true_events(folder), Tally()
    for found in sedtool.detect(
        [path for path in (folder / "audio").iterdir() if path not in used], model=model
    ):
        tally.add(Annotations("", truths[found.recording.name]), found.events)
    return tally.overall("overlap").f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("--seeds", type=int, default=2)
    options, runs = parser.parse_args(), defaultdict(list)
    logging.disable(logging.WARNING)
    with workspace() as scratch:
        reference, model = scratch / "reference.jsonl", scratch / "model.safetensors"
        for seed, name, count in itertools.product(range(options.seeds), options.sets, COUNTS):
            used = write_reference(train := DATA / "annotated" / name / "train", count, seed, reference)
            for augment in get_args(Augment):
                started = time.process_time()
                sedtool.train(used, reference, output=model, checkpoint=MN04[-1], augment=augment, seed=seed)
                seconds = time.process_time() - started
                score = overlap_f1(model, tune if (tune := train.with_name("tune")).exists() else train, used)
                runs[name, count, augment].append(score)
                print(
                    f"seed {seed}, {name}, {count}, {augment}: {score:.3f} in {seconds:.0f} s of CPU",
                    flush=True,
                )
    for (name, count, augment), scores in runs.items():
        print(f"{name:<6}{count:3} {augment:<7}mean overlap F1 {statistics.mean(scores):.3f}")


if __name__ == "__main__":
    main()

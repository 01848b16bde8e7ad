"""The loop of pre-label, correct and train, simulated: --order uncertain against a random order.

python -m benchmarks.order [SET...] [--seeds N]
"""

import argparse
import random
import statistics
from collections import defaultdict
from pathlib import Path

import soundfile

import sedtool
from benchmarks.harness import DATA, MN04, SEDTOOL, measure, workspace
from benchmarks.quality import f1
from sedtool.formats.writers.label_studio import region_of
from sedtool.studio.triage import uncertainty

POOLS = {"birds": ["train"], "cough": ["train", "tune"]}
FIRST_SHARE, SHARES = 1 / 8, (1 / 4, 1 / 2)


class Loop:
    """The true labels stand for the annotators. Both orders begin with the same random recordings."""

    def __init__(self, name: str, seed: int, model: Path) -> None:
        self._set, self._seed, self._model = DATA / "annotated" / name, seed, model
        self._splits = [self._set / split for split in POOLS[name]]
        self.pool = sorted(path for split in self._splits for path in (split / "audio").iterdir())
        random.Random(seed).shuffle(self.pool)
        self._seconds = {path: soundfile.info(path).duration for path in self.pool}

    def annotate(self, done: list[Path], order: list[Path], share: float) -> list[Path]:
        done, wanted_s = list(done), share * sum(self._seconds.values())
        for path in order:
            if path not in done and sum(map(self._seconds.__getitem__, done)) < wanted_s:
                done.append(path)
        return done

    def train(self, done: list[Path]) -> float:
        references = [part for split in self._splits for part in ("--reference", split / "labels.tsv")]
        measure([*SEDTOOL, "train", *done, *references, "-o", self._model, *MN04, "--seed", self._seed])
        return f1(self._set / "test", "--model", self._model)["overlap"]

    def least_certain_first(self) -> list[Path]:
        unsure = {
            one.recording.path: uncertainty(
                [region_of(event, "") for event in one.events], one.audio.duration_s
            )
            for one in sedtool.detect(self.pool, model=self._model)
        }
        return sorted(self.pool, key=lambda path: -unsure[path])


def simulate(loop: Loop) -> dict[tuple[str, float], float]:
    done = loop.annotate([], loop.pool, FIRST_SHARE)
    scores = {("both", FIRST_SHARE): loop.train(done)}
    for share in SHARES:
        done = loop.annotate(done, loop.least_certain_first(), share)
        scores["uncertain", share] = loop.train(done)
    scores |= {("random", share): loop.train(loop.annotate([], loop.pool, share)) for share in SHARES}
    return scores | {("both", 1): loop.train(loop.pool)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(POOLS), metavar="SET", help=", ".join(POOLS))
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    with workspace() as scratch:
        for name in options.sets:
            runs = defaultdict(list)
            for seed in range(options.seeds):
                for point, score in simulate(Loop(name, seed, scratch / "model.safetensors")).items():
                    runs[point].append(score)
            print(f"{name}: overlap F1 on the test split, by the order and the share of the audio")
            for (order, share), scores in sorted(runs.items(), key=lambda run: run[0][::-1]):
                each = " ".join(f"{score:.3f}" for score in scores)
                print(f"  {order:<10}{share:6.1%}  mean {statistics.mean(scores):.3f}  ({each})", flush=True)


if __name__ == "__main__":
    main()

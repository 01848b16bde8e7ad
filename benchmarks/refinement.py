"""What all but the plain rule costs a PANNs run, and its memory: python -m benchmarks.refinement"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import sedtool
from benchmarks.harness import MN04, SEDTOOL, in_turn, panns_checkpoint, show, workspace, write_recordings
from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule
from sedtool.models.catalogue import MODELS

CLIPS, CLIP_S = 120, 10
LABELS_PER_CLIP = 20
LONG_HOURS = (0.5, 3)


def cost(folder: Path) -> None:
    clips, checkpoint = write_recordings(folder / "clips", [CLIP_S] * CLIPS), panns_checkpoint()
    scores = [
        one.scores for one in sedtool.detect(clips, checkpoint=checkpoint, with_scores=True) if one.scores
    ]
    # Seeded weights have no useful threshold, so take one that gives as many labels as a busy clip has.
    peaks = np.sort([one.values.max(axis=0) for one in scores], axis=None)
    rule = EventRule(threshold=float(peaks[-LABELS_PER_CLIP * CLIPS]))
    model = "--checkpoint", checkpoint, "--precision", "float32"
    detect = (*SEDTOOL, "detect", clips, *model, "--threshold", rule.threshold)
    first = in_turn({"--plain": (*detect, "--no-cache", "--plain"), "default": (*detect, "--no-cache")}, 1)
    show(f"PANNs, {CLIPS} clips of {CLIP_S} s with {LABELS_PER_CLIP} labels each", first, CLIPS * CLIP_S)
    show("The same from the cache", in_turn({"--plain": (*detect, "--plain"), "default": detect}))

    # The difference is smaller than the noise between two runs, so also time it by itself.
    spent_s = []
    for plain in (True, False):
        finder = EventFinder(replace(rule, plain=plain), scores[0].labels, MODELS["panns"].events)
        started = time.process_time()
        for one in scores:
            finder(one)
        spent_s.append(time.process_time() - started)
    added_s = spent_s[1] - spent_s[0]
    print(f"\nRefining takes {added_s:.2f} s, or {added_s / first['--plain'].seconds:.1%} of the plain run")


def memory(folder: Path) -> None:
    for hours in LONG_HOURS:
        long = write_recordings(folder / f"{hours} h", [hours * 3600])
        detect = (*SEDTOOL, "detect", long, *MN04, "--keep", "all", "--format", "csv")
        runs = {"first run": detect, "cached, --plain": (*detect, "--plain"), "cached, default": detect}
        show(f"mn04, one recording of {hours} h", in_turn(runs, rounds=1), hours * 3600)


if __name__ == "__main__":
    with workspace() as scratch:
        cost(scratch)
        memory(scratch)

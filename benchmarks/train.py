"""Every figure in docs/training.md: `train` against TweetyNet and a linear probe, and what its models cost.

python -m benchmarks.train [SET...] [--seeds N] [--only ours|peers|scale]
"""

import argparse
from pathlib import Path

from benchmarks.harness import DATA, MN04, SEDTOOL, Cost, in_turn, measure, show, workspace, write_recordings
from benchmarks.quality import f1, only
from sedtool.annotations import labels_of
from sedtool.formats.readers.references import read_references
from sedtool.formats.text import delimited

SETS = {
    name: (DATA / "annotated" / name / "train", DATA / "annotated" / name / "test")
    for name in ("cough", "finch", "birds")
}
SETS["scenes"] = DATA / "scenes" / "tune", DATA / "scenes" / "test"
_MANY_HOURS = 6


def train(audio: Path, reference: Path, model: Path, seed: int = 0) -> Cost:
    return measure([*SEDTOOL, "train", audio, "--reference", reference, "-o", model, *MN04, "--seed", seed])


def ours(name: str, scratch: Path, seeds: int) -> None:
    taught, test = SETS[name]
    for seed in range(seeds):
        cost = train(taught / "audio", taught / "labels.tsv", model := scratch / f"{name}.safetensors", seed)
        _row(
            f"sedtool, seed {seed}",
            f1(test, "--model", model)["overlap"],
            f"{cost.seconds:6.0f} s{cost.peak_mb:7,.0f} MB",
        )
    if name in ("cough", "scenes"):
        labels = only(labels_of(read_references(taught / "labels.tsv")))
        _row(
            "mn04, untrained",
            max(f1(test, *MN04, *labels, "--keep", keep)["overlap"] for keep in ("all", "top")),
        )


def peers(name: str) -> None:
    from benchmarks.peers import linear_probe, tweetynet

    for peer in (linear_probe, tweetynet)[
        : 1 if name == "scenes" else 2
    ]:  # TweetyNet's labels cannot overlap
        score, seconds = peer(*SETS[name])
        _row(peer.__name__, score, f"{seconds:6.0f} s")


def detection_cost(model: Path, scratch: Path) -> None:
    for title, durations_s in (
        ("one file of 10 s", [10]),
        ("500 files of 2 s", [2] * 500),
        ("an hour", [3600]),
    ):
        detect = *SEDTOOL, "detect", write_recordings(scratch / title, durations_s), "--no-cache"
        show(
            f"Detecting in {title}",
            in_turn({"mn04": [*detect, *MN04], model.name: [*detect, "--model", model]}, 2),
        )


def scale(scratch: Path) -> None:
    """The labels mean nothing. Only the time and the memory count."""
    audio = write_recordings(scratch / "hours", [3600 + hour for hour in range(_MANY_HOURS)])
    rows = [(path.name, s, s + 0.4, f"label {s % 7}") for path in audio.iterdir() for s in range(5, 3600, 11)]
    (table := scratch / "hours.csv").write_text(delimited([("filename", "onset", "offset", "label"), *rows]))
    cost = train(audio, table, scratch / "hours.safetensors")
    print(f"\n{_MANY_HOURS} annotated hours: {cost.seconds:.0f} s, {cost.peak_mb:,.0f} MB")


def _row(name: str, score: float, cost: str = "") -> None:
    print(f"  {name:<20}overlap F1 {score:.3f}{cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), metavar="SET", help=", ".join(SETS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", choices=("ours", "peers", "scale"))
    options = parser.parse_args()
    with workspace() as scratch:
        for name in options.sets if options.only != "scale" else ():
            print(name, flush=True)
            if options.only != "peers":
                ours(name, scratch, options.seeds)
            if options.only != "ours":
                peers(name)
        if options.only in (None, "ours"):
            detection_cost(scratch / f"{options.sets[-1]}.safetensors", scratch)
        if options.only in (None, "scale"):
            scale(scratch)


if __name__ == "__main__":
    main()

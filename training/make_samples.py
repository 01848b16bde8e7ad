"""Make sample_audio/: `python -m training.make_samples --cache DIR`. Credits are in its README.md.

None of these packages is among the training packages.
"""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from sedtool.audio.mono import load_mono
from training import debian, synthesis
from training.synthesis import RATE_HZ, Wave

SEED = 1  # not the training seed, so the siren is a new one
EVENT_RMS = 0.06
NOISE_RMS = 0.002
FADE_S = 0.02
QUIET_RATIO = 0.02  # of a sound's peak; what lies below it at either end is trimmed


@dataclass(frozen=True)
class Sample:
    name: str
    rate_hz: int
    channels: int
    duration_s: float
    events: list[tuple[float, str, Wave]]  # onset in seconds, label, sound


def samples(cache: Path, rng: np.random.Generator) -> list[Sample]:
    def recorded(package: str, pattern: str) -> Wave:
        return load_mono(next(debian.unpacked(package, cache).rglob(pattern)))

    sentence = {n: recorded("pocketsphinx-testdata", f"sense_and_*-0{n}.wav") for n in (870, 890, 920, 930)}
    glass = {n: recorded("minetest-data", f"default_break_glass.{n}.ogg") for n in (2, 3)}
    tune = recorded("lomiri-sounds", "Entropy.ogg")[: 7 * RATE_HZ]
    return [
        Sample("reading.wav", 16_000, 1, 16, [(1, "Speech", sentence[870]), (10, "Speech", sentence[890])]),
        Sample("breaking_glass.flac", 44_100, 1, 5, [(1, "Glass", glass[3]), (3, "Glass", glass[2])]),
        Sample("radio.mp3", 44_100, 2, 16, [(0.5, "Music", tune), (9, "Speech", sentence[920])]),
        Sample(
            "street.ogg", 48_000, 2, 12, [(1, "Siren", synthesis.siren(rng)), (8, "Speech", sentence[930])]
        ),
    ]


def _trimmed(sound: Wave) -> Wave:
    loud = np.flatnonzero(np.abs(sound) > QUIET_RATIO * np.abs(sound).max())
    sound = sound[loud[0] : loud[-1] + 1]
    return sound * np.minimum(1, np.arange(len(sound))[::-1] / (FADE_S * RATE_HZ))


def write(sample: Sample, folder: Path, rng: np.random.Generator) -> list[tuple[str, str, str, str]]:
    """Returns the recording's rows of labels.tsv."""
    mix = NOISE_RMS * synthesis.coloured_noise(rng, sample.duration_s, ripple_db=0)
    rows = []
    for onset_s, label, untrimmed in sample.events:
        sound = _trimmed(untrimmed)
        mix[round(onset_s * RATE_HZ) :][: len(sound)] += sound * EVENT_RMS / sound.std()
        rows.append((sample.name, f"{onset_s:.3f}", f"{onset_s + len(sound) / RATE_HZ:.3f}", label))
    mix = soxr.resample(mix, RATE_HZ, sample.rate_hz)
    mix *= min(1, 0.9 / np.abs(mix).max())
    soundfile.write(folder / sample.name, np.column_stack([mix] * sample.channels), sample.rate_hz)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder for the unpacked packages")
    parser.add_argument("--output", type=Path, default=Path("sample_audio"))
    options = parser.parse_args()

    rng = np.random.default_rng(SEED)
    options.output.mkdir(parents=True, exist_ok=True)
    rows = [row for sample in samples(options.cache, rng) for row in write(sample, options.output, rng)]
    with (options.output / "labels.tsv").open("w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table, delimiter="\t", lineterminator="\n")
        writer.writerows(
            [("filename", "onset", "offset", "event_label"), *sorted(rows, key=lambda row: row[0])]
        )


if __name__ == "__main__":
    main()

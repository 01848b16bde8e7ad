"""`noise` against audiomentations, `stft` against librosa, their memory, and a sweep against its inference.

    python -m benchmarks.noise_stft [noise] [stft] [memory] [sweep]

audiomentations holds soxr back, so it gets an environment of its own in build/, unless
SEDTOOL_AUDIOMENTATIONS_PYTHON names an interpreter that has it.
"""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import MN04, ROOT, SEDTOOL, in_turn, measure, show, workspace, write_recordings
from sedtool.robustness.conditions import STRENGTHS

# Both rivals read with soundfile, which starts sooner than librosa.load.
_AUDIOMENTATIONS = """
import pathlib, sys
import audiomentations, soundfile
kind, inputs, outputs = sys.argv[1], pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[3])
snr = dict(min_snr_db=10, max_snr_db=10, p=1)
if kind == "pink":
    augment = audiomentations.AddColorNoise(min_f_decay=-3.01, max_f_decay=-3.01, **snr)
else:
    augment = audiomentations.AddGaussianSNR(**snr)
outputs.mkdir()
for path in sorted(inputs.iterdir()):
    samples, rate = soundfile.read(path, dtype="float32")
    soundfile.write(outputs / path.name, augment(samples, rate), rate)
"""
_LIBROSA = """
import pathlib, sys
import librosa, numpy, soundfile
inputs, outputs = map(pathlib.Path, sys.argv[1:])
outputs.mkdir()
for path in sorted(inputs.iterdir()):
    samples, rate = soundfile.read(path, dtype="float32")
    magnitude = numpy.abs(librosa.stft(samples, n_fft=2048, hop_length=512))
    times = librosa.times_like(magnitude, sr=rate, hop_length=512)
    frequencies = librosa.fft_frequencies(sr=rate, n_fft=2048)
    numpy.savez(outputs / path.name, spectrogram=magnitude, times_s=times, frequencies_hz=frequencies)
"""
# Scores as much audio as a sweep does, starts and ends as the command does, and does nothing else,
# apart from finding the events if asked.
_INFERENCE = """
import gc, os, pathlib, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from sedtool.audio.find import find_recordings
from sedtool.audio.mono import load_mono
from sedtool.events.rule import EventRule
from sedtool.models.settings import ModelSettings
from sedtool.pipeline import Pipeline
folder, copies, wanted, model, *checkpoint = sys.argv[1:]
sounds = (load_mono(recording.path) for recording in find_recordings([folder])[0])
with Pipeline(ModelSettings(model, *checkpoint), EventRule()) as pipeline:
    for scores in pipeline.scorer.score_samples(sound for sound in sounds for _ in range(int(copies))):
        if wanted == "events":
            pipeline.find_events(scores)
gc.freeze()
"""


def _audiomentations_python() -> Path:
    if given := os.environ.get("SEDTOOL_AUDIOMENTATIONS_PYTHON"):
        return Path(given)
    python = ROOT / "build" / "audiomentations" / "bin" / "python"
    if not list(python.parents[1].glob("lib/*/site-packages/audiomentations")):
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "audiomentations==0.43.1"], check=True)
    return python


def _race(title: str, commands: dict[str, tuple[object, ...]], outputs: Path) -> None:
    clear = partial(shutil.rmtree, outputs, ignore_errors=True)
    in_turn(commands, 1, clear)  # numba compiles on its first run
    show(title, in_turn(commands, 3, clear))


def _sets(folder: Path) -> dict[str, Path]:
    return {
        "one 10 s file": write_recordings(folder / "one", [10]),
        "200 files of 10 s": write_recordings(folder / "many", [10] * 200),
    }


def noise(folder: Path) -> None:
    python, outputs = _audiomentations_python(), folder / "out"
    for name, inputs in _sets(folder).items():
        for kind in ("gaussian", "pink"):
            commands = {
                "audiomentations": (python, "-c", _AUDIOMENTATIONS, kind, inputs, outputs),
                "sedtool": (*SEDTOOL, "noise", inputs, "--kind", kind, "--snr", 10, "--out-dir", outputs),
            }
            _race(f"{kind} noise, {name} (target 2x)", commands, outputs)


def stft(folder: Path) -> None:
    outputs = folder / "out"
    for name, inputs in _sets(folder).items():
        commands = {
            "librosa": (sys.executable, "-c", _LIBROSA, inputs, outputs),
            "sedtool": (*SEDTOOL, "stft", inputs, "--format", "npz", "--out-dir", outputs),
        }
        _race(f"stft to .npz, {name} (target 2x)", commands, outputs)


def memory(folder: Path) -> None:
    long = write_recordings(folder / "long", [2 * 3600])
    print("\nA 2-hour recording (target under 500 MB)")
    for arguments, name in (
        ("noise --kind pink", "out.wav"),
        ("noise --kind time-warp,reverb,bandpass,transient", "out.wav"),
        ("stft", "out.npz"),
        ("stft --mel --whiten zca", "out.npz"),
        ("stft --compare", "out.png"),
    ):
        cost = measure((*SEDTOOL, *arguments.split(), long, "-o", folder / name))
        print(f"  {f'{arguments} -o {name}':<62}{cost.seconds:7.1f} s{cost.peak_mb:6,.0f} MB", flush=True)
        (folder / name).unlink()


def sweep(folder: Path) -> None:
    copies = 1 + sum(len(strength.defaults) for kind, strength in STRENGTHS.items() if kind != "background")
    sets = {"sample_audio/": ROOT / "sample_audio", "10 files": write_recordings(folder / "10", [10] * 10)}
    for model in (("--model", "starter"), MN04):
        for name, inputs in sets.items():
            inference = sys.executable, "-c", _INFERENCE, inputs, copies
            commands = {
                "sweep": (*SEDTOOL, "robustness", inputs, *model, "-o", folder / "report.html"),
                "inference, to events": (*inference, "events", *model[1::2]),
                "inference, to scores only": (*inference, "scores", *model[1::2]),
            }
            show(f"A default sweep of {name} with {model[1]} (target at most 1.2x)", in_turn(commands))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (noise, stft, memory, sweep)}
    for asked in sys.argv[1:] or parts:
        with workspace() as scratch:
            parts[asked](scratch)

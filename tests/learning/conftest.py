"""A made-up animal with calls whose times are known, and training that is cut short to keep tests quick."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from sedtool.cli.main import run
from tests.sounds import RATE, STARTER, noise, write

STORED = Path(__file__).with_name("format-1.safetensors")
SWEEPS_HZ = {"rise": (2000, 4000), "fall": (4000, 2000), "stranger": (7000, 7500)}
CALL_S, RECORDING_S = 0.15, 5


def call(kind, duration_s=CALL_S):
    phase = np.cumsum(np.linspace(*SWEEPS_HZ[kind], round(duration_s * RATE))) / RATE
    return 0.1 * np.sin(2 * np.pi * phase)


def recording(seed, kinds=tuple(SWEEPS_HZ)):
    """Samples, and their events. Strangers are never annotated."""
    rng, samples, events = np.random.default_rng(seed), noise(RECORDING_S, seed, level=0.01), []
    for slot in range(8):
        kind, onset_s = kinds[(slot + seed) % len(kinds)], round(0.6 * slot + rng.uniform(0.1, 0.3), 3)
        samples[round(onset_s * RATE) :][: round(CALL_S * RATE)] += call(kind) * rng.uniform(0.5, 1.5)
        events += [(onset_s, round(onset_s + CALL_S, 3), kind)] * (kind != "stranger")
    return samples, events


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("filename", "onset", "offset", "label"), *rows])
    return path


class Calls:
    def __init__(self, folder, seeds):
        self.audio, self.rows = folder / "audio", []
        for seed in seeds:
            samples, events = recording(seed)
            write(self.audio / f"{seed}.wav", samples)
            self.rows += [(f"{seed}.wav", *event) for event in events]
        self.table = write_table(folder / "labels.csv", self.rows)
        self.given = self.audio, "--reference", self.table, *STARTER

    def f1(self, sedtool, model, level="overlap"):
        found = sedtool("detect", self.audio, "--model", model, "--format", "dcase").out.encode()
        figures = sedtool("evaluate", "-", "--reference", self.table, "--format", "json", stdin=found).out
        return json.loads(figures)["overall"][level]["f1"]


def limit_steps(patch, steps):
    patch.setattr("sedtool.learning.fitting.MOST_STEPS", steps)


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    limit_steps(monkeypatch, 3)


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    return Calls(tmp_path_factory.mktemp("taught"), range(8))


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    return Calls(tmp_path_factory.mktemp("fresh"), range(100, 104))


@pytest.fixture(scope="session")
def model(taught, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "calls.safetensors"
    with pytest.MonkeyPatch.context() as patch:
        limit_steps(patch, 100)
        patch.setenv("SEDTOOL_CACHE_DIR", str(path.parent / "cache"))
        assert run(list(map(str, ("train", *taught.given, "-o", path)))) == 0
    return path


@pytest.fixture
def output(tmp_path):
    return tmp_path / "ours.safetensors"

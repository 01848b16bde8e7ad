import json

import numpy as np
import pytest
import soundfile


def write(path, samples, rate=16_000, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)
    return path


def read(path):
    return soundfile.read(path)[0]


def tone(seconds=2.0, rate=16_000, hz=440, level=0.05):
    return level * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture
def degraded(sedtool, tmp_path):
    """Runs `noise` on samples. Gives the input as saved, the output with scaling undone, and the record."""

    def call(samples, *options, rate=16_000, subtype="PCM_16"):
        path = write(tmp_path / "in.wav", samples, rate, subtype)
        record = json.loads(sedtool("noise", path, *options, "-o", tmp_path / "out.wav").out)
        result, result_rate = soundfile.read(tmp_path / "out.wav")
        assert (result_rate, result.shape) == (rate, np.shape(samples))
        return read(path), result / record["scale"], record

    return call

"""Recordings that a degradation draws on: backgrounds, bursts and impulse responses."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from sedtool.audio.decode import open_audio
from sedtool.audio.sound import Sound
from sedtool.errors import RecordingError, SedtoolError


def pick(paths: Sequence[Path], rng: np.random.Generator) -> Path:
    return paths[int(rng.integers(len(paths)))]


@lru_cache(maxsize=8)
def load_source(path: Path, rate_hz: int) -> Sound:
    """As one channel. A fault here would hit other recordings too, so it ends the run."""
    try:
        with open_audio(path) as stream:
            sound = Sound.mono(stream, rate_hz)
        if not sound.power:
            raise RecordingError("it is silent")
    except RecordingError as error:
        raise SedtoolError(f"cannot use the source {path}: {error}") from None
    return sound

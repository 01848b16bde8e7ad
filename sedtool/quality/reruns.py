"""Scoring a recording again under mild degradations, a piece at a time."""

from collections.abc import Iterator

import numpy as np

from sedtool.audio.decode import open_audio
from sedtool.audio.mono import Mono
from sedtool.audio.stream import regroup
from sedtool.degradations.degradation import Degradation
from sedtool.degradations.degrade import degrade_samples
from sedtool.errors import RecordingError
from sedtool.records import Floats, Recording, Scores
from sedtool.scoring.scorer import Scorer, scores_of
from sedtool.store.spool import Spool

# Mild enough to leave any listener's labels as they were.
DEGRADATIONS = (
    Degradation(("pink",), snr_db=25),
    Degradation(("gain",), gain_db=-6),
    Degradation(("reverb",), rt60_s=0.15),
    Degradation(("bandpass",), low_hz=60, high_hz=10_000),
    Degradation(("brown",), snr_db=15),
    Degradation(("magnitude-warp",), sigma=0.2),
)
_PIECE_WINDOWS = 2


def rescore(scorer: Scorer, recording: Recording, runs: int, seed: int) -> list[Scores]:
    """Raises RecordingError or OSError if the recording can no longer be read."""
    if not runs:
        return []
    spec = scorer.spec
    piece_steps = _PIECE_WINDOWS * spec.window_steps - 2 * spec.context_steps
    spools = [(Spool(), Spool()) for _ in range(runs)]
    with open_audio(recording.path) as stream:
        mono = Mono(stream, spec.rate_hz, scorer.settings.channel)
        pieces = regroup(mono, piece_steps * spec.step_samples, 2 * spec.context_steps * spec.step_samples)
        for number, (piece, last) in enumerate(pieces):
            # The pieces overlap, so that each step is kept from one that heard both sides of it.
            first, stop = (
                spec.context_steps if number else 0,
                None if last else piece_steps - spec.context_steps,
            )
            versions = scorer.score_samples(_versions(piece, spec.rate_hz, runs, seed))
            for (values, levels), scores in zip(spools, versions, strict=True):
                columns = (scores.values,) if scores.edges is None else (scores.values, scores.edges)
                values.append(np.hstack(columns)[first:stop])
                levels.append(scores.levels[first * spec.step_frames : stop and stop * spec.step_frames])
    return [
        scores_of(spec, {"scores": values.finish(), "levels": levels.finish()}, mono.duration_s)
        for values, levels in spools
    ]


def _versions(samples: Floats, rate_hz: int, runs: int, seed: int) -> Iterator[Floats]:
    for run in range(runs):
        try:
            yield degrade_samples(samples, rate_hz, DEGRADATIONS[run % len(DEGRADATIONS)], seed * 1000 + run)
        except RecordingError:  # silence cannot be degraded
            yield samples

"""Cutting a curve of levels over the background into spans of frames."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sedtool.records import Floats

Frames: TypeAlias = tuple[int, int]

LEAST_CONTRAST_DB = 6.0
# Each pair is a distance under a peak: so many dB, or in noise that share of the way to the background.
_DIP = 16.0, 0.5  # that parts two repeats
_FAINT = 18.0, 0.7  # of a breath or an echo, under the repeats around it
_TAIL = 30.0, 0.8  # at which a repeat ends
_PAUSE = 35.0, 0.75  # in speech and other sounds that are not counted
_SILENCE = 60.0, 0.87

_SHORTEST_REPEAT_S, _NEIGHBOURS_S = 0.2, 2.0
_SHORTEST_PAUSE_S, _SHORTEST_SOUND_S, _LONGEST_FADE_S = 0.8, 0.15, 0.3
_SHORTEST_TRIM_S, _LEAST_TRIM_CONTRAST_DB = 0.2, 12.0
# Scores smear this far. Further from any level, a sure score is of a sound that a louder one dwarfs.
_SMEAR_S = 1.4
_LOUD_QUANTILE = 0.95


def repeats(level_db: Floats, frame_s: float) -> list[Frames]:
    """A span for each burst, such as each cough of a fit."""
    depth_db = max(LEAST_CONTRAST_DB, level_db.max() - _under(level_db.max(), _DIP))
    spans: list[Frames] = []
    reach = round(_NEIGHBOURS_S / frame_s)
    for start, stop in pairwise([0, *_dips(level_db, depth_db), len(level_db)]):
        peak_db, nearby_db = level_db[start:stop].max(), level_db[max(0, start - reach) : stop + reach].max()
        if peak_db < max(LEAST_CONTRAST_DB, _under(nearby_db, _FAINT)):
            continue
        audible = np.flatnonzero(level_db[start:stop] >= _under(peak_db, _TAIL))
        onset, offset = start + int(audible[0]), start + int(audible[-1]) + 1
        if spans and (onset - spans[-1][0]) * frame_s < _SHORTEST_REPEAT_S:
            onset = spans.pop()[0]
        spans.append((onset, offset))
    return spans


def audible_span(level_db: Floats, is_sure: NDArray[np.bool_], frame_s: float) -> Frames:
    """All but any silence at the ends."""
    loud_db, frames = _loud_db(level_db), len(level_db)
    if loud_db < _LEAST_TRIM_CONTRAST_DB:
        return 0, frames
    audible, smear = np.flatnonzero(level_db >= _under(loud_db, _SILENCE)), round(_SMEAR_S / frame_s)
    start, stop = int(audible[0]), int(audible[-1]) + 1
    keeps_start = start * frame_s < _SHORTEST_TRIM_S or is_sure[: max(0, start - smear)].any()
    keeps_end = (frames - stop) * frame_s < _SHORTEST_TRIM_S or is_sure[stop + smear :].any()
    return 0 if keeps_start else start, frames if keeps_end else stop


def stretches(level_db: Floats, is_sure: NDArray[np.bool_], whole: Frames, frame_s: float) -> list[Frames]:
    """`whole` less its long pauses, such as those between turns in a conversation."""
    loud_db = _loud_db(level_db)
    runs = np.flatnonzero(np.diff(level_db >= _under(loud_db, _PAUSE), prepend=False, append=False))
    runs = runs.reshape(-1, 2)[np.diff(runs)[::2] * frame_s >= _SHORTEST_SOUND_S]
    is_silent = level_db < _under(loud_db, _SILENCE)
    fade, smear = round(_LONGEST_FADE_S / frame_s), round(_SMEAR_S / frame_s)
    edges = [whole[0]]
    for start, stop in np.reshape([whole[0], *runs.ravel().clip(*whole), whole[1]], (-1, 2)).tolist():
        far = slice(start + smear if start else 0, max(0, stop - smear) if stop < len(level_db) else stop)
        if (stop - start) * frame_s < _SHORTEST_PAUSE_S or is_sure[far].any():
            continue
        # The sounds on either side fade into the pause.
        fade_out = int(np.append(is_silent[start : start + fade], True).argmax()) if start > whole[0] else 0
        fade_in = int(np.append(is_silent[stop - fade : stop][::-1], True).argmax()) if stop < whole[1] else 0
        edges += [start + fade_out, stop - fade_in]
    spans = zip(edges[::2], [*edges[1::2], whole[1]], strict=True)
    return [(start, stop) for start, stop in spans if start < stop]


def _loud_db(level_db: Floats) -> float:
    place = round(_LOUD_QUANTILE * (len(level_db) - 1))
    return float(np.partition(level_db, place)[place])


def _under(peak_db: float, distance: tuple[float, float]) -> float:
    most_db, share = distance
    return float(peak_db - min(most_db, share * max(0.0, peak_db)))


def _dips(level_db: Floats, depth_db: float) -> list[int]:
    """The lowest frame of each dip that lies `depth_db` under the peaks on both sides."""
    rising = np.diff(level_db) > 0
    turns = np.flatnonzero(np.diff(rising, prepend=not rising[0], append=not rising[-1]))
    dips, peak_db, low_db, lowest = [], -np.inf, np.inf, 0
    for frame, here_db in zip(turns.tolist(), level_db[turns].tolist(), strict=True):
        if min(peak_db, here_db) - low_db >= depth_db:
            dips.append(lowest)
            peak_db, low_db = here_db, np.inf
        elif here_db > peak_db:
            peak_db, low_db = here_db, np.inf
        elif here_db < low_db:
            low_db, lowest = here_db, frame
    return dips

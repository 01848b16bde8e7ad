"""A bout's silent ends and its pauses, which the scores are too slow to show. See docs/accuracy.md."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sedtool.events.bursts import LEAST_CONTRAST_DB, audible_span, repeats, stretches
from sedtool.events.hysteresis import HOLD_SHARE
from sedtool.events.ontology import Rhythm
from sedtool.events.spans import CONFIDENCE_DECIMALS, TIME_DECIMALS, frames_of
from sedtool.events.vocabulary import Source
from sedtool.records import LEVEL_STEP_DB, Event, Floats, Scores
from sedtool.store.mapping import release_pages

_PIECE_S, _MARGIN_S = 60, 2  # the background is estimated for each piece, with its margins
_BACKGROUND_SHARE, _LOUD_SHARE = 0.1, 0.1
_SMOOTH_FRAMES = 5


def split(
    bout: Event, scores: Scores, sources: Sequence[Source], rhythm: Rhythm
) -> tuple[Event, list[Event]]:
    """The bout without silence at its ends, and its parts. Each part must reach the threshold by itself."""
    frames = frames_of(bout.onset_s, bout.offset_s, scores)
    if rhythm == "sustained" or frames.stop - frames.start < _SMOOTH_FRAMES:
        return bout, [bout]
    joins = np.linspace(frames.start, frames.stop, math.ceil(bout.duration_s / _PIECE_S) + 1).astype(int)
    level_db = np.concatenate(
        [_level_over_background_db(scores, *piece) for piece in pairwise(joins.tolist())]
    )
    if level_db.max() < LEAST_CONTRAST_DB:
        return bout, [bout]
    steps = (np.arange(frames.start, frames.stop) * (scores.frame_s / scores.step_s)).astype(np.intp)
    values = scores.values[steps.clip(max=len(scores.values) - 1)[:, None], [one.column for one in sources]]
    thresholds = np.array([source.threshold for source in sources], np.float32)

    def cut(start: int, stop: int) -> Event:
        onset_s, offset_s = (round((frames.start + x) * scores.frame_s, TIME_DECIMALS) for x in (start, stop))
        offset_s = offset_s if stop < len(level_db) else bout.offset_s
        return replace(bout, onset_s=onset_s if start else bout.onset_s, offset_s=offset_s)

    is_sure = np.asarray((values >= np.maximum(thresholds, HOLD_SHARE * bout.confidence)).any(axis=1))
    whole = audible_span(level_db, is_sure, scores.frame_s)
    if rhythm == "counted":
        spans = repeats(level_db, scores.frame_s)
    else:  # where the score has fallen, any level is another sound's
        is_held = (values >= HOLD_SHARE * thresholds).any(axis=1)
        spans = stretches(level_db * is_held, is_sure, whole, scores.frame_s)
    parts = []
    for start, stop in spans:
        peaks = values[start:stop].max(axis=0)
        if stop - start > 1 and (reached := peaks[peaks >= thresholds]).size:
            confidence = min(bout.confidence, round(float(reached.max()), CONFIDENCE_DECIMALS))
            parts.append(replace(cut(start, stop), confidence=confidence))
    return cut(*whole), parts or [cut(*whole)]


def _level_over_background_db(scores: Scores, start: int, stop: int) -> Floats:
    """Each band counts by how far it rises in the loudest frames. A front end's own tilt cancels out."""
    margin = round(_MARGIN_S / scores.frame_s)
    around = np.sort(scores.levels[max(0, start - margin) : stop + margin : 3], axis=0, kind="stable")
    excess = scores.levels[start:stop] - around[int(_BACKGROUND_SHARE * len(around))].astype(np.float32)
    release_pages(scores.levels)
    loudest = np.argsort(excess.sum(axis=1))[int((1 - _LOUD_SHARE) * len(excess)) :]
    weights = np.square(np.maximum(excess[loudest].mean(axis=0), 0))
    level_db = excess @ (weights * (LEVEL_STEP_DB / (weights.sum() + 1e-9)))
    padded = level_db.take(np.arange(len(level_db) + _SMOOTH_FRAMES - 1) - _SMOOTH_FRAMES // 2, mode="clip")
    return np.convolve(padded, np.ones(_SMOOTH_FRAMES, np.float32) / _SMOOTH_FRAMES, "valid")

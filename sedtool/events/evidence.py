"""The evidence for an edge, on arrays of edges x cells that run from outside an event to inside."""

import numpy as np
from numpy.typing import NDArray

from sedtool.records import Floats

_TEMPLATE_FLOOR = 0.3  # bands with less than this share of the highest rise may be another sound's
_BRIEF_CELLS, _LASTING_CELLS, _PAUSE_CELLS = 2, 8, 16

# What counts for a place as the edge. Chosen on mixed scenes and conversations, for two models at once.
_EACH_SECOND, _EACH_SECOND_SCORED, _EACH_SECOND_AUDIBLE = -1.2, 2.5, 4.5
_EACH_SECOND_UNHEARD, _UNHEARD_SHARE = -1.5, 0.05  # of the peak score
_SCORE_RISE = 2.5
_SOUND_HERE, _SOUND_AFTER, _SOUND_JUST_BEFORE, _SOUND_LATELY = 1.5, 7.0, -6.0, -2.0


def listen(excess_db: Floats, heard: Floats, elsewhere: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The bands that are louder where the model hears the label than elsewhere, and by how much.

    Then, from 0 to 1 for each cell, whether those bands are over the background, and over the sounds nearby.
    """
    weights = np.stack([heard, elsewhere], axis=1)
    weights /= weights.sum(axis=2, keepdims=True) + np.array([[1e-9], [1]], np.float32)
    spectra_db = weights @ excess_db
    template = np.maximum(spectra_db[:, 0] - spectra_db[:, 1], 0)
    template = np.maximum(template - _TEMPLATE_FLOOR * template.max(axis=1, keepdims=True), 0)
    template /= template.sum(axis=1, keepdims=True) + 1e-9
    activity_db = (excess_db @ template[:, :, None])[:, :, 0]
    heard_db, elsewhere_db = (spectra_db @ template[:, :, None]).swapaxes(0, 1)
    contrast_db = heard_db - elsewhere_db
    prominent = ((activity_db - elsewhere_db) / (contrast_db + 1)).clip(0, 1)
    # A restless room is always somewhat over its background.
    audible = np.tanh(np.maximum(activity_db - elsewhere_db / 2, 0))
    return template, contrast_db[:, 0], audible, prominent


def edge_merit(
    score: Floats, audible: Floats, prominent: Floats, real: NDArray[np.bool_], cell_s: float
) -> tuple[Floats, Floats]:
    """How good the start of each cell is as the edge, and how much the sound rises there."""
    gain = np.sqrt(score) * (_EACH_SECOND_SCORED + _EACH_SECOND_AUDIBLE * audible) + _EACH_SECOND
    gain = (gain + _EACH_SECOND_UNHEARD * np.exp(-score / _UNHEARD_SHARE)) * real
    after = _over((audible + prominent) / 2, _LASTING_CELLS, np.add) / _LASTING_CELLS
    just_before = _over((audible + 3 * prominent) / 4, -_BRIEF_CELLS, np.add) / _BRIEF_CELLS
    score_rise = _over(score, _LASTING_CELLS, np.add) - _over(score, -_LASTING_CELLS, np.add)
    merit: Floats = (gain - gain.cumsum(axis=1)) * cell_s + _SCORE_RISE / _LASTING_CELLS * score_rise
    merit += _SOUND_HERE * prominent + _SOUND_AFTER * after + _SOUND_JUST_BEFORE * just_before
    merit += _SOUND_LATELY * _over(audible, -_PAUSE_CELLS, np.maximum)
    return merit, np.subtract(after, just_before)


def _over(values: Floats, cells: int, join: np.ufunc) -> Floats:
    """Joins that many cells, a power of two, from each cell's start, or before it if negative.

    The window's last cells are taken to go on, or a sound would seem to start there.
    """
    first = min(cells, 0)
    joined = values.T.take(np.arange(first, first + values.shape[1] + abs(cells) - 1), axis=0, mode="clip")
    for doubling in range(abs(cells).bit_length() - 1):
        joined = join(joined[: -(2**doubling)], joined[2**doubling :])
    return joined.T

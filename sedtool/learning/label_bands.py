"""The frequencies of each label that is trained, chosen as a search chooses them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from sedtool.learning.bands import agreeing_bands, band_range_hz
from sedtool.learning.pieces import Piece, Placed, events_by_label
from sedtool.learning.search.query import excess_around
from sedtool.learning.search.stretches import Stretch, joined
from sedtool.models.card import TrainedLabel
from sedtool.models.frontend import coarse_levels
from sedtool.records import Floats

_MOST_EXAMPLES = 100


def with_bands(
    labels: Sequence[TrainedLabel], pieces: Sequence[Piece], bands_hz: Floats
) -> list[TrainedLabel]:
    @cache
    def stretch(piece: Piece) -> Stretch:
        levels = coarse_levels(torch.from_numpy(piece.mel_power)).numpy()
        return Stretch(0, range(len(levels)), levels, {})

    def band_hz(events: list[Placed]) -> tuple[int, int]:
        excerpts = [
            stretch(piece).excerpts(np.array([first]), np.array([stop - first]))
            for piece, first, stop in events
        ]
        return band_range_hz(agreeing_bands(excess_around(joined(excerpts))), bands_hz)

    events = events_by_label(pieces, _MOST_EXAMPLES, np.random.default_rng(0))
    return [replace(one, band_hz=band_hz(events[one.name])) if one.name in events else one for one in labels]

"""A sample of the searched audio, which tells what is usual in it, and so what makes a likeness rare."""

from collections.abc import Sequence
from statistics import median
from typing import TypeVar

import numpy as np

from sedtool.learning.search.stretches import Excerpts, joined, own_frames, stretch_of
from sedtool.records import Numbers, Recording
from sedtool.scoring.scorer import Computed
from sedtool.store.identity import digest

_Item = TypeVar("_Item")

_STRETCHES, _PLACES = 48, 1000
_LARGE_RECORDINGS, _LARGE_BYTES = 12, 10_000_000  # their arrays wait in memory until they are searched


def sampled(recordings: Sequence[Recording]) -> list[Recording]:
    some = _spread(recordings, _STRETCHES)
    is_large = some and median(recording.size_bytes for recording in some) > _LARGE_BYTES
    return _spread(some, _LARGE_RECORDINGS) if is_large else some


class Sample:
    def __init__(self, results: Sequence[Computed], longest_frames: float) -> None:
        every = [(one.arrays, kept) for one in results for kept in own_frames(len(one.arrays["levels"]))]
        self._stretches = [
            stretch_of(arrays, kept, longest_frames) for arrays, kept in _spread(every, _STRETCHES)
        ]
        self.identity = digest([one.audio.sha256 for one in results])
        self.bands_hz: Numbers = results[0].arrays["bands_hz"]
        self.layer_sizes = tuple(layer.shape[1] for layer in self._stretches[0].layers.values())
        self.floor: Numbers = np.median([stretch.floor for stretch in self._stretches], axis=0)

    def excerpts(self, frames: float) -> Excerpts:
        total, parts = sum(len(stretch.kept) for stretch in self._stretches), []
        for stretch in self._stretches:
            count = max(1, round(_PLACES * len(stretch.kept) / total))
            middles = stretch.kept.start + (np.arange(count) + 0.5) * len(stretch.kept) / count
            parts.append(stretch.excerpts(middles - frames / 2, np.full(count, frames)))
        return joined(parts)


def _spread(items: Sequence[_Item], most: int) -> list[_Item]:
    count = min(most, len(items))
    return [items[number * len(items) // count] for number in range(count)]

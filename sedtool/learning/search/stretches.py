"""A recording's cached arrays as stretches of bounded length, and the excerpts that are cut from those."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sedtool.records import BLOCK_FRAMES, LAYER, Arrays, Levels, Numbers
from sedtool.store.mapping import release_pages

REACH = 1.5  # an excerpt has this many usual lengths on each side of its middle
EXCERPT_ROWS = 48
_STRETCH_FRAMES = 188 * BLOCK_FRAMES  # a minute, which has its own background
_QUIETEST_LEVEL = 20  # under it lies only digital silence


class Excerpts(NamedTuple):
    """Of several places. Levels are in the cache's steps."""

    levels: Numbers  # places x rows x bands
    floors: Numbers  # places x 1 x bands: the background's
    layers: Numbers  # places x features: the base's layers end to end, each the mean over the place


@dataclass(frozen=True)
class Stretch:
    """Its frames count from `first` in the recording. Only those of `kept` are its own."""

    first: int
    kept: range
    levels: Levels
    layers: dict[int, Levels]  # by the frames that a row stands for

    @cached_property
    def floor(self) -> Numbers:
        sample = self.levels[:: max(1, len(self.levels) // 500)]
        middle: Numbers = np.sort(sample, axis=0, kind="stable")[len(sample) // 2].astype(np.float32)
        return middle.clip(_QUIETEST_LEVEL)

    def excerpts(self, starts: Numbers, lengths: Numbers) -> Excerpts:
        """Around these spans of frames. Beyond the recording's ends lies its background."""
        edges = starts[:, None] + lengths[:, None] * (0.5 + np.linspace(-REACH, REACH, EXCERPT_ROWS + 1))
        is_inside = (edges[:, 1:] > 0) & (edges[:, :-1] < len(self.levels))
        levels = np.where(is_inside[..., None], _means(self.levels, edges), self.floor).clip(_QUIETEST_LEVEL)
        spans = np.transpose([starts, starts + lengths])
        means = [_means(layer, spans / frames)[:, 0] for frames, layer in self.layers.items()]
        return Excerpts(
            levels, np.tile(self.floor, (len(starts), 1, 1)), np.hstack([levels[:, 0, :0], *means])
        )


def stretches(arrays: Arrays, longest_frames: float) -> Iterator[Stretch]:
    """They overlap by enough for the excerpts of a sound of this length."""
    return (stretch_of(arrays, kept, longest_frames) for kept in own_frames(len(arrays["levels"])))


def own_frames(frames: int) -> list[range]:
    """For each stretch of a recording."""
    starts = range(0, max(1, frames - _STRETCH_FRAMES // 2), _STRETCH_FRAMES)
    return list(map(range, starts, [*starts[1:], frames]))


def stretch_of(arrays: Arrays, kept: range, longest_frames: float) -> Stretch:
    margin = round(REACH * longest_frames) + BLOCK_FRAMES
    first, stop = max(0, kept.start - margin) // BLOCK_FRAMES * BLOCK_FRAMES, kept.stop + margin

    def rows(array: Levels, frames: int) -> Levels:
        part = np.array(array[first // frames : -(-stop // frames)])
        release_pages(array)
        return part

    sizes = sorted(int(name.removeprefix(LAYER)) for name in arrays if name.startswith(LAYER))
    layers = {frames: rows(arrays[f"{LAYER}{frames}"], frames) for frames in sizes}
    return Stretch(first, range(kept.start - first, kept.stop - first), rows(arrays["levels"], 1), layers)


def joined(parts: list[Excerpts]) -> Excerpts:
    return Excerpts(*map(np.concatenate, zip(*parts, strict=True)))


def _means(rows: Levels, edges: Numbers) -> Numbers:
    """Between each two edges of each place, which may lie within rows."""
    starts, ends = edges[:, :-1].clip(0, len(rows) - 0.01), edges[:, 1:].clip(0.01, len(rows))
    totals = np.zeros((*starts.shape, rows.shape[1]), np.float32)
    for number in range(math.ceil((ends - starts).max()) + 1):
        places = starts.astype(np.intp) + number
        shares = (np.minimum(ends, places + 1) - np.maximum(starts, places)).clip(0) / (ends - starts)
        totals += shares[..., None].astype(np.float32) * rows.take(places, axis=0, mode="clip")
    return totals

"""Where to cut a long recording: near the wanted length, outside its events, and where it is quiet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from sedtool.audio.decode import open_audio
from sedtool.audio.stream import regroup
from sedtool.records import Floats, Span

_FRAME_S = 0.05
_FRAMES_PER_BLOCK = 100
_LEEWAY = 1 / 3  # of a piece's length, on either side of an even cut
_CLEARANCE_S = 0.25  # a cut should have this much quiet, and no event, on either side
# What counts against a place, in decibels of loudness:
_IN_EVENT_DB, _NEAR_EVENT_DB, _OFF_LENGTH_DB = 10_000, 200, 3
_FLOOR = 1e-12


def is_long(length_s: float, piece_s: float) -> bool:
    return length_s >= 1.5 * piece_s


class Cuts:
    def __init__(self, power: Floats, frame_s: float, events: Iterable[Span]) -> None:
        """A cut at place i lies before frame i."""
        reach, self._frame_s = round(_CLEARANCE_S / frame_s), frame_s
        around = np.lib.stride_tricks.sliding_window_view(np.pad(power, reach, mode="edge"), 2 * reach)
        self._costs = 10 * np.log10(around.max(axis=1) + _FLOOR)
        edges = np.array(list(events)).reshape(-1, 2)
        for margin_s, cost in ((0, _IN_EVENT_DB), (_CLEARANCE_S, _NEAR_EVENT_DB)):
            places = (
                np.ceil(np.add(edges, (-margin_s, margin_s)) / frame_s).clip(0, len(self._costs)).astype(int)
            )
            starts, ends = (np.bincount(side, minlength=len(self._costs) + 1) for side in places.T)
            self._costs += cost * (starts - ends).cumsum()[:-1]

    @classmethod
    def of(cls, path: Path, events: Iterable[Span]) -> Self:
        """Raises RecordingError."""
        powers = []
        with open_audio(path) as stream:
            size = round(_FRAME_S * stream.rate_hz)
            for block, _ in regroup(stream.blocks, size * _FRAMES_PER_BLOCK):
                frames = block[: len(block) // size * size].reshape(-1, size, stream.channels)
                steps = np.diff(frames, axis=1)  # leaves out an offset, and most of the wind
                powers.append(np.einsum("fsc,fsc->f", steps, steps) / size)
        return cls(np.concatenate(powers), size / stream.rate_hz, events)

    def pieces(self, span: Span, piece_s: float) -> list[Span]:
        (start_s, end_s), pieces = span, []
        while is_long(left_s := end_s - start_s, piece_s):
            even_s = start_s + left_s / max(2, round(left_s / piece_s))
            first, stop = (round((even_s + side * _LEEWAY * piece_s) / self._frame_s) for side in (-1, 1))
            if not len(costs := self._costs[first:stop]):  # the audio is shorter than its task says
                break
            off_length = np.abs(np.linspace(-1, 1, stop - first))[: len(costs)]
            cut_s = round((first + int((costs + _OFF_LENGTH_DB * off_length).argmin())) * self._frame_s, 2)
            pieces.append((start_s, start_s := cut_s))
        return [*pieces, (start_s, end_s)]

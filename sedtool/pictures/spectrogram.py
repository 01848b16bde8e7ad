"""Spectrograms, alone or side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from sedtool.audio.sound import Sound
from sedtool.pictures.canvas import COLUMNS, picture, time_axis
from sedtool.pictures.pooling import pooled
from sedtool.records import Floats
from sedtool.spectra.mel import to_mel
from sedtool.spectra.transform import Transform

_ROWS = 400
_RANGE_DB = 80
_SILENCE_DB = -200
_ROUND_HZ = np.append(0, 125 * 2.0 ** np.arange(-3, 13))
_LEAST_TICK_SHARE = 0.08  # of the axis, between two ticks


@dataclass(frozen=True)
class Panel:
    transform: Transform
    levels_db: Floats  # columns x rows
    span_s: tuple[float, float]

    @classmethod
    def of(cls, sound: Sound, transform: Transform, columns: int = COLUMNS, start_s: float = 0) -> "Panel":
        frames, bins = transform.frame_count(sound), len(transform.frequencies_hz)
        # Pooling the frequencies first bounds the memory, but is the slower order.
        blocks = (
            pooled([block.T], bins, _ROWS).T if bins > 8 * _ROWS else block
            for block in transform.blocks(sound, "power")
        )
        power = pooled(blocks, frames, columns).T
        power = pooled([power], len(power), _ROWS).T / transform.full_scale_power
        hop_s = transform.hop / sound.rate_hz
        span_s = start_s - hop_s / 2, start_s + (frames - 0.5) * hop_s
        return cls(transform, 10 * np.log10(np.maximum(power, 10 ** (_SILENCE_DB / 10))), span_s)

    @property
    def level_label(self) -> str:
        return "Level (dB)" if self.transform.analysis.mel_bands else "Level (dBFS)"

    def draw(self, axes: Axes, top_db: float, range_db: float = _RANGE_DB) -> AxesImage:
        hz, is_mel = self.transform.frequencies_hz, bool(self.transform.analysis.mel_bands)
        heights = to_mel(hz) if is_mel else hz
        half = (heights[1] - heights[0]) / 2
        top_db = max(top_db, _SILENCE_DB + range_db)
        image = axes.imshow(
            self.levels_db.T,
            cmap="magma",
            origin="lower",
            aspect="auto",
            interpolation="bilinear",
            extent=(*self.span_s, heights[0] - half, heights[-1] + half),
            vmin=top_db - range_db,
            vmax=top_db,
        )
        axes.set_ylim(heights[0], heights[-1])
        axes.set_ylabel("Frequency (Hz, mel scale)" if is_mel else "Frequency (Hz)")
        if is_mel:
            ticks_hz = _mel_ticks_hz(hz[0], hz[-1])
            axes.set_yticks(to_mel(ticks_hz), [f"{tick:g}" for tick in ticks_hz])
        return image


def _mel_ticks_hz(low_hz: float, high_hz: float) -> list[float]:
    """Octaves where the range has room for them, and never too close to read."""
    wide = high_hz > max(8 * low_hz, 1000)
    candidates = _ROUND_HZ if wide else np.asarray(MaxNLocator(6).tick_values(low_hz, high_hz))
    least_gap = _LEAST_TICK_SHARE * (to_mel(high_hz) - to_mel(low_hz))
    ticks: list[float] = []
    for tick in candidates[::-1]:
        if low_hz <= tick <= high_hz and (not ticks or to_mel(ticks[-1]) - to_mel(tick) >= least_gap):
            ticks.append(float(tick))
    return ticks


def draw_spectrograms(
    file: BinaryIO, suffix: str, title: str, sound: Sound, transforms: Sequence[Transform], start_s: float
) -> None:
    """On one scale of colours, two to a row."""
    across = min(2, len(transforms))
    down = -(-len(transforms) // across)
    panels = [Panel.of(sound, transform, COLUMNS // across, start_s) for transform in transforms]
    top_db = max(float(panel.levels_db.max()) for panel in panels)
    with picture(file, suffix, title, 0.5 + 4.8 * down) as figure:
        for number, panel in enumerate(panels):
            axes = figure.add_subplot(down, across, number + 1, title=panel.transform.title())
            image = panel.draw(axes, top_db)
            time_axis(axes, start_s, start_s + sound.duration_s, 10 // across)
        figure.colorbar(image, ax=figure.axes, label=panel.level_label, pad=0.015, aspect=30 * down)

"""A recording's waveform, spectrogram, scores and events, on one time axis."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sedtool.audio.decode import open_audio
from sedtool.audio.sound import Sound
from sedtool.events.vocabulary import Source
from sedtool.models.spec import ModelSpec
from sedtool.pictures.canvas import COLUMNS, picture, shortened, time_axis
from sedtool.pictures.pooling import pooled
from sedtool.pictures.spectrogram import Panel
from sedtool.records import Detection, Event, Scores
from sedtool.spectra.analysis import Analysis, Length
from sedtool.spectra.transform import Transform

_SCORE, _THRESHOLD, _EVENT = "#1f4e79", "#c0392b", "#f6c667"
_WAVE_INCHES, _SPECTROGRAM_INCHES, _LANE_INCHES, _MARGIN_INCHES = 1.1, 2.4, 0.62, 1.3
_MEL_BANDS = 128


@dataclass(frozen=True)
class Lane:
    """One reported label. Of several scores that feed it, the one that comes furthest over its threshold."""

    source: Source
    peak: float
    events: list[Event]

    @property
    def weight(self) -> float:
        return sum(event.confidence * event.duration_s for event in self.events)


def lanes_in(
    scores: Scores, events: Sequence[Event], sources: Sequence[Source], start_s: float, end_s: float
) -> list[Lane]:
    """Every label: by the confidence x duration of its events in view, then by its highest score."""
    peaks = scores.values[_steps(scores, start_s, end_s)].max(axis=0)
    best = {s.label: s for s in sorted(sources, key=lambda source: peaks[source.column] - source.threshold)}
    lanes = {label: Lane(source, float(peaks[source.column]), []) for label, source in best.items()}
    for event in events:
        if event.onset_s < end_s and event.offset_s > start_s:
            lanes[event.label].events.append(event)
    return sorted(lanes.values(), key=lambda lane: (-lane.weight, -lane.peak, lane.source.label))


def draw_timeline(
    file: BinaryIO,
    suffix: str,
    spec: ModelSpec,
    detection: Detection,
    scores: Scores,
    lanes: Sequence[Lane],
    span_s: tuple[float, float],
) -> None:
    with open_audio(detection.recording.path) as stream:
        sound = Sound.mono(stream, spec.rate_hz, detection.audio.channel, span_s)
    hop = Length(min(max(1, sound.frames // COLUMNS), spec.fft_samples // 2))
    analysis = Analysis(hop=hop, mel_bands=_MEL_BANDS, fmax_hz=detection.audio.rate_hz / 2)
    panel = Panel.of(sound, Transform(analysis, spec.rate_hz), start_s=span_s[0])
    heights = [_WAVE_INCHES, _SPECTROGRAM_INCHES, *[_LANE_INCHES] * len(lanes)]
    with picture(file, suffix, detection.recording.name, sum(heights) + _MARGIN_INCHES) as figure:
        rows = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        _draw_waveform(rows[0], sound, span_s)
        image = panel.draw(rows[1], float(panel.levels_db.max()))
        figure.colorbar(image, cax=rows[1].inset_axes((1.012, 0, 0.014, 1)), label=panel.level_label)
        for axes, lane in zip(rows[2:], lanes, strict=True):
            _draw_lane(axes, lane, scores, span_s)
        time_axis(rows[-1], *span_s)
        keys = [
            Line2D([], [], color=_SCORE, label="Score (0 to 1)"),
            Line2D([], [], color=_THRESHOLD, linestyle="--", linewidth=1, label="Threshold"),
            Patch(color=_EVENT, label="Kept event"),
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)


def _steps(scores: Scores, start_s: float, end_s: float) -> slice:
    first = min(int(start_s / scores.step_s), len(scores.values) - 1)
    return slice(first, min(max(first + 1, math.ceil(end_s / scores.step_s)), len(scores.values)))


def _draw_waveform(axes: Axes, sound: Sound, span_s: tuple[float, float]) -> None:
    both_ways = (np.column_stack([block, -block]) for block in sound.blocks())
    highs, lows = (pooled(both_ways, sound.frames, COLUMNS) * (1, -1)).T
    axes.fill_between(np.linspace(*span_s, len(highs)), lows, highs, color="#444", linewidth=0.6)
    reach = 1.05 * (sound.peak or 1)
    axes.set(ylim=(-reach, reach), ylabel="Amplitude\n(full scale 1)")


def _draw_lane(axes: Axes, lane: Lane, scores: Scores, span_s: tuple[float, float]) -> None:
    steps = _steps(scores, *span_s)
    curve = pooled([scores.values[steps, lane.source.column]], steps.stop - steps.start, COLUMNS)
    edges_s = np.linspace(steps.start, steps.stop, len(curve) + 1) * scores.step_s
    # The outline keeps an event in sight when it is shorter than a pixel.
    axes.broken_barh([(e.onset_s, e.duration_s) for e in lane.events], (-1, 3), color=_EVENT, linewidth=1.2)
    axes.stairs(curve, edges_s, baseline=None, color=_SCORE, linewidth=1.3 if len(curve) < COLUMNS else 0.7)
    axes.axhline(lane.source.threshold, color=_THRESHOLD, linestyle="--", linewidth=1)
    axes.set(ylim=(-0.08, 1.08), yticks=(0, 1))
    axes.tick_params(axis="y", labelsize=8, left=False, labelleft=False, right=True, labelright=True)
    name = textwrap.fill(shortened(lane.source.label, 36), 20)
    axes.set_ylabel(name, rotation=0, horizontalalignment="right", verticalalignment="center")

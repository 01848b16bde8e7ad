"""A recording's waveform, spectrogram, scores, events and true labels, on one time axis."""

import textwrap
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sedtool.audio.decode import open_audio
from sedtool.audio.sound import Sound
from sedtool.events.vocabulary import Source
from sedtool.models.spec import ModelSpec
from sedtool.pictures.canvas import COLUMNS, picture, shortened, time_axis
from sedtool.pictures.lanes import Lane, Truth, steps_in
from sedtool.pictures.pooling import pooled
from sedtool.pictures.spectrogram import Panel
from sedtool.records import Detection, Event, Scores
from sedtool.spectra.analysis import Analysis, Length
from sedtool.spectra.transform import Transform

_SCORE, _THRESHOLD, _EVENT = "#1f4e79", "#c0392b", "#f6c667"
_WAVE_INCHES, _SPECTROGRAM_INCHES, _LANE_INCHES, _MARGIN_INCHES = 1.1, 2.4, 0.62, 1.3
_MEL_BANDS = 128
_SCORE_LIMITS, _TRUTH_HEIGHT = (-0.08, 1.08), 0.36
_TRUE: dict[str, Any] = {"label": "Reference", "facecolor": "#5cb585", "edgecolor": "#17492d"}
_UNTIMED: dict[str, Any] = _TRUE | {"label": "Reference, without times", "facecolor": "none", "hatch": "///"}
_UNKNOWN: dict[str, Any] = {"label": "Unsure or not checked", "color": "#c8c8c8"}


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
        drawn = {bars.get_label() for axes in rows[2:] for bars in axes.collections}
        keys += [Patch(**style) for style in (_TRUE, _UNTIMED, _UNKNOWN) if style["label"] in drawn]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)


def _draw_waveform(axes: Axes, sound: Sound, span_s: tuple[float, float]) -> None:
    both_ways = (np.column_stack([block, -block]) for block in sound.blocks())
    highs, lows = (pooled(both_ways, sound.frames, COLUMNS) * (1, -1)).T
    axes.fill_between(np.linspace(*span_s, len(highs)), lows, highs, color="#444", linewidth=0.6)
    reach = 1.05 * (sound.peak or 1)
    axes.set(ylim=(-reach, reach), ylabel="Amplitude\n(full scale 1)")


def _draw_lane(axes: Axes, lane: Lane, scores: Scores, span_s: tuple[float, float]) -> None:
    bottom, top = _SCORE_LIMITS
    # The outline keeps an event in sight when it is shorter than a pixel.
    axes.broken_barh(_bars(lane.events), (bottom, top - bottom), color=_EVENT, linewidth=1.2)
    if lane.source:
        _draw_scores(axes, lane.source, scores, span_s)
    else:
        axes.text(sum(span_s) / 2, 0.5, "not looked for", color="#666", ha="center", va="center_baseline")
    if lane.truth:
        _draw_truth(axes, lane.truth, span_s)
        top += _TRUTH_HEIGHT
    axes.set(ylim=(bottom, top), yticks=(0, 1) if lane.source else ())
    axes.tick_params(axis="y", labelsize=8, left=False, labelleft=False, right=True, labelright=True)
    name = textwrap.fill(shortened(lane.label, 36), 20)
    axes.set_ylabel(name, rotation=0, horizontalalignment="right", verticalalignment="center")


def _draw_scores(axes: Axes, source: Source, scores: Scores, span_s: tuple[float, float]) -> None:
    steps = steps_in(scores, *span_s)
    curve = pooled([scores.values[steps, source.column]], steps.stop - steps.start, COLUMNS)
    edges_s = np.linspace(steps.start, steps.stop, len(curve) + 1) * scores.step_s
    axes.stairs(curve, edges_s, baseline=None, color=_SCORE, linewidth=1.3 if len(curve) < COLUMNS else 0.7)
    axes.axhline(source.threshold, color=_THRESHOLD, linestyle="--", linewidth=1)


def _draw_truth(axes: Axes, truth: Truth, span_s: tuple[float, float]) -> None:
    """In a strip above the scores. A dark outline parts events that touch."""
    unknown = _bars(truth.unsure) + [(start_s, end_s - start_s) for start_s, end_s in truth.unchecked_s]
    untimed = [(span_s[0], span_s[1] - span_s[0])] * truth.is_untimed
    for bars, style in ((unknown, _UNKNOWN), (untimed, _UNTIMED), (_bars(truth.events), _TRUE)):
        if bars:
            axes.broken_barh(bars, (_SCORE_LIMITS[1], _TRUTH_HEIGHT), **style)
    axes.axhline(_SCORE_LIMITS[1], color="#999", linewidth=0.5)


def _bars(events: Sequence[Event]) -> list[tuple[float, float]]:
    return [(event.onset_s, event.duration_s) for event in events]

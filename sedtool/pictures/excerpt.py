"""A few seconds as a small spectrogram, with the true and the found events above it."""

import io
from collections.abc import Sequence

from sedtool.audio.sound import Sound
from sedtool.pictures.canvas import picture, time_axis
from sedtool.pictures.spectrogram import Panel
from sedtool.records import Event
from sedtool.spectra.analysis import Analysis, Length
from sedtool.spectra.transform import Transform

_WIDTH_INCHES, _HEIGHT_INCHES, _COLUMNS = 5.6, 2.8, 480
_MEL_BANDS = 128
_RANGE_DB = 55
_BARS = {"annotated": "#5cb585", "found": "#f6c667"}


def excerpt_png(
    sound: Sound, start_s: float, marked: Event, true: Sequence[Event], found: Sequence[Event]
) -> bytes:
    """The events' times, like `start_s`, are those of the whole recording."""
    analysis = Analysis(hop=Length(max(1, min(sound.frames // _COLUMNS, 512))), mel_bands=_MEL_BANDS)
    panel = Panel.of(sound, Transform(analysis, sound.rate_hz), _COLUMNS, start_s)
    with picture(file := io.BytesIO(), ".png", "", _HEIGHT_INCHES, _WIDTH_INCHES) as figure:
        bars, axes = figure.subplots(2, sharex=True, height_ratios=(1, 5))
        panel.draw(axes, float(panel.levels_db.max()), _RANGE_DB)
        for row, (events, colour) in enumerate(zip((true, found), _BARS.values(), strict=True)):
            spans = [(event.onset_s, event.duration_s) for event in events]
            bars.broken_barh(spans, (row - 0.4, 0.8), facecolor=colour, edgecolor="#333", linewidth=0.6)
        bars.set(ylim=(1.5, -0.5), yticks=(0, 1), yticklabels=list(_BARS))
        for edge_s in (marked.onset_s, marked.offset_s):
            axes.axvline(edge_s, color="#7fe9ff", linestyle="--", linewidth=1)
        axes.set_ylabel("Hz")
        time_axis(axes, start_s, start_s + sound.duration_s, 6)
    return file.getvalue()

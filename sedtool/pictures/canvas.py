"""What every picture shares: its style, its time axis, and saving it."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from sedtool.formats.text import encode, one_line

WIDTH_INCHES, DPI = 12, 100
COLUMNS = 900  # no more than a plot is wide, so that each one shows
_STYLE = {
    "font.size": 10,
    "axes.titlesize": 10,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.hashsalt": "sedtool",
}
_SECONDS_UP_TO_S = 300
_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_MOST_TICKS = 9
_drawing = threading.Lock()  # matplotlib's settings and fonts are global


@contextmanager
def picture(
    file: BinaryIO, suffix: str, title: str, height_inches: float, width_inches: float = WIDTH_INCHES
) -> Iterator[Figure]:
    """A figure that is saved when the block ends."""
    with _drawing, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently does not support)")
        figure = Figure((width_inches, height_inches), DPI, layout="constrained")
        if title:
            figure.suptitle(shortened(title, 90), fontsize=12)
        yield figure
        figure.savefig(file, format=suffix[1:], metadata={"Date": None})


def shortened(text: str, most: int) -> str:
    text = encode(one_line(text)).decode()
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def time_axis(axes: Axes, start_s: float, end_s: float, most_ticks: int = _MOST_TICKS) -> None:
    axes.set_xlim(start_s, end_s)
    if end_s <= _SECONDS_UP_TO_S or end_s - start_s < most_ticks:
        axes.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        axes.set_xlabel("Time (s)")
        return
    step_s = next((step for step in _CLOCK_STEPS_S if step * most_ticks >= end_s - start_s), 2 * 86_400)
    axes.xaxis.set_major_locator(MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda time_s, _: f"{time_s // 3600:.0f}:{time_s // 60 % 60:02.0f}:{time_s % 60:02.0f}")
    )
    axes.set_xlabel("Time (h:mm:ss)")

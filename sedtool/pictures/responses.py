"""Windows and their frequency responses."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from sedtool.pictures.canvas import picture
from sedtool.spectra.windows import Response

_BINS_SHOWN = 16
_FLOOR_DB = -100


def draw_responses(file: BinaryIO, suffix: str, responses: Sequence[Response], rate_hz: int) -> None:
    samples = len(responses[0].shape)
    top_hz = min(rate_hz / 2, _BINS_SHOWN * rate_hz / samples)
    with picture(file, suffix, f"Windows of {samples:,} samples at {rate_hz:,} Hz", 5.2) as figure:
        in_time, in_frequency = figure.subplots(1, 2, width_ratios=(1, 2.4))
        for response in responses:
            (line,) = in_time.plot(1000 * np.arange(samples) / rate_hz, response.shape)
            colour, shown = line.get_color(), response.hz <= top_hz
            in_frequency.plot(response.hz[shown], response.db[shown], color=colour, label=str(response))
            in_frequency.axvline(response.hz[response.null], color=colour, linestyle=":")
            in_frequency.plot(
                response.hz[response.side_lobe], response.db[response.side_lobe], "o", color=colour
            )
        in_time.set(title="Shape", xlabel="Time (ms)", ylabel="Weight")
        in_frequency.set(
            title="Frequency response, with the first null (dotted) and the highest side lobe (dot)",
            xlabel="Frequency (Hz)",
            ylabel="Gain (dB)",
            xlim=(0, top_hz),
            ylim=(_FLOOR_DB, 3),
        )
        in_frequency.grid(alpha=0.3)
        figure.legend(loc="outside lower center", ncols=2, frameon=False)

"""The options that shape a short-time Fourier transform."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from sedtool.cli.options.degradation import listed
from sedtool.cli.options.groups import Group
from sedtool.errors import SedtoolError
from sedtool.spectra.analysis import PRESETS, WINDOWS, Analysis, Length

_MEL_BANDS = 128


def _analyses(
    window: Annotated[
        list[str] | None,
        Option(
            metavar="|".join(WINDOWS),
            help="Default: hann. Repeatable with --compare or --response.",
            autocompletion=lambda: list(WINDOWS),
        ),
    ] = None,
    window_length: Annotated[
        str | None, Option(metavar="LENGTH", help="Samples, or a time such as 25ms. Default: about 40 ms.")
    ] = None,
    hop: Annotated[str | None, Option(metavar="LENGTH", help="Default: a quarter of the window.")] = None,
    n_fft: Annotated[
        int | None, Option(metavar="N", help="Default: the window's length, up to a power of two.")
    ] = None,
    preset: Annotated[
        Literal["wideband", "narrowband"] | None, Option(help="A window of 5 ms, or of 40 ms.")
    ] = None,
    mel: Annotated[bool, Option("--mel", help="Mel bands in place of the FFT's bins.")] = False,
    mel_bands: Annotated[int | None, Option(metavar="N", help="Implies --mel. Default: 128.")] = None,
    fmin: Annotated[float, Option(metavar="HZ", help="The lowest frequency.")] = 0,
    fmax: Annotated[float | None, Option(metavar="HZ", help="The highest. Default: half the rate.")] = None,
    compare: Annotated[
        bool, Option("--compare", help="Draw wide against narrow band, or each --window, side by side.")
    ] = False,
    response: Annotated[
        bool, Option("--response", help="Show the windows' frequency responses. Needs no recording.")
    ] = False,
) -> tuple[list[Analysis], bool]:
    """The analyses to make, and whether it is their windows' responses that are wanted."""
    if preset and window_length is not None:
        raise SedtoolError("give either --preset or --window-length")
    windows = list(dict.fromkeys(listed(window))) or list(WINDOWS if response else [Analysis.window])
    common = Analysis(
        window_length=PRESETS.get(preset or "")
        if window_length is None
        else Length.parse("--window-length", window_length),
        hop=None if hop is None else Length.parse("--hop", hop),
        n_fft=n_fft,
        mel_bands=_MEL_BANDS if mel and mel_bands is None else mel_bands,
        fmin_hz=fmin,
        fmax_hz=fmax,
        name=preset or "",
    )
    analyses = [replace(common, window=name) for name in windows]
    if len(windows) > 1 and not (compare or response):
        raise SedtoolError("several windows need --compare or --response")
    if compare and len(windows) == 1 and not response:
        if common.window_length:
            raise SedtoolError("with a window length or preset, --compare needs --window twice or more")
        analyses = [replace(analyses[0], window_length=size, name=name) for name, size in PRESETS.items()]
    return analyses, response


AnalysisOptions = Annotated[tuple[list[Analysis], bool], Group(_analyses)]

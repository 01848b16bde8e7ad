"""The options that say which kinds and strengths a sweep tries."""

from typing import Annotated

from typer import Option

from sedtool.cli.options.degradation import (
    Bursts,
    Source,
    backgrounds_and_bursts,
    kind_option,
    listed,
    refuse_unused,
)
from sedtool.cli.options.groups import Group
from sedtool.degradations.degradation import KINDS, Degradation
from sedtool.errors import SedtoolError
from sedtool.robustness import conditions
from sedtool.robustness.conditions import GAIN, HIGH, RT60, SIGMA, SNR, Condition, Strength

_MOST_STRENGTHS = 50


def _defaults(strength: Strength) -> str:
    return f"Default: {','.join(f'{value:g}' for value in strength.defaults)}."


def _conditions(
    kind: Annotated[list[str] | None, kind_option("Default: all, and background only with --source.")] = None,
    snr: Annotated[list[str] | None, Option(metavar="DB,...", help=f"For noises. {_defaults(SNR)}")] = None,
    rt60: Annotated[
        list[str] | None, Option(metavar="SECONDS,...", help=f"For reverb. {_defaults(RT60)}")
    ] = None,
    low: Annotated[float | None, Option(metavar="HZ", help="The band's lower edge. Default: 100.")] = None,
    high: Annotated[
        list[str] | None, Option(metavar="HZ,...", help=f"Its top edge. {_defaults(HIGH)}")
    ] = None,
    gain: Annotated[list[str] | None, Option(metavar="DB,...", help=_defaults(GAIN))] = None,
    sigma: Annotated[list[str] | None, Option(metavar="X,...", help=f"For warps. {_defaults(SIGMA)}")] = None,
    source: Source = None,
    bursts: Bursts = None,
) -> list[Condition]:
    kinds = listed(kind) or [each for each in KINDS if each != "background" or source is not None]
    backgrounds, burst_files = backgrounds_and_bursts(kinds, source, bursts)
    low_hz = conditions.LOW_EDGE_HZ if low is None else low
    common = Degradation(tuple(kinds), backgrounds=backgrounds, bursts=burst_files, low_hz=low_hz)
    lists = {"--snr": snr, "--rt60": rt60, "--high": high, "--gain": gain, "--sigma": sigma}
    refuse_unused(kinds, {**lists, "--low": low, "--source": source, "--bursts": bursts})
    chosen = [_numbers(option, values) for option, values in lists.items()]
    return conditions.conditions_for(common, dict(zip((SNR, RT60, HIGH, GAIN, SIGMA), chosen, strict=True)))


def _numbers(option: str, values: list[str] | None) -> list[float]:
    try:
        numbers = [float(word) for word in listed(values)]
    except ValueError:
        raise SedtoolError(
            f"{option} is {','.join(values or ())!r}; give numbers, with commas between"
        ) from None
    if len(numbers) > _MOST_STRENGTHS:
        raise SedtoolError(f"{option} has {len(numbers):,} values; give {_MOST_STRENGTHS} at most")
    return numbers


SweepOptions = Annotated[list[Condition], Group(_conditions)]

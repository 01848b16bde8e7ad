"""The options that `noise` and `robustness` share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sedtool.audio.find import find_recordings
from sedtool.degradations.degradation import KINDS, NOISES
from sedtool.errors import SedtoolError

Seed = Annotated[int, Option(metavar="N", min=0, help="With the recording, this fixes all that is random.")]
Source = Annotated[
    str | None, Option(metavar="PATH", help="A recording or folder to take the background from.")
]
Bursts = Annotated[
    str | None,
    Option(metavar="PATH", help="Recordings for transient. Default: --source if no background takes it."),
]

_KINDS_TAKING = {
    "--snr": NOISES,
    "--per-second": ("impulse", "transient"),
    "--source": ("background", "transient"),
    "--bursts": ("transient",),
    "--rt60": ("reverb",),
    "--impulse-response": ("reverb",),
    "--low": ("bandpass",),
    "--high": ("bandpass",),
    "--gain": ("gain",),
    "--sigma": ("magnitude-warp", "time-warp"),
}


def kind_option(advice: str) -> Any:
    text = f"{', '.join(KINDS)}. {advice}"
    return Option("--kind", metavar="KIND,...", help=text, autocompletion=lambda: list(KINDS))


def listed(values: Iterable[str] | None) -> list[str]:
    """From an option that can be repeated, or hold several words with commas between."""
    return [word.lower() for value in values or () for word in re.findall(r"[^,\s]+", value) or [value]]


def refuse_unused(kinds: Sequence[str], given: Mapping[str, object]) -> None:
    for option, value in given.items():
        if value is not None and not set(kinds) & set(takers := _KINDS_TAKING[option]):
            raise SedtoolError(f"{option} would do nothing without --kind {' or '.join(takers)}")


def source_files(path: str | None) -> tuple[Path, ...]:
    if path is None:
        return ()
    if not path:
        raise SedtoolError("a source's path is empty; use . for the working folder")
    found, failures = find_recordings([path])
    for failure in failures:
        raise SedtoolError(f"cannot use the source {failure.recording.path}: {failure.cause}")
    return tuple(recording.path for recording in found)


def backgrounds_and_bursts(
    kinds: Sequence[str], source: str | None, bursts: str | None
) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    if "background" in kinds:
        return source_files(source), source_files(bursts)
    return (), source_files(source if bursts is None else bursts)

"""What to do to a recording: a chain of kinds, and their settings."""

from dataclasses import dataclass
from pathlib import Path

from sedtool.errors import SedtoolError

NOISES = ("white", "gaussian", "pink", "brown", "impulse", "transient", "background")
KINDS = (*NOISES, "reverb", "bandpass", "gain", "magnitude-warp", "time-warp")
TELEPHONE_HZ = (300.0, 3400.0)

# For each number: its option, and the least and most that it may be.
_RANGES = {
    "snr_db": ("--snr", -60, 100),
    "per_second": ("--per-second", 0.001, 1000),
    "rt60_s": ("--rt60", 0.05, 20),
    "low_hz": ("--low", 0, 1_000_000),
    "high_hz": ("--high", 1, 1_000_000),
    "gain_db": ("--gain", -100, 100),
    "sigma": ("--sigma", 0.001, 1),
}


@dataclass(frozen=True)
class Degradation:
    """The kinds apply in order. Noises that follow one another share `snr_db` equally."""

    kinds: tuple[str, ...]
    snr_db: float = 10.0
    per_second: float | None = None  # clicks or bursts; None: the kind's own rate
    backgrounds: tuple[Path, ...] = ()
    bursts: tuple[Path, ...] = ()  # none: synthesised
    rt60_s: float = 0.5
    impulse_responses: tuple[Path, ...] = ()  # none: synthesised
    low_hz: float | None = None
    high_hz: float | None = None
    gain_db: float = -12.0
    sigma: float = 0.2

    def __post_init__(self) -> None:
        for kind in self.kinds or ("",):
            if kind not in KINDS:
                raise SedtoolError(f"there is no kind {kind!r}; choose from {', '.join(KINDS)}")
        for name, (option, least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise SedtoolError(f"{option} is {value:g}; give a number from {least:,} to {most:,}")
        if "background" in self.kinds and not self.backgrounds:
            raise SedtoolError("the kind background needs --source, a recording or a folder of them")
        low_hz, high_hz = self.band_hz
        if high_hz is not None and low_hz >= high_hz:
            raise SedtoolError(f"--low is {low_hz:g} Hz and --high is {high_hz:g} Hz; give a lower --low")

    @property
    def band_hz(self) -> tuple[float, float | None]:
        """With one edge given the other is open. With neither it is a telephone's band."""
        if self.low_hz is None and self.high_hz is None:
            return TELEPHONE_HZ
        return self.low_hz or 0.0, self.high_hz

    @property
    def sources(self) -> tuple[Path, ...]:
        return *self.backgrounds, *self.bursts, *self.impulse_responses

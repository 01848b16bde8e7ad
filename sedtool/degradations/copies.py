"""One degraded copy of a recording, and the record of how it was made."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from math import log10
from pathlib import Path
from typing import Any, BinaryIO

from sedtool.audio.decode import open_audio
from sedtool.audio.encode import DEPTHS, fits_16_bits, rounding_power, write_audio
from sedtool.audio.sound import Sound
from sedtool.degradations.degradation import Degradation
from sedtool.degradations.degrade import Degraded, Degrader
from sedtool.errors import RecordingError
from sedtool.records import Recording

_ROUNDING_SHARE = 1e-3  # of the faintest part's power, which moves an SNR by 0.004 dB
_DEPTH_STRIDE = 61


def write_degraded(
    recording: Recording,
    degradation: Degradation,
    seed: int,
    output: Path,
    open_output: Callable[[Path], AbstractContextManager[BinaryIO]],
) -> dict[str, Any]:
    with open_audio(recording.path) as stream:
        clean = Sound(stream.blocks, stream.rate_hz, scratch=output.parent)
    result = Degrader(clean, seed)(degradation)
    bits = _depth(clean, result)
    with open_output(output) as file:
        write_audio(file, output.suffix, result.blocks(), clean.rate_hz, (clean.frames, clean.channels), bits)
    scale_db = 20 * log10(result.scale)
    scaled = [f"scaled the whole mix by {scale_db:.2f} dB to avoid clipping"] if result.scale < 1 else []
    return {
        "recording": recording.name,
        "path": str(recording.path),
        "output": str(output),
        "seed": seed,
        "steps": result.steps,
        "snr_db": None if result.achieved_snr_db is None else degradation.snr_db,
        "achieved_snr_db": result.achieved_snr_db and round(result.achieved_snr_db, 3) + 0.0,
        "scale": result.scale,
        "rate_hz": clean.rate_hz,
        "channels": clean.channels,
        "duration_s": clean.duration_s,
        "bits": bits,
        "warnings": [*stream.warnings, *scaled],
    }


def _depth(clean: Sound, result: Degraded) -> int:
    """The fewest bits that are as fine as the input, and whose rounding adds no noise that matters."""
    faintest = result.sound.power * result.scale**2 / 10 ** (max(0, result.achieved_snr_db or 0) / 10)
    coarse = all(fits_16_bits(block[::_DEPTH_STRIDE]) for block in clean.blocks())
    for bits in DEPTHS if coarse else DEPTHS[1:]:
        if rounding_power(bits) <= _ROUNDING_SHARE * faintest:
            return bits
    raise RecordingError("the result is too faint even for 32 bits; give a lower --snr or a higher --gain")

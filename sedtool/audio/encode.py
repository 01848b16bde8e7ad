"""Writing samples as a lossless file. The same samples always give the same bytes."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from sedtool.errors import RecordingError
from sedtool.records import Floats

DEPTHS = (16, 24, 32)
_CONTAINERS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}
SUFFIXES = tuple(_CONTAINERS)
_RIFF_MOST_BYTES = 2**32 - 4096


class _Unsynced(soundfile.SoundFile):  # type: ignore[misc]
    def flush(self) -> None:
        """Closing would wait here for the disk. That is for whoever opened the file to decide."""


def write_audio(
    file: BinaryIO, suffix: str, blocks: Iterable[Floats], rate_hz: int, shape: tuple[int, int], bits: int
) -> None:
    """`shape` is frames x channels. Raises OSError for a fault of the disk."""
    container, channels = _CONTAINERS[suffix.lower()], shape[1]
    if container != "FLAC" and shape[0] * channels * bits // 8 > _RIFF_MOST_BYTES:
        if container == "AIFF":
            raise RecordingError("the result passes AIFF's limit of 4 GB; use -o with a .wav name")
        container = "RF64"
    if container == "FLAC" and (bits > 24 or channels > 8 or rate_hz > 655_350):
        raise RecordingError(
            f"FLAC cannot hold {channels} channels of {bits} bits at {rate_hz:,} Hz; use -o with a .wav name"
        )
    # Given a file object, libsndfile calls back into Python, which is slow and hides a full disk.
    target = file if isinstance(file, io.BytesIO) else file.fileno()
    try:
        with _Unsynced(
            target, "w", rate_hz, channels, f"PCM_{bits}", format=container, closefd=False
        ) as sound:
            for block in blocks:
                sound.write(_whole_numbers(block, bits))
    except (soundfile.SoundFileError, AssertionError) as error:  # soundfile asserts that all was written
        raise OSError(f"{str(error) or 'the write was cut short'} (is the disk full?)") from None
    if container == "FLAC":
        # Its last frame is written on closing, where libsndfile ignores faults. One more byte shows them.
        end = file.seek(0, io.SEEK_END)
        file.write(b"\0")
        file.truncate(end)


def rounding_power(bits: int) -> float:
    return 4.0 ** (1 - bits) / 12


def fits_16_bits(samples: Floats) -> bool:
    steps = samples * 2**15
    return bool((steps == np.rint(steps)).all())


def _whole_numbers(block: Floats, bits: int) -> NDArray[np.int16 | np.int32]:
    full_scale = 2 ** (bits - 1)
    steps: Floats = np.multiply(block, full_scale, order="C")
    np.rint(steps, out=steps).clip(-full_scale, np.nextafter(np.float32(full_scale), 0), out=steps)
    return steps.astype(np.int16) if bits == 16 else steps.astype(np.int32) << (32 - bits)

"""Opening a recording of any format as a stream of finite samples, within the stated limits."""

import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from sedtool.audio.headers import SampleArea, find_sample_area
from sedtool.audio.pcm import length_warning, open_pcm
from sedtool.audio.stream import BLOCK_SAMPLES, Spans, Stream, regroup
from sedtool.errors import RecordingError, cause_of
from sedtool.records import Floats, Recording, Samples

LOWEST_RATE_HZ = 100
HIGHEST_RATE_HZ = 2_000_000
MOST_CHANNELS = 256
LONGEST_HOURS = 168
_LARGEST_SAMPLE = 1e12  # beyond this a spectrum's power overflows float32


@contextmanager
def open_audio(path: Path, *, rescale: bool = True) -> Iterator[Stream]:
    """Opening, and reading the blocks, raise RecordingError for a file with nothing usable.

    With `rescale`, float samples on an integer scale are brought to a full scale of 1.
    """
    with ExitStack() as resources:
        with _read_errors():
            stream, area = _open(path, resources, rescale)
        yield _limited(stream, area)


def open_recording(recording: Recording, *, rescale: bool = True) -> AbstractContextManager[Stream]:
    """As `open_audio`, for a file or for samples in memory."""
    if not isinstance(recording, Samples):
        return open_audio(recording.path, rescale=rescale)
    values, rate_hz = recording.values, recording.rate_hz
    blocks = (block for block, _ in regroup([values], max(1, BLOCK_SAMPLES // values.shape[1])))
    return nullcontext(
        _limited(Stream(rate_hz, values.shape[1], len(values) / max(1, rate_hz), blocks), None)
    )


def decoded_duration_s(path: Path) -> float:
    """A header can be wrong. Raises RecordingError."""
    with open_audio(path) as stream:
        return sum(map(len, stream.blocks)) / stream.rate_hz


def _limited(stream: Stream, misstated: SampleArea | None) -> Stream:
    if not LOWEST_RATE_HZ <= stream.rate_hz <= HIGHEST_RATE_HZ:
        raise RecordingError(
            f"its rate of {stream.rate_hz:,} Hz is outside the limits of "
            f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ:,} Hz; resample it"
        )
    if stream.channels > MOST_CHANNELS:
        raise RecordingError(f"its {stream.channels} channels pass the limit of {MOST_CHANNELS}; split it")
    _check_length(stream.expected_s or 0)
    return replace(stream, blocks=_checked(stream, misstated))


def _open(path: Path, resources: ExitStack, rescale: bool) -> tuple[Stream, SampleArea | None]:
    """The stream, and its sample area if the header is wrong about that."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RecordingError("not a regular file; save the audio to a file first")
    if not status.st_size:
        raise RecordingError("the file is empty")
    file = resources.enter_context(path.open("rb"))
    area = find_sample_area(file)
    misstated = area if area and area.claimed_bytes != area.actual_bytes else None
    stream = open_pcm(file, area, resources, rescale) if area else None
    if stream is None:
        from sedtool.audio.compressed import open_compressed  # PyAV is slow to import

        try:
            stream = open_compressed(path, resources, past_wav_end=bool(misstated and misstated.is_wav))
        except RecordingError:
            # libsndfile forgives some things that FFmpeg does not, such as a malformed tag in Ogg.
            if area or (stream := open_pcm(file, None, resources, rescale)) is None:
                raise
    return stream, misstated


def _checked(stream: Stream, misstated: SampleArea | None) -> Iterator[Floats]:
    frames, any_valid, invalid = 0, False, Spans()
    with _read_errors():
        for block in stream.blocks:
            if not len(block):
                continue
            if block.min() > -_LARGEST_SAMPLE and block.max() < _LARGEST_SAMPLE:
                any_valid = True
            else:
                valid = np.abs(block) < _LARGEST_SAMPLE
                any_valid |= bool(valid.any())
                bad_frames = frames + np.flatnonzero(~valid.all(axis=1))
                invalid.add(bad_frames[0] / stream.rate_hz, (bad_frames[-1] + 1) / stream.rate_hz)
                block = np.where(valid, block, np.float32(0))
            frames += len(block)
            _check_length(frames / stream.rate_hz)
            yield block
    if not any_valid:
        raise RecordingError("every sample is NaN or infinite" if frames else "the file holds no samples")
    if invalid:
        stream.warnings.append(f"NaN or infinite samples within {invalid}, read as silence")
    if misstated:
        stream.warnings.append(length_warning(misstated, frames / stream.rate_hz))


def _check_length(duration_s: float) -> None:
    if duration_s > LONGEST_HOURS * 3600:
        raise RecordingError(f"it is longer than the limit of {LONGEST_HOURS} hours; split it")


@contextmanager
def _read_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, soundfile.SoundFileError) as error:
        raise RecordingError(f"cannot be read: {cause_of(error)}") from None

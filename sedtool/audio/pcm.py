"""WAV, AIFF and CAF through libsndfile, going by the samples that are there, not the header's count."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import soundfile

from sedtool.audio.headers import SampleArea
from sedtool.audio.stream import BLOCK_SAMPLES, Stream
from sedtool.records import Floats

_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_S8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}


def open_pcm(file: BinaryIO, area: SampleArea | None, resources: ExitStack) -> Stream | None:
    """None where the file is better left to FFmpeg. With no `area`, the header is taken at its word."""
    file.seek(0)
    try:
        sound = resources.enter_context(soundfile.SoundFile(file))
    except soundfile.SoundFileError:
        return None
    if sound.subtype.startswith("MPEG"):  # libsndfile corrupts MP3 at the edges of blocks
        return None
    block_frames = max(1, BLOCK_SAMPLES // sound.channels)
    if area is None or area.claimed_bytes == area.actual_bytes:
        blocks = _read(sound, block_frames)
        return Stream(sound.samplerate, sound.channels, sound.frames / sound.samplerate, blocks)
    if sound.subtype not in _SAMPLE_BYTES:
        return None
    frame_bytes = _SAMPLE_BYTES[sound.subtype] * sound.channels
    actual_s = area.actual_bytes // frame_bytes / sound.samplerate
    blocks = _read_raw(file, area, sound, block_frames * frame_bytes)
    return Stream(sound.samplerate, sound.channels, actual_s, blocks)


def length_warning(area: SampleArea, actual_s: float) -> str:
    if not area.claimed_bytes:
        return f"the header gives no length; read all {actual_s:.2f} s in the file"
    claimed_s = actual_s * area.claimed_bytes / area.actual_bytes
    if claimed_s > actual_s:
        return f"cut short: the audio ends at {actual_s:.2f} s, but the header claims {claimed_s:.2f} s"
    return f"the header claims only {claimed_s:.2f} s; read all {actual_s:.2f} s in the file"


def _read(sound: soundfile.SoundFile, block_frames: int) -> Iterator[Floats]:
    while len(block := sound.read(block_frames, dtype="float32", always_2d=True)):
        yield block


def _read_raw(
    file: BinaryIO, area: SampleArea, sound: soundfile.SoundFile, block_bytes: int
) -> Iterator[Floats]:
    file.seek(area.offset)
    while raw := file.read(block_bytes):
        yield soundfile.read(
            io.BytesIO(raw),
            dtype="float32",
            always_2d=True,
            format="RAW",
            samplerate=sound.samplerate,
            channels=sound.channels,
            subtype=sound.subtype,
            endian=area.byte_order.upper() if sound.endian == "FILE" else sound.endian,
        )[0]

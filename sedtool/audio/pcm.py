"""WAV, AIFF and CAF through libsndfile, going by the samples that are there, not the header's count."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO

import numpy as np
import soundfile

from sedtool.audio.audiomoth import samples_left_out
from sedtool.audio.headers import SampleArea
from sedtool.audio.stream import BLOCK_SAMPLES, Stream
from sedtool.records import Floats
from sedtool.wording import duration_text

_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_S8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
_INTEGER_SCALE_BITS = (15, 23, 31)
_MOST_HEADROOM_BITS = 6  # a float recorder may pass full scale, by up to about 36 dB
_GLITCH_SHARE = 0.001
_SURVEY_STRIDE = 31


def open_pcm(file: BinaryIO, area: SampleArea | None, resources: ExitStack, rescale: bool) -> Stream | None:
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
        frames, read = sound.frames, partial(_read, sound, block_frames)
    elif sound.subtype in _SAMPLE_BYTES:
        frame_bytes = _SAMPLE_BYTES[sound.subtype] * sound.channels
        frames = area.actual_bytes // frame_bytes
        read = partial(_read_raw, file, area, sound, block_frames * frame_bytes)
    else:
        return None
    blocks = _at_full_scale(read) if rescale and sound.subtype in ("FLOAT", "DOUBLE") else read()
    stream = Stream(sound.samplerate, sound.channels, frames / sound.samplerate, blocks)
    if left_out_s := samples_left_out(file) / sound.samplerate:
        stream.warnings.append(
            f"its AudioMoth trigger left out {duration_text(left_out_s)} of silence, so times are as a "
            "player shows them, and do not count from the start of recording"
        )
    return stream


def length_warning(area: SampleArea, actual_s: float) -> str:
    if not area.claimed_bytes:
        return f"the header gives no length; read all {actual_s:.2f} s in the file"
    claimed_s = actual_s * area.claimed_bytes / area.actual_bytes
    if claimed_s > actual_s:
        return f"cut short: the audio ends at {actual_s:.2f} s, but the header claims {claimed_s:.2f} s"
    return f"the header claims only {claimed_s:.2f} s; read all {actual_s:.2f} s in the file"


def _at_full_scale(read: Callable[[], Iterator[Floats]]) -> Iterator[Floats]:
    """Programs that convert integers to floats often leave them undivided. A first pass tells."""
    counts, all_whole = np.zeros(256, np.int64), True  # of the samples that need each number of bits
    for block in read():
        some = np.abs(block.ravel()[::_SURVEY_STRIDE])
        some = some[(some > 0) & (some < np.inf)]
        counts += np.bincount(np.ceil(np.log2(some)).clip(0).astype(np.intp), minlength=len(counts))
        all_whole &= bool((some == np.rint(some)).all())
    bits = int((counts.cumsum() >= (1 - _GLITCH_SHARE) * counts.sum()).argmax())
    if bits <= (0 if all_whole else _MOST_HEADROOM_BITS):
        yield from read()
    else:
        scale = 2.0 ** -next((most for most in _INTEGER_SCALE_BITS if bits <= most), 0)
        yield from (block * scale for block in read())


def _read(sound: soundfile.SoundFile, block_frames: int) -> Iterator[Floats]:
    if sound.seekable():
        sound.seek(0)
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

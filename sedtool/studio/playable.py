"""Which files a browser plays, and uploading the others in a form that it does."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO, TypeVar

from sedtool.errors import RecordingError, cause_of
from sedtool.formats.text import encode
from sedtool.studio.retries import RequestFault

if TYPE_CHECKING:
    from sedtool.audio.stream import Stream

_Sent = TypeVar("_Sent")

_UPLOAD_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".m4a", ".mp4", ".webm"}
_PLAYED_SUFFIXES = _UPLOAD_SUFFIXES | {".opus", ".oga", ".weba", ".wave", ".aac", ".m4b", ""}
_CONTAINERS = {"wav", "flac", "mp3", "ogg", "mov", "matroska", "aac"}
_CODECS = {"flac", "mp3", "vorbis", "opus", "aac", "pcm_u8", "pcm_alaw", "pcm_mulaw"}
_CODECS |= {"pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le"}
_FLAC_CHANNELS, _FLAC_RATE_HZ = 8, 655_350
_UPLOAD_LIMIT_MIB = 250


def plays(name: str, path: Path | None = None) -> bool:
    """By the suffix, and by the codec too where the file is at hand."""
    if os.path.splitext(name)[1].lower() not in _PLAYED_SUFFIXES:
        return False
    if path is None:
        return True
    from sedtool.audio.compressed import open_container

    with suppress(RecordingError, OSError, IndexError, AttributeError), open_container(path) as file:
        codec = file.streams.audio[0].codec_context.codec.canonical_name
        return file.format.name.partition(",")[0] in _CONTAINERS and codec in _CODECS
    return False


def upload(
    path: Path, audio: AbstractContextManager[tuple[str, IO[bytes]]], send: Callable[[str, IO[bytes]], _Sent]
) -> _Sent:
    """Raises RecordingError where the file is at fault."""
    try:
        with audio as (name, file):
            size_mib = os.fstat(file.fileno()).st_size / 2**20
            try:
                return send(encode(name).decode(), file)
            except RequestFault as error:
                # The server answers 500 to a file over its limit, and does not say why.
                if error.status == 413 or (size_mib > _UPLOAD_LIMIT_MIB and error.status != 429):
                    raise RecordingError(
                        f"its {size_mib:,.1f} MiB were refused. Raise DATA_UPLOAD_MAX_MEMORY_SIZE "
                        f"({_UPLOAD_LIMIT_MIB} MiB by default) on the server, and any gateway's limit"
                    ) from None
                if error.status == 400:
                    raise RecordingError(str(error)) from None
                raise
    except OSError as error:
        raise RecordingError(f"cannot upload {path}: {cause_of(error)}") from None


@contextmanager
def playable(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A name and the content, of the file itself or else of a converted copy."""
    if path.suffix.lower() in _UPLOAD_SUFFIXES and plays(path.name, path):
        with path.open("rb") as file:
            yield path.stem + path.suffix.lower(), file
        return
    from sedtool.audio.decode import open_audio

    with open_audio(path) as stream, converted(path.stem + playable_suffix(stream), stream) as copy:
        yield copy


@contextmanager
def converted(name: str, stream: "Stream") -> Iterator[tuple[str, IO[bytes]]]:
    with tempfile.TemporaryFile() as file:
        write_playable(file, stream)
        file.seek(0)
        yield name, file


def playable_suffix(stream: "Stream") -> str:
    return ".flac" if stream.channels <= _FLAC_CHANNELS and stream.rate_hz <= _FLAC_RATE_HZ else ".wav"


def write_playable(file: BinaryIO, stream: "Stream") -> None:
    from sedtool.audio.encode import write_audio

    shape = round((stream.expected_s or 0) * stream.rate_hz), stream.channels
    write_audio(file, playable_suffix(stream), stream.blocks, stream.rate_hz, shape, bits=24)

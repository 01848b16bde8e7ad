"""Which files a browser plays, and uploading the others in a form that it does."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sedtool.errors import RecordingError, cause_of
from sedtool.formats.text import encode
from sedtool.studio.server import Refused, Unsure
from sedtool.studio.writes import Writer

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
    import av

    with suppress(av.FFmpegError, OSError, IndexError, AttributeError), av.open(path) as file:
        codec = file.streams.audio[0].codec_context.codec.canonical_name
        return file.format.name.partition(",")[0] in _CONTAINERS and codec in _CODECS
    return False


def upload(writer: Writer, path: Path) -> str:
    """The URL of the uploaded audio. Raises RecordingError."""
    try:
        with _playable(path) as (name, file):
            size_mib = os.fstat(file.fileno()).st_size / 2**20
            try:
                return writer.upload(encode(name).decode(), file)
            except (Refused, Unsure) as error:
                status = error.status if isinstance(error, Refused) else None
                # The server answers 500 to a file over its limit, and does not say why.
                if status == 413 or size_mib > _UPLOAD_LIMIT_MIB:
                    raise RecordingError(
                        f"its {size_mib:,.1f} MiB were refused. Raise DATA_UPLOAD_MAX_MEMORY_SIZE "
                        f"({_UPLOAD_LIMIT_MIB} MiB by default) on the server, and any gateway's limit"
                    ) from None
                if status == 400:
                    raise RecordingError(str(error)) from None
                raise
    except OSError as error:
        raise RecordingError(f"cannot upload {path}: {cause_of(error)}") from None


@contextmanager
def _playable(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix.lower() in _UPLOAD_SUFFIXES and plays(path.name, path):
        with path.open("rb") as file:
            yield path.stem + path.suffix.lower(), file
        return
    import soundfile

    from sedtool.audio.decode import open_audio

    with tempfile.TemporaryFile() as converted:
        with open_audio(path) as stream:
            form = "flac" if stream.channels <= _FLAC_CHANNELS and stream.rate_hz <= _FLAC_RATE_HZ else "wav"
            with soundfile.SoundFile(
                converted, "w", stream.rate_hz, stream.channels, "PCM_24", format=form
            ) as out:
                for block in stream.blocks:
                    out.write(block.clip(-1, 1))
        converted.seek(0)
        yield f"{path.stem}.{form}", converted

"""Checks of what a file's header claims against what the file holds. Decoders take the header's word."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

ByteOrder = Literal["little", "big"]


@dataclass(frozen=True)
class _Layout:
    """How a kind of file lays out its chunks, each a name, a size and a body."""

    byte_order: ByteOrder
    first_chunk: int = 12
    name_bytes: int = 4
    size_bytes: int = 4
    counted_head_bytes: int = 0
    alignment: int = 2
    data_lead_bytes: int = 0


_LAYOUTS = {
    b"RIFF": _Layout("little"),
    b"RF64": _Layout("little"),
    b"RIFX": _Layout("big"),
    b"FORM": _Layout("big"),
    b"riff": _Layout("little", 40, name_bytes=16, size_bytes=8, counted_head_bytes=24, alignment=8),  # Wave64
    b"caff": _Layout("big", 8, size_bytes=8, alignment=1, data_lead_bytes=4),
}
_CHUNK_NAME = re.compile(rb"[A-Za-z0-9_][ -~]{3}")
_PADDING_BYTES = 16  # a few stray bytes after the samples are not lost audio
_ID3V1_BYTES = 128
_OGG_PAGE_MOST_BYTES = 65_307
_OGG_HEAD_BYTES = 27
_OGG_END_OF_STREAM = 4


@dataclass(frozen=True)
class SampleArea:
    offset: int
    claimed_bytes: int
    actual_bytes: int
    byte_order: ByteOrder
    is_wav: bool


def find_sample_area(file: BinaryIO) -> SampleArea | None:
    """Where the samples of a WAV, AIFF or CAF file really lie. None for other files."""
    file_bytes = os.fstat(file.fileno()).st_size
    layout = _LAYOUTS.get(kind := file.read(4))
    if layout is None:
        return None
    order, position, long_size = layout.byte_order, layout.first_chunk, None
    while position < file_bytes and (chunk := _chunk_at(file, position, layout)):
        name, body, size = chunk
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], order)
        elif name in (b"data", b"SSND"):
            lead = 8 + int.from_bytes(file.read(4), order) if name == b"SSND" else layout.data_lead_bytes
            offset = body + lead
            claimed = max(0, (size if long_size is None else long_size) - lead)
            left = max(0, file_bytes - offset)
            honest = claimed <= left and _is_metadata(file, offset + claimed, file_bytes, layout)
            return SampleArea(offset, claimed, claimed if honest else left, order, kind.startswith(b"R"))
        position = body + size + -size % layout.alignment
    return None


def _chunk_at(file: BinaryIO, position: int, layout: _Layout) -> tuple[bytes, int, int] | None:
    """The chunk's name, where its body starts, and its size: 0 if the writer left that open."""
    file.seek(position)
    name, size = file.read(layout.name_bytes), file.read(layout.size_bytes)
    if len(size) < layout.size_bytes or not _CHUNK_NAME.match(name):
        return None
    stated = int.from_bytes(size, layout.byte_order) if size.strip(b"\xff") else 0
    return name[:4], file.tell(), max(0, stated - layout.counted_head_bytes)


def _is_metadata(file: BinaryIO, position: int, file_bytes: int, layout: _Layout) -> bool:
    """Whether all that lies from `position` on is tags and chunks, rather than more samples."""
    while file_bytes - position > _PADDING_BYTES:
        file.seek(position)
        start = file.read(4)
        if start in (b"ID3\2", b"ID3\3", b"ID3\4"):
            return True
        if start[:3] == b"TAG" and file_bytes - position == _ID3V1_BYTES:
            return True
        if start[0] == 0 and position % layout.alignment:  # writers disagree on padding a chunk
            position += 1
            continue
        chunk = _chunk_at(file, position, layout)
        if chunk is None or chunk[0] in _LAYOUTS:  # or a second file, appended whole
            return False
        name, body, size = chunk
        position = body + size
        if position > file_bytes:
            return name == b"LIST"  # a tag list that was cut short
    return True


def ogg_is_unfinished(file: BinaryIO) -> bool:
    """Ogg states no length. A finished file ends with a whole page that is marked as the last."""
    file.seek(max(0, os.fstat(file.fileno()).st_size - _OGG_PAGE_MOST_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < _OGG_HEAD_BYTES:
        return True
    body_start = _OGG_HEAD_BYTES + page[_OGG_HEAD_BYTES - 1]
    whole = len(page) >= body_start + sum(page[_OGG_HEAD_BYTES:body_start])
    return not (whole and page[5] & _OGG_END_OF_STREAM)

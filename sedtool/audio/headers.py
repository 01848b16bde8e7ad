"""Checks of what a file's header claims against what the file holds. Decoders take the header's word."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

ByteOrder = Literal["little", "big"]

_BYTE_ORDERS: dict[bytes, ByteOrder] = {b"RIFF": "little", b"RF64": "little", b"RIFX": "big", b"FORM": "big"}
_CHUNK_HEAD_BYTES = 8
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


def find_sample_area(file: BinaryIO) -> SampleArea | None:
    """Where the samples of a WAV or AIFF file really lie. None for other files."""
    file_bytes = os.fstat(file.fileno()).st_size
    order = _BYTE_ORDERS.get(file.read(4))
    if order is None:
        return None
    position, long_size = 12, None
    while chunk := _chunk_at(file, position, order):
        name, size = chunk
        body = position + _CHUNK_HEAD_BYTES
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], order)
        elif name in (b"data", b"SSND"):
            lead = 8 + int.from_bytes(file.read(4), order) if name == b"SSND" else 0
            offset = body + lead
            claimed = max(0, (size if long_size is None else long_size) - lead)
            left = max(0, file_bytes - offset)
            honest = claimed <= left and _is_metadata(file, offset + claimed, file_bytes, order)
            return SampleArea(offset, claimed, claimed if honest else left, order)
        position = body + size + size % 2
    return None


def _chunk_at(file: BinaryIO, position: int, order: ByteOrder) -> tuple[bytes, int] | None:
    file.seek(position)
    head = file.read(_CHUNK_HEAD_BYTES)
    if len(head) < _CHUNK_HEAD_BYTES or not _CHUNK_NAME.match(head):
        return None
    return head[:4], int.from_bytes(head[4:], order)


def _is_metadata(file: BinaryIO, position: int, file_bytes: int, order: ByteOrder) -> bool:
    """Whether all that lies from `position` on is tags and chunks, rather than more samples."""
    while file_bytes - position > _PADDING_BYTES:
        file.seek(position)
        start = file.read(4)
        if start in (b"ID3\2", b"ID3\3", b"ID3\4"):
            return True
        if start[:3] == b"TAG" and file_bytes - position == _ID3V1_BYTES:
            return True
        if start[0] == 0 and position % 2:  # writers disagree on padding a chunk of odd size
            position += 1
            continue
        chunk = _chunk_at(file, position, order)
        if chunk is None or chunk[0] in _BYTE_ORDERS:  # a second file, appended whole
            return False
        position += _CHUNK_HEAD_BYTES + chunk[1]
        if position > file_bytes:
            return chunk[0] == b"LIST"  # a tag list that was cut short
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

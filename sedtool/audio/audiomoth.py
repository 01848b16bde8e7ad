"""AudioMoth's triggered files, in which one block of samples stands for a stretch that was left out."""

import re
from typing import BinaryIO

import numpy as np

_BLOCK_BYTES = 512
_BLOCK_SAMPLES = _BLOCK_BYTES // 2
_COUNT_BITS = 32  # samples of 1 and -1, lowest bit first, that count the blocks; zeros follow
_READ_BYTES = 1 << 20
_TRIGGERED = re.compile(rb"AudioMoth[^\0]*(threshold|trigger)")


def samples_left_out(file: BinaryIO) -> int:
    """0 for any other file, and for one that has been expanded. The file's position is kept."""
    position, total = file.tell(), 0
    file.seek(0)
    if _TRIGGERED.search(file.read(_BLOCK_BYTES)):
        while len(raw := file.read(_READ_BYTES)) >= _BLOCK_BYTES:
            blocks = np.frombuffer(raw, "<i2", len(raw) // _BLOCK_BYTES * _BLOCK_SAMPLES)
            blocks = blocks.reshape(-1, _BLOCK_SAMPLES)
            blocks = blocks[(np.abs(blocks[:, :_COUNT_BITS]) == 1).all(axis=1)]
            bits = blocks[~blocks[:, _COUNT_BITS:].any(axis=1), :_COUNT_BITS] > 0
            total += int((bits @ 2 ** np.arange(_COUNT_BITS)).sum()) * _BLOCK_SAMPLES
    file.seek(position)
    return total

"""Continuous noises in the shape of a recording, at any level: the caller measures and scales them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from sedtool.audio.sound import Sound
from sedtool.records import Floats

_FLAT_BELOW_HZ = 20  # or nearly all of brown noise's power would lie where nothing hears it
_PIECE_S = 0.7
_LOOP_FADE_S = 0.1


def uniform(like: Sound, rng: Generator) -> Iterator[Floats]:
    for start, stop in like.spans():
        yield rng.random((stop - start, like.channels), np.float32) - np.float32(0.5)


def gaussian(like: Sound, rng: Generator) -> Iterator[Floats]:
    """By Box and Muller's method, which NumPy's vector functions make twice as fast as its own normals."""
    for start, stop in like.spans():
        count = (stop - start) * like.channels
        shares = rng.random((2, (count + 1) // 2), np.float32)
        radii, angles = np.sqrt(-2 * np.log(1 - shares[0])), 2 * np.pi * shares[1]
        np.cos(angles, out=shares[0])
        np.sin(angles, out=shares[1])
        shares *= radii
        yield shares.reshape(-1)[:count].reshape(-1, like.channels)


def coloured(like: Sound, rng: Generator, exponent: int) -> Iterator[Floats]:
    """Power falls as 1 / frequency ** exponent. Pieces are drawn as spectra, and faded into each other."""
    size = 1 << round(_PIECE_S * like.rate_hz).bit_length()
    hz = np.fft.rfftfreq(size, 1 / like.rate_hz)
    shape = (np.maximum(hz, min(_FLAT_BELOW_HZ, like.rate_hz / 100)) ** (-exponent / 2)).astype(np.float32)
    shape[0] = 0

    def pieces() -> Iterator[Floats]:
        while True:
            # The sum of so many waves is Gaussian, though their own weights are uniform.
            spectra = (rng.random((like.channels, 2 * len(hz)), np.float32) - 0.5).view(np.complex64)
            yield np.asarray(np.fft.irfft(spectra * shape, norm="ortho").T, np.float32)

    return first_frames(_cross_faded(pieces(), size // 16), like.frames)


def looped(like: Sound, rng: Generator, source: Sound) -> Iterator[Floats]:
    """The source from a random place, the same on every channel. A long enough one does not repeat."""
    fade = min(round(_LOOP_FADE_S * like.rate_hz), source.frames // 4) if source.frames < like.frames else 0
    end = source.frames - fade
    start = int(rng.integers(source.frames - like.frames + 1 if source.frames >= like.frames else end))

    def onwards(first: int) -> Iterator[Floats]:
        for left, right in like.spans():
            if first + left >= end:
                return
            yield source.read(first + left, min(first + right, end))

    def rounds() -> Iterator[Floats]:
        yield from onwards(start)
        seam = _blend(source.read(end, source.frames), source.read(0, fade))
        while True:
            yield seam
            yield from onwards(fade)

    return (np.repeat(block, like.channels, axis=1) for block in first_frames(rounds(), like.frames))


def first_frames(blocks: Iterable[Floats], frames: int) -> Iterator[Floats]:
    for block in blocks:
        yield block[:frames]
        frames -= len(block)
        if frames <= 0:
            return


def _cross_faded(pieces: Iterator[Floats], fade: int) -> Iterator[Floats]:
    ending = next(pieces)
    yield ending[:-fade]
    for piece in pieces:
        yield _blend(ending[-fade:], piece[:fade])
        yield piece[fade:-fade]
        ending = piece


def _blend(ending: Floats, beginning: Floats) -> Floats:
    """A cross-fade that keeps the power of unrelated sounds."""
    angle = np.linspace(0, np.pi / 2, len(ending), dtype=np.float32)[:, None]
    return np.asarray(ending * np.cos(angle) + beginning * np.sin(angle), np.float32)

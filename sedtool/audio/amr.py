"""AMR's frames. Phones send short ones for silence, which FFmpeg's decoders refuse."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

_FRAME_S = Fraction(1, 50)
# For each codec: its rate, and the bytes in a frame of each type that holds speech.
_CODECS = {
    "amr_nb": (8000, (13, 14, 16, 18, 20, 21, 27, 32)),
    "amr_wb": (16_000, (18, 24, 33, 37, 41, 47, 51, 59, 61)),
}
_COMFORT_NOISE_BYTES = 6  # the type that follows those of speech
_NO_DATA_TYPE = 15
_PADDING_BITS = 0b1000_0011  # of a frame's first byte; only damage sets them


def is_amr(codec: av.AudioCodecContext) -> bool:
    return codec.codec.canonical_name in _CODECS


def decode_amr(codec: av.AudioCodecContext, packet: "av.Packet[av.AudioStream]") -> Iterator[av.AudioFrame]:
    """A packet may hold several frames. A damaged one raises FFmpeg's error."""
    rate_hz, speech_bytes = _CODECS[codec.codec.canonical_name]
    silence_bytes = {len(speech_bytes): _COMFORT_NOISE_BYTES, _NO_DATA_TYPE: 1}
    rest, pts = bytes(packet), packet.pts
    while rest:
        kind = rest[0] >> 3 & 15
        if (size := silence_bytes.get(kind)) and not rest[0] & _PADDING_BITS:
            frames = [_silence(rate_hz)]
        else:
            size = speech_bytes[kind] if kind < len(speech_bytes) else len(rest)
            frames = codec.decode(av.Packet(rest[:size]))
        for frame in frames:
            if pts is not None and packet.time_base:
                frame.pts, frame.time_base, pts = pts, packet.time_base, None
            yield frame
        rest = rest[size:]


def _silence(rate_hz: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, int(_FRAME_S * rate_hz)), np.float32), "fltp", "mono")
    frame.sample_rate = rate_hz
    return frame

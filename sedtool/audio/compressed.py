"""Compressed audio and the sound of videos, through the FFmpeg libraries inside PyAV.

Damaged packets become silence of the same length, so later events keep their true times.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from sedtool.audio.amr import decode_amr, is_amr
from sedtool.audio.headers import ogg_is_unfinished
from sedtool.audio.stream import BLOCK_SAMPLES, Spans, Stream
from sedtool.errors import RecordingError, cause_of
from sedtool.records import Floats

_JITTER_S = 0.06  # time stamps wander by a packet or two in sound files
_SHORTFALL_S = 0.25  # and declared lengths by an encoder's delay and padding
_LONGEST_UNDECLARED_GAP_S = 60  # a longer leap in a file of unknown length is a broken time stamp
_MP3_PACKET_MOST_BYTES = 2881
# These state no length that holds, so FFmpeg guesses one, from the bit rate or the last time stamp.
_GUESSED_LENGTH = {"aac", "ac3", "eac3", "amr", "ogg", "wav"}
# PyAV 18 refuses tags that are not UTF-8 unless it is told otherwise. PyAV 19 takes them, and no such option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def open_container(path: Path, *, past_wav_end: bool = False) -> InputContainer:
    # The whitelist stops a playlist with an audio suffix from reaching the network.
    options = {"protocol_whitelist": "file"} | ({"ignore_length": "1"} if past_wav_end else {})
    try:
        container: InputContainer = av.open(
            str(path.absolute()), "r", container_options=options, **_LENIENT_TAGS
        )
    except av.FFmpegError as error:
        raise RecordingError(f"not audio, or damaged beyond reading ({cause_of(error)})") from None
    return container


def open_compressed(path: Path, resources: ExitStack, *, past_wav_end: bool) -> Stream:
    container = resources.enter_context(open_container(path, past_wav_end=past_wav_end))
    if not container.streams.audio:
        raise RecordingError("the file has no sound track")
    return _Track(path, container).stream()


class _Track:
    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path = path
        self._container = container
        self._track = container.streams.audio[0]
        self._warnings: list[str] = []
        self._damage = Spans()
        self._position_s = 0.0
        self._unstamped_s = 0.0  # lost time that the file's own stamps do not count
        self._lost_packet = False

    def stream(self) -> Stream:
        if self._track.codec_context is None:
            raise RecordingError("the sound track is in a codec that FFmpeg cannot decode")
        if (tracks := len(self._container.streams.audio)) > 1:
            self._warnings.append(f"the file has {tracks} sound tracks; read only the first")
        frames = self._frames()
        first = next(frames, None)
        if first is None:
            raise RecordingError("no audio in the sound track can be decoded")
        blocks = self._blocks(first, frames)
        return Stream(first.sample_rate, first.layout.nb_channels, self._declared_s(), blocks, self._warnings)

    def _declared_s(self) -> float | None:
        track, container = self._track, self._container
        # An MP3 starts late only when it has the header that also counts its frames.
        if container.format.name in _GUESSED_LENGTH or (
            container.format.name == "mp3" and not track.start_time
        ):
            return None
        if track.duration and track.time_base:
            return float(track.duration * track.time_base)
        if container.duration and len(container.streams) == 1:
            return container.duration / av.time_base
        return None

    def _frames(self) -> Iterator[av.AudioFrame]:
        is_mp3 = self._container.format.name == "mp3"
        codec = self._track.codec_context
        has_silence_frames = is_amr(codec)
        try:
            for packet in self._container.demux(self._track):
                try:
                    frames = list(decode_amr(codec, packet)) if has_silence_frames else packet.decode()
                    # The MP3 parser folds a ruined stretch into the next packet without complaint.
                    damaged = is_mp3 and packet.size > _MP3_PACKET_MOST_BYTES
                except av.FFmpegError:
                    frames, damaged = [], bool(packet.duration)
                if damaged and is_mp3 and codec.bit_rate:
                    stamped_s = float((packet.duration or 0) * (self._track.time_base or 0))
                    self._unstamped_s += max(0, packet.size * 8 / codec.bit_rate - stamped_s)
                self._lost_packet |= damaged
                yield from frames
        except av.FFmpegError as error:
            self._warnings.append(f"cannot be read past {self._position_s:.2f} s ({cause_of(error)})")

    def _blocks(self, first: av.AudioFrame, rest: Iterator[av.AudioFrame]) -> Iterator[Floats]:
        converter = _Converter(first)
        declared_s = self._declared_s()
        longest_gap_s = declared_s or _LONGEST_UNDECLARED_GAP_S
        origin_s = (self._container.start_time or 0) / av.time_base
        if first.time and not self._lost_packet:  # a decoder's own delay is no gap
            origin_s += first.time - float((self._track.start_time or 0) * (self._track.time_base or 0))
        lead_s = 0.0
        for frame in chain([first], rest):
            stamp_s = frame.time
            gap_s = 0.0 if stamp_s is None else stamp_s + self._unstamped_s - origin_s - self._position_s
            if not -longest_gap_s < gap_s < longest_gap_s:
                origin_s += gap_s
            elif gap_s > _JITTER_S or self._lost_packet:
                gap_s = max(0, gap_s)
                yield from converter.silence(gap_s)
                if frame is first and not self._lost_packet:  # a video's sound may start after its picture
                    lead_s = gap_s
                else:
                    self._damage.add(self._position_s, self._position_s + gap_s)
                self._position_s += gap_s
            self._lost_packet = False
            self._position_s += frame.samples / frame.sample_rate
            yield from converter.add(frame)
        yield from converter.flush()
        self._warn_of_losses(declared_s and declared_s + lead_s)

    def _warn_of_losses(self, declared_s: float | None) -> None:
        if self._damage:
            self._warnings.append(f"damaged or missing audio at {self._damage}, read as silence")
        ending = f"cut short: the audio ends at {self._position_s:.2f} s"
        if declared_s and declared_s - self._position_s > _SHORTFALL_S:
            self._warnings.append(f"{ending}, but the header claims {declared_s:.2f} s")
        elif self._lost_packet:
            self._warnings.append(f"{ending} in a damaged packet")
        elif self._container.format.name == "ogg":
            with self._path.open("rb") as file:
                if ogg_is_unfinished(file):
                    self._warnings.append(f"{ending} with no end mark")


class _Converter:
    """Gathers frames into float32 blocks at the first frame's rate and channels. Joined files vary."""

    def __init__(self, first: av.AudioFrame) -> None:
        self._rate_hz, self._layout = first.sample_rate, first.layout
        self._block_frames = max(1, BLOCK_SAMPLES // first.layout.nb_channels)
        self._queue = av.AudioFifo()
        self._kind: tuple[str, int, int] | None = None

    def add(self, frame: av.AudioFrame) -> Iterator[Floats]:
        kind = (frame.format.name, frame.sample_rate, frame.layout.nb_channels)
        if kind != self._kind or self._queue.samples >= self._block_frames:
            yield from self.flush()
            self._kind = kind
        frame.pts = None  # the queue refuses time stamps that do not join up
        self._queue.write(frame)

    def flush(self) -> Iterator[Floats]:
        gathered = self._queue.read() if self._queue.samples else None
        self._queue = av.AudioFifo()
        if gathered is None:
            return
        channels = self._layout.nb_channels
        if (gathered.sample_rate, gathered.layout.nb_channels) == (self._rate_hz, channels):
            yield _samples(gathered)
        else:  # only here, since a resampler is slow to make and is freed only by the cycle collector
            resampler = av.AudioResampler("flt", self._layout, self._rate_hz)
            yield from map(_samples, (*resampler.resample(gathered), *resampler.resample(None)))

    def silence(self, duration_s: float) -> Iterator[Floats]:
        yield from self.flush()
        for left in range(round(duration_s * self._rate_hz), 0, -self._block_frames):
            yield np.zeros((min(left, self._block_frames), self._layout.nb_channels), np.float32)


def _samples(frame: av.AudioFrame) -> Floats:
    raw = frame.to_ndarray()
    samples = (raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)).astype(np.float32)
    if raw.dtype.kind in "iu":
        samples /= 2.0 ** (frame.format.bits - 1)
    return samples - 1 if raw.dtype.kind == "u" else samples
